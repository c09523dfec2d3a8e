// What the headers see of the scheduler. In a program with no threads it stays zero, so locks need no
// archive.
#pragma once

#include <hip/__wait/caller.h>

namespace hipthreads::detail {

struct scheduler_link {
    /// The low half counts the stacks in use: threads that have started on a worker and not ended. The high
    /// half counts the starts.
    alignas(128) u64 activity;
    /// The low half counts those of them that are seated with no deadline; the high half, such waits that
    /// ended.
    alignas(128) u64 blocked;
    /// The low half counts the idle workers, and the high half all that are present.
    alignas(128) u64 workers;

    // What tells threads that wait for the host from those that are stalled.
    alignas(128) u32 waits_for_words;  ///< The untimed calls of wait_for_word.
    u32 has_timed_out;                 ///< Since the keeper last looked. Sleeps and yields count.
    u32 has_been_woken;                ///< The same, of a thread that then timed out.

    /// The high half is its number. The low half counts the threads that have since timed out.
    alignas(128) u64 roll_call;

    alignas(128) u32 is_open;  ///< 0 if the lot's memory may be gone.
    scheduler_constants constants;

    // These are too rare for each worker to have a copy.
    /// Replaces the size in the worker's `storage_request` by the address of that much thread storage.
    suspend_function allocate;
    /// For a fiber that waits while a sibling has the seat. Returns now and then.
    void (*wait_beside_seat)(own_signature, const wake_condition&, deadline);
};

__device__ inline scheduler_link& scheduler() { return platform::device_state<scheduler_link>(); }

/// For a worker.
__device__ inline parking_lot& own_lot() { return this_worker().constants.lot; }

__device__ inline u32 stacks_in_use() {
    return static_cast<u32>(load<order::relaxed, scope::device>(scheduler().activity));
}

__device__ inline u32 idle_workers() {
    return static_cast<u32>(load<order::relaxed, scope::device>(scheduler().workers));
}

/// So that sweeping never keeps more than a few workers busy.
__device__ inline u64 sweep_period() {
    return larger(200 * microsecond, u64{stacks_in_use()} * this_worker().constants.sweep_cost);
}

/// For a thread: whether others could use its worker.
__device__ inline bool is_worker_wanted() {
    const int queued = run_queue::length();
    const u32 idle = idle_workers();
    const u64 at_home = platform::load<order::relaxed, scope::device>(this_worker().queued_at_home);
    return queued + static_cast<int>(count_bits(at_home)) > static_cast<int>(idle);
}

__device__ inline void begin_turn(u64 now) {
    store<order::relaxed, scope::wave>(this_worker().end_of_turn, now + millisecond);
}

/// Only a worker between two threads sees the alarms and the host's new threads. So with none idle, a thread
/// that has had its worker for a while parks at its next wait, however short that is.
__device__ inline bool is_turn_over(u64 now) {
    if (!is_in_thread() || now < load<order::relaxed, scope::wave>(this_worker().end_of_turn)) return false;
    if (idle_workers() == 0) return true;
    begin_turn(now);
    return false;
}

/// For any lane whose wait was ended by another.
__device__ inline void note_wake_up() {
    if (is_in_thread())
        fetch_or<order::relaxed, scope::wave>(this_worker().waits.marks, wait_history::was_woken);
}

/// For a thread. It answers the roll call only once it has waited for as long as it had worked before. The
/// time from `due` to `end` is neither, as it was queued.
__device__ HIPTHREADS_OUTLINED inline void note_timeout(u64 start, u64 due, u64 end) {
    constexpr u32 most_owed = wait_history::ticks(1000 * millisecond);
    scheduler_link& all = scheduler();
    wait_history& own = this_worker().waits;
    store<order::relaxed, scope::device>(all.has_timed_out, 1);
    const u32 marks = fetch_and<order::relaxed, scope::wave>(own.marks, ~wait_history::was_woken);
    if ((marks & wait_history::was_woken) != 0) store<order::relaxed, scope::device>(all.has_been_woken, 1);

    const u32 worked = wait_history::ticks(start) - load<order::relaxed, scope::wave>(own.working_since);
    if (~worked < wait_history::ticks(end - start) + most_owed) return;  // A sibling waited meanwhile.
    const u32 owed = worked - smaller(worked, wait_history::ticks(due - smaller(due, start)));
    store<order::relaxed, scope::wave>(own.working_since,
                                       wait_history::ticks(end) - smaller(owed, u32{most_owed}));
    const auto number = static_cast<u32>(load<order::relaxed, scope::device>(all.roll_call) >> 32);
    if (owed == 0 && number != marks >> 1 &&
        exchange<order::relaxed, scope::wave>(own.marks, number << 1) >> 1 != number)
        fetch_add<order::relaxed, scope::device>(all.roll_call, 1);
}

}  // namespace hipthreads::detail
