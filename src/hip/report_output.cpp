#include "report_output.h"

#include <cerrno>
#include <cstdio>
#include <sstream>
#include <system_error>

#include "settings.h"

namespace hipthreads::detail {
namespace {

std::FILE* open_log_file() {
    const settings& given = settings::get();
    std::string path = given.log_path;
    if (path.empty()) return nullptr;
    const std::string rank = given.rank.empty() ? "0" : given.rank;
    for (auto at = path.find("%r"); at != std::string::npos; at = path.find("%r", at + rank.size())) {
        path.replace(at, 2, rank);
    }
    // Appending, so that ranks can share a file and an earlier run's report is kept.
    std::FILE* const file = std::fopen(path.c_str(), "ae");
    if (file == nullptr) {
        throw std::system_error(errno, std::generic_category(),
                                "hipThreads: cannot write to HIPTHREADS_LOG, '" + path + "'");
    }
    return file;
}

/// Null if there is none. It stays open, for a report that comes while the program exits.
std::FILE* log_file() {
    static std::FILE* const file = open_log_file();
    return file;
}

}  // namespace

void open_report_log() { log_file(); }

// NOLINTNEXTLINE(bugprone-exception-escape): the settings and the log were opened at start-up
void print_report(const char* heading, const std::string& text) noexcept {
    const std::string& rank = settings::get().rank;
    // One write, so that the reports of several ranks do not mingle.
    const std::string report = "hipThreads " + std::string(heading) + ": " +
                               (rank.empty() ? "" : "rank " + rank + ": ") + text + "\n";
    for (std::FILE* file : {stderr, log_file()}) {
        if (file == nullptr) continue;
        std::fputs(report.c_str(), file);
        std::fflush(file);
    }
}

std::string describe(const report_record& report) {
    std::ostringstream text;
    text << to_string(report.kind) << ": " << report.what << "\n  at " << report.file << ':' << report.line
         << " in " << report.function << "\n  block (" << report.block[0] << ", " << report.block[1] << ", "
         << report.block[2] << "), lane " << report.lane << ", thread " << report.thread;
    return text.str();
}

}  // namespace hipthreads::detail
