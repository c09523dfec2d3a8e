// Reports a stalled wait in an ordinary kernel. The device prints the report, so that it needs no archive.
#pragma once

#include <hip/__wait/scheduler_link.h>
#include <hip/__wait/wording.h>

namespace hipthreads::detail {

/// The scheduler may be set up, and write the rule, while the caller runs.
__device__ inline stall_rule current_stall_rule() {
    const stall_rule& given = platform::device_state<stall_rule>();
    const u64 nanoseconds = platform::peek(&given.nanoseconds);
    return nanoseconds != 0 ? stall_rule{nanoseconds, platform::peek(&given.is_fatal)}
                            : platform::first_stall_rule();
}

class kernel_stall_watch {
public:
    __device__ static kernel_stall_watch& get() { return platform::device_state<kernel_stall_watch>(); }

    __device__ void count_end_of_long_wait() { fetch_add<order::relaxed, scope::device>(long_waits_, 1); }

    /// Returns a value that changes with the object, with the threads, and when another long wait ends.
    __device__ u64 progress_at(const wait_site& site) const {
        const u64* const word = static_cast<const u64*>(site.object) + site.style.changing_word;
        // A word of the user's may have only 4 bytes, and its change ends the wait anyway.
        const bool has_word = site.style.whom != waker::unknown && platform::has_atomics(word);
        return (has_word ? platform::peek(word) * scatter : 0) +
               load<order::relaxed, scope::device>(long_waits_) + platform::peek(&scheduler().activity) +
               scheduler().for_device.progress() + scheduler().for_host.progress();
    }

    /// Returns true for only one of the lanes that have waited at a source line since about `quiet_since`.
    __device__ bool elects_caller(const wait_site& site, u64 quiet_since, u64 now) {
        const stall_rule rule = current_stall_rule();
        u64& last_report = last_reports_[site.where.line % lines];
        return now >= quiet_since + rule.nanoseconds &&
               load<order::relaxed, scope::device>(last_report) <= quiet_since &&
               (!may_be_host(site.style.whom) || !platform::may_be_host_memory(site.object)) &&
               exchange<order::relaxed, scope::device>(last_report, rule.is_fatal != 0 ? no_time : now) <=
                   quiet_since;
    }

    __device__ HIPTHREADS_OUTLINED static void report(const wait_site& site) {
        spin_locked<scope::device>(get().is_text_taken_, [&] { print(site); });
        if (current_stall_rule().is_fatal == 0) return;
        const bool has_threads = platform::peek(&scheduler().constants.sweep_cost) != 0;
        const u64 end = platform::nanoseconds() + time_for_host;
        while (has_threads && platform::nanoseconds() < end) platform::pause(100 * microsecond);
        have_trace_written();
        platform::trap();
    }

private:
    static constexpr u32 lines = 61;
    /// The trap waits this long because the host may know the cause, and some of its reports take 3 s.
    static constexpr u64 time_for_host = 4000 * millisecond;

    __device__ HIPTHREADS_OUTLINED static void print(const wait_site& site) {
        kernel_stall_watch& own = get();
        const auto tenths = static_cast<u32>(current_stall_rule().nanoseconds / (100 * millisecond));
        text_writer text(own.text_);
        write_heading(text, "STALL", "");
        text << "an ordinary kernel has been waiting for " << u64{tenths / 10};
        if (tenths % 10 != 0) text << "." << u64{tenths % 10};
        own.origin_.fill();
        own.origin_.write(text << " s\n  ");
        const wait_wording words = wording_of(site.style.kind);
        text << " waits " << words.waits_for << " (" << site.object << ") at " << site.where;
        if (*words.hint != '\0') text << "\n    " << words.hint;
        text << "\n    if it waits for another of its " << u64{gridDim.x} * gridDim.y * gridDim.z
             << " blocks, that may not be resident: launch no more than fit at once, or use threads"
                "\n    if it waits for a thread that is made later, make that with hip::unordered\n";
        platform::print_error(own.text_, sizeof own.text_ - 1 - text.room());
    }

    u64 long_waits_;
    u64 last_reports_[lines];
    u32 is_text_taken_;
    report_origin origin_;
    char text_[2048];
};

}  // namespace hipthreads::detail
