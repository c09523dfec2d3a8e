#include "report_output.h"

#include <hip/__host/settings.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "trace_buffer.h"

namespace hipthreads::detail {
namespace {

/// It is null if there is no log. The file stays open, for a report that comes while the program exits.
std::atomic<std::FILE*> log_file{nullptr};

/// Writes the report in one piece, so that the reports of several ranks do not mingle.
void write_everywhere(const char* report) {
    for (std::FILE* file : {stderr, log_file.load(std::memory_order_acquire)}) {
        if (file == nullptr) continue;
        std::fputs(report, file);
        std::fflush(file);
    }
}

}  // namespace

void open_report_log() {
    // This is the path that was last opened. It is never destroyed, since static destructors may spawn.
    static auto* const opened = new std::string;
    const std::string& path = settings::get().log_path;
    if (path == *opened) return;
    // It appends, so that ranks can share a file and an earlier run's report is kept.
    std::FILE* const file = path.empty() ? nullptr : std::fopen(path.c_str(), "ae");
    if (file == nullptr && !path.empty()) {
        throw std::system_error(errno, std::generic_category(),
                                "hipThreads: cannot write to HIPTHREADS_LOG, '" + path + "'");
    }
    *opened = path;
    // The previous file is left open, since another host thread may be printing to it.
    log_file.store(file, std::memory_order_release);
}

void print_report(const char* heading, const std::string& text) {
    char start[256];
    text_writer writer(start);
    write_heading(writer, heading, settings::get().rank.c_str());
    write_everywhere((start + text + '\n').c_str());
}

void report_stall(const std::string& text) {
    print_report("STALL", text);
    if (!settings::get().is_stall_fatal) return;
    exit_at_once(EXIT_FAILURE);
}

void exit_at_once(int status) {
    trace_buffer::write_before_death();
    std::fflush(nullptr);
    std::_Exit(status);
}

void print_failure(const std::exception& failure) noexcept {
    // An exception that is on its way up says the same.
    if (std::uncaught_exceptions() == 0) std::fprintf(stderr, "%s\n", failure.what());
}

void print_fatal(const report_record& report) {
    char text[longest_report];
    text_writer writer(text);
    write_fatal(writer, report, settings::get().rank.c_str());
    write_everywhere(text);
}

}  // namespace hipthreads::detail
