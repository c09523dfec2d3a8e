// The reporter that every check calls, in every build type.
#pragma once

#include <hip/__support/clock.h>
#include <hip/__support/scheduler_link.h>

namespace hipthreads {

#if HIPTHREADS_SHARES_GLOBALS
// NOLINTBEGIN(bugprone-reserved-identifier): hipThreads' names
/// Test mode: misuse is counted and the offending call skipped, instead of trapping.
inline __device__ bool __hipthreads_misuse_nonfatal = false;
/// Rises by one for each offending call in test mode.
inline __device__ unsigned __hipthreads_misuse_count = 0;
// NOLINTEND(bugprone-reserved-identifier)
#endif

namespace detail {

struct fatal_election {
    u32 has_reporter;
    u32 is_delivered;
    char message[longest_explanation + 1024];
};

/// The host prints for a thread: it knows the rank and the log file, and what it prints survives the trap.
__device__ inline void post_to_host(misuse kind, const char* what, source_location where) {
    fatal_mailbox& mailbox = *scheduler().fatal;
    mailbox.report.fill(kind, what, where);
    store<order::release, scope::system>(mailbox.posted, 1);
    const u64 patience = platform::nanoseconds() + 10'000 * millisecond;
    while (load<order::relaxed, scope::system>(mailbox.printed) == 0 && platform::nanoseconds() < patience) {
        platform::pause(100 * microsecond);
    }
}

__device__ inline void print_from_device(fatal_election& election, misuse kind, const char* what,
                                         source_location where) {
    text_writer text(election.message);
    text << "hipThreads FATAL: " << to_string(kind) << ": " << what << "\n  at " << where << " in "
         << where.function << "\n  block (" << u64{blockIdx.x} << ", " << u64{blockIdx.y} << ", "
         << u64{blockIdx.z} << "), lane " << u64{thread_in_block()} << "\n";
    platform::print_error(election.message, sizeof election.message - 1 - text.room());
}

/// For a call that cannot be skipped. Of all the lanes that get here, one reports.
[[noreturn]] __device__ HIPTHREADS_OUTLINED inline void report_fatal(misuse kind, const char* what,
                                                                     source_location where) {
    auto& election = platform::device_state<fatal_election>();
    if (compare_exchange<order::relaxed, scope::device>(election.has_reporter, 0, 1) == 0) {
        if (is_in_thread()) {
            post_to_host(kind, what, where);
        } else {
            print_from_device(election, kind, what, where);
        }
        store<order::release, scope::device>(election.is_delivered, 1);
    }
    // A trap by any other lane would lose the message.
    platform::reconverge();
    while (load<order::relaxed, scope::device>(election.is_delivered) == 0)
        platform::pause(100 * microsecond);
    platform::trap();
}

#if HIPTHREADS_SHARES_GLOBALS
/// The log of the newest misuse_recorder.
inline __device__ report_log* newest_report_log = nullptr;

__device__ inline bool count_in_test_mode(misuse kind, const char* what, source_location where) {
    // The host may have changed the mode while this kernel ran, so nothing cached will do.
    acquire_after<scope::system>(__hipthreads_misuse_count);
    if (!__hipthreads_misuse_nonfatal) return false;
    fetch_add<order::relaxed, scope::device>(__hipthreads_misuse_count, 1);
    for (report_log* log = newest_report_log; log != nullptr; log = log->counts.outer) {
        fetch_add<order::relaxed, scope::device>(log->counts.of_kind[static_cast<u32>(kind)], 1);
        const u64 index = fetch_add<order::relaxed, scope::device>(log->counts.total, 1);
        if (index < report_log::capacity) log->records[index].fill(kind, what, where);
    }
    return true;
}
#else
__device__ inline bool count_in_test_mode(misuse, const char*, source_location) { return false; }
#endif

/// Traps, or in test mode counts and returns; the caller then skips the operation.
/// `what` says what to do instead.
__device__ HIPTHREADS_OUTLINED inline void report_misuse(misuse kind, const char* what,
                                                         source_location where) {
    if (!count_in_test_mode(kind, what, where)) report_fatal(kind, what, where);
}

/// Reports unless `is_valid`, and returns it.
__device__ inline bool expect(bool is_valid, misuse kind, const char* what, source_location where) {
    if (!is_valid) report_misuse(kind, what, where);
    return is_valid;
}

/// An overflow would corrupt memory in silence.
__device__ inline bool expect_stack(source_location where) {
    return !is_in_thread() ||
           expect(has_stack_for_library(this_worker()), misuse::out_of_resources,
                  "this thread's stack is used up; raise HIPTHREADS_STACK_SIZE, or recurse less deeply",
                  where);
}

/// A blocking lock is for one lane of a wave at a time. Reports once for the lanes that came together.
__device__ inline bool expect_one_lane(const void* lock, source_location where) {
    const lane_mask lanes = active_lanes(where);
    if ((lanes & (lanes - 1)) == 0) return true;
    // No lane can be made to wait for a lock on its own stack.
    if (platform::ballot(lanes, !platform::is_private(lock)) == 0) return true;
    if (platform::lane_index() == lowest_bit(lanes)) {
        report_misuse(misuse::same_wave_wait,
                      "several lanes of one wave block together, and on AMD the winner cannot go on while a "
                      "sibling waits; use hip::with_lock(mutex, fn), or call from one lane",
                      where);
    }
    platform::sync_lanes(lanes);
    return false;
}

}  // namespace detail
}  // namespace hipthreads
