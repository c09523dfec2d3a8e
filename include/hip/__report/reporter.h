// The reporter that every check calls, in every build type.
//
// Users get these names from <hip/misuse>.
#pragma once

#include <hip/__base/atomic.h>
#include <hip/__base/clock.h>
#include <hip/__report/record.h>

namespace hipthreads {

#if HIPTHREADS_SHARES_GLOBALS
// NOLINTBEGIN(bugprone-reserved-identifier): hipThreads' names
/// Test mode is on while this is true: misuse is counted and the offending call is skipped.
///
/// It is hipThreads' name, which device code may set. The host uses a misuse_recorder instead. It exists only
/// with relocatable device code.
HIPTHREADS_PER_MODULE inline __device__ bool __hipthreads_misuse_nonfatal = false;

/// This rises by one for each offending call in test mode.
///
/// It is hipThreads' name, which device code may read. It exists only with relocatable device code.
HIPTHREADS_PER_MODULE inline __device__ unsigned __hipthreads_misuse_count = 0;
// NOLINTEND(bugprone-reserved-identifier)
#endif

namespace detail {

/// A handshake lies in pinned memory. With it the device asks something of the host before it traps.
struct handshake {
    __device__ void ask_and_wait(u64 seconds) {
        store<order::release, scope::system>(asked, 1);
        const u64 patience = platform::nanoseconds() + seconds * 1000 * millisecond;
        while (load<order::relaxed, scope::system>(answered) == 0 && platform::nanoseconds() < patience)
            platform::pause(100 * microsecond);
    }

    u32 asked;
    u32 answered;
};

/// The host prints for a thread: it knows the rank and the log file, and what it prints survives the trap.
struct fatal_mailbox {
    report_record report;
    handshake printing;
};

struct fatal_election {
    u32 has_reporter;
    u32 is_delivered;
    fatal_mailbox* mailbox;    ///< Set by the scheduler, for its threads.
    handshake* trace_writing;  ///< Set by the scheduler, if there is a trace.
    report_record report;
    char message[longest_report];
};

/// The trap may abort the process.
__device__ HIPTHREADS_INNER_STEP inline void have_trace_written() {
    if (handshake* const writing = platform::device_state<fatal_election>().trace_writing)
        writing->ask_and_wait(300);
    platform::reconverge();
}

__device__ HIPTHREADS_INNER_STEP inline void print_from_device() {
    auto& election = platform::device_state<fatal_election>();
    text_writer text(election.message);
    write_fatal(text, election.report, "");
    platform::print_error(election.message, sizeof election.message - 1 - text.room());
}

/// Of all the lanes that get here, one reports.
[[noreturn]] __device__ HIPTHREADS_OUTLINED inline void deliver_and_trap(const finding& found) {
    auto& election = platform::device_state<fatal_election>();
    if (compare_exchange<order::relaxed, scope::device>(election.has_reporter, 0, 1) == 0) {
        (is_in_thread() ? election.mailbox->report : election.report).fill(found);
        have_trace_written();
        if (is_in_thread()) {
            election.mailbox->printing.ask_and_wait(10);
        } else {
            print_from_device();
        }
        // The message must have left before a lane traps. No test sees this order, as no lane reads the
        // message.
        store<order::release, scope::device>(election.is_delivered, 1);
    }
    // A trap by any other lane would lose the message.
    platform::reconverge();
    while (load<order::relaxed, scope::device>(election.is_delivered) == 0)
        platform::pause(100 * microsecond);
    platform::trap();
}

/// Reports a misuse and traps. It is for a call that cannot be skipped.
[[noreturn]] __device__ HIPTHREADS_OUTLINED inline void report_fatal(misuse kind, const char* what,
                                                                     source_location where) {
    deliver_and_trap({kind, what, where});
}

#if HIPTHREADS_SHARES_GLOBALS
/// The log of the newest misuse_recorder.
HIPTHREADS_PER_MODULE inline __device__ report_log* newest_report_log = nullptr;

__device__ HIPTHREADS_INNER_STEP inline bool count_in_test_mode(const finding& found) {
    // The host may have changed the mode while this kernel ran, so nothing cached will do. No test on the CPU
    // sees this fence, as a plain read is never stale there.
    acquire_after<scope::system>(__hipthreads_misuse_count);
    if (!__hipthreads_misuse_nonfatal) return false;
    fetch_add<order::relaxed, scope::device>(__hipthreads_misuse_count, 1);
    for (report_log* log = newest_report_log; log != nullptr; log = log->counts.outer) {
        fetch_add<order::relaxed, scope::device>(log->counts.of_kind[static_cast<u32>(found.kind)], 1);
        const u64 index = fetch_add<order::relaxed, scope::device>(log->counts.total, 1);
        if (index < report_log::capacity) log->records[index].fill(found);
    }
    return true;
}
#else
__device__ inline bool count_in_test_mode(const finding& /*found*/) { return false; }
#endif

/// Traps, or in test mode counts and returns; the caller then skips the operation.
__device__ HIPTHREADS_OUTLINED inline void report_misuse(misuse kind, const char* what,
                                                         source_location where) {
    const finding found{kind, what, where};
    if (!count_in_test_mode(found)) deliver_and_trap(found);
}

/// Reports unless `is_valid`, and returns it.
__device__ __forceinline__ bool expect(bool is_valid, misuse kind, const char* what, source_location where) {
    if (!is_valid) report_misuse(kind, what, where);
    return is_valid;
}

}  // namespace detail
}  // namespace hipthreads
