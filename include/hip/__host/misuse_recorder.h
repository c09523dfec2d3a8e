// Users get these names from <hip/misuse>.
#pragma once

#include <hip/__host/order_check.h>
#include <hip/__report/reporter.h>

#include <algorithm>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

namespace hipthreads {

/// One misuse that a misuse_recorder has recorded. Only the host may use it.
struct misuse_report {
    misuse kind;                ///< This is the rule that was broken.
    std::string what;           ///< This says what went wrong, and what to do instead.
    std::string file;           ///< The offending call is in this source file.
    unsigned line;              ///< The call is on this line.
    std::string function;       ///< The call is in this function.
    dim3 block;                 ///< This block made the call.
    unsigned lane;              ///< This lane of the block made the call.
    unsigned long long thread;  ///< This is the thread's id as it prints, or 0 in a kernel.
    std::string thread_name;    ///< This is the name from this_thread::set_name(), or is empty.
};

/// What a misuse_recorder can look for beyond the checks that are always on.
enum class check {
    lock_order,  ///< Finds orders of locking that could deadlock, even if this run did not.
};

/// Prints the name of the kind. Only the host may call it.
inline std::ostream& operator<<(std::ostream& out, misuse kind) { return out << to_string(kind); }

/// Prints the kind, the source line and the text of the report. Only the host may call it.
inline std::ostream& operator<<(std::ostream& out, const misuse_report& report) {
    // Numbers go through to_string, here and below, since the stream's locale may group their digits.
    out << report.kind << " at " << report.file << ':' << std::to_string(report.line) << " in "
        << report.function;
    if (!report.thread_name.empty()) out << ", in thread \"" << report.thread_name << '"';
    return out << ": " << report.what;
}

#if HIPTHREADS_SHARES_GLOBALS

/// Turns test mode on for its scope, and records the misuse on the device that was current when it was made.
///
/// In test mode a misuse is counted and the offending call is skipped, where it would otherwise trap. A call
/// that must return a value and has none still traps.
///
/// Only the host may use it, in a program with relocatable device code. Synchronise the kernel or join the
/// thread before you ask it. Recorders may nest, and each sees all that happens in its scope. The members
/// throw hip::error if a HIP call fails.
class misuse_recorder {
public:
    /// Turns test mode on.
    misuse_recorder() {
        HIPTHREADS_CHECK(hipGetDevice(&device_));
        HIPTHREADS_CHECK(hipMemcpyFromSymbol(&was_nonfatal_, HIP_SYMBOL(__hipthreads_misuse_nonfatal),
                                             sizeof was_nonfatal_));
        HIPTHREADS_CHECK(hipMemcpyFromSymbol(&outer_, HIP_SYMBOL(detail::newest_report_log), sizeof(void*)));
        clear();
        scope_exit undo([this] { restore(); });
        HIPTHREADS_CHECK(set_mode(true, log_.data()));
        undo.release();
    }

    /// Turns test mode on, and also looks for misuse::lock_order. A lock costs far more meanwhile.
    explicit misuse_recorder(check /*lock_order*/) : misuse_recorder() { order_.emplace(); }

    misuse_recorder(const misuse_recorder&) = delete;
    misuse_recorder& operator=(const misuse_recorder&) = delete;

    /// Restores the mode that was set before.
    ~misuse_recorder() {
        order_.reset();  // It reports in test mode.
        restore();
    }

    /// \{
    /// Returns how many reports there have been since the recorder was made or cleared, in all or of one
    /// kind.
    std::size_t count() const { return tally().total + count(misuse::lock_order); }
    std::size_t count(misuse kind) const {
        return kind == misuse::lock_order ? order_reports().size()
                                          : tally().of_kind[static_cast<unsigned>(kind)];
    }
    /// \}

    /// Returns the first 1,024 reports, in the order in which they were made, and then those of
    /// check::lock_order.
    std::vector<misuse_report> reports() const {
        const std::size_t logged = std::min<std::size_t>(tally().total, detail::report_log::capacity);
        std::vector<misuse_report> result;
        for (const detail::report_record& record : detail::read_all(log_.data()->records, logged))
            result.push_back(
                report(record.kind, record.what, record.file, record.line, record.function, record.origin));
        for (misuse_report& each : order_reports()) result.push_back(std::move(each));
        return result;
    }

    /// Forgets the reports so far.
    void clear() {
        if (order_) order_->clear();
        const detail::report_log::tally empty{outer_, 0, {}};
        HIPTHREADS_CHECK(hipMemcpy(&log_.data()->counts, &empty, sizeof empty, hipMemcpyHostToDevice));
        HIPTHREADS_CHECK(hipStreamSynchronize(nullptr));
    }

private:
    static misuse_report report(misuse kind, std::string what, const char* file, unsigned line,
                                const char* function, const detail::report_origin& origin) {
        const dim3 block(origin.block[0], origin.block[1], origin.block[2]);
        return {kind,          std::move(what), file, line, function, block, origin.lane,
                origin.thread, origin.name.text};
    }

    std::vector<misuse_report> order_reports() const {
        std::vector<misuse_report> result;
        if (!order_) return result;
        const std::vector<detail::lock_pair> pairs = order_->pairs();
        for (const detail::lock_graph::cycle& members : detail::lock_graph(pairs).cycles()) {
            const detail::lock_pair& last = *members.back();
            result.push_back(report(misuse::lock_order, detail::order_check::describe(members),
                                    last.second.file, last.second.line, last.function, last.origin));
        }
        return result;
    }

    detail::report_log::tally tally() const {
        detail::report_log::tally counts{};
        HIPTHREADS_CHECK(hipMemcpy(&counts, &log_.data()->counts, sizeof counts, hipMemcpyDeviceToHost));
        return counts;
    }

    static hipError_t set_mode(bool is_nonfatal, detail::report_log* log) noexcept {
        hipError_t code = hipMemcpyToSymbol(HIP_SYMBOL(detail::newest_report_log), &log, sizeof(void*));
        if (code != hipSuccess) return code;
        code = hipMemcpyToSymbol(HIP_SYMBOL(__hipthreads_misuse_nonfatal), &is_nonfatal, sizeof is_nonfatal);
        // A small copy may return before it has landed, and threads do not run on the default stream.
        return code != hipSuccess ? code : hipStreamSynchronize(nullptr);
    }

    void restore() noexcept {
        const detail::on_device scope(device_);
        detail::check_release(set_mode(was_nonfatal_, outer_), "ending test mode");
    }

    device_buffer<detail::report_log> log_{1};
    detail::report_log* outer_ = nullptr;
    std::optional<detail::order_check> order_;
    int device_ = 0;
    bool was_nonfatal_ = false;
};

/// Prints the number of reports, and a line for each of the first. Only the host may call it.
inline std::ostream& operator<<(std::ostream& out, const misuse_recorder& recorder) {
    constexpr std::size_t most_listed = 20;
    const std::size_t count = recorder.count();
    const std::vector<misuse_report> reports = recorder.reports();
    out << std::to_string(count) << (count == 1 ? " misuse report" : " misuse reports");
    for (std::size_t index = 0; index < (std::min)(reports.size(), most_listed); ++index) {
        out << "\n  " << reports[index];
    }
    if (count > most_listed) out << "\n  and " << std::to_string(count - most_listed) << " more";
    return out << '\n';
}

#else

/// \cond
class misuse_recorder {
public:
    template <bool Rdc = false> explicit misuse_recorder(check /*extra*/ = {}) {
        static_assert(Rdc,
                      "hip::misuse_recorder needs relocatable device code: compile and link with -fgpu-rdc");
    }
};
/// \endcond

#endif

}  // namespace hipthreads
