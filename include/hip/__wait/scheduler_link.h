// This is what the headers see of the scheduler. In a program with no threads it stays zero, so locks need no
// archive.
#pragma once

#include <hip/__wait/caller.h>
#include <hip/__wait/offer_board.h>

namespace hipthreads::detail {

/// Counts the threads that are in one class of wait, and how many of those waits have ended in progress.
class wait_count {
public:
    __device__ void add(int threads) { change(static_cast<u64>(static_cast<long long>(threads))); }
    __device__ void end(bool is_progress) { change(is_progress ? bit(32) - 1 : ~u64{0}); }

    __device__ u32 threads() const { return static_cast<u32>(load<order::relaxed, scope::device>(word_)); }
    __device__ u32 progress() const { return static_cast<u32>((platform::peek(&word_) + bit(31)) >> 32); }

private:
    __device__ void change(u64 by) { fetch_add<order::relaxed, scope::device>(word_, by); }

    alignas(128) u64 word_;
};

struct scheduler_link {
    /// The low half counts the stacks in use: threads that have started on a worker and not ended. The high
    /// half counts the starts.
    alignas(128) u64 activity;
    /// The low half counts the idle workers, and the high half all that are present.
    alignas(128) u64 workers;
    offer_board offers;

    // A thread that has started is in at most one of these counts, and is running if it is in none.
    /// These threads are seated with no deadline, and their waker is not known to be the host.
    wait_count for_device;
    wait_count for_host;   ///< These are seated and wait for the host, with or without a deadline.
    wait_count for_clock;  ///< These are in any other wait with a deadline. A wide one must be seated.

    alignas(128) u32 has_polled;  ///< A thread has timed out or yielded since the keeper last looked.
    u32 has_kernel_acted;         ///< An ordinary kernel has made or woken a thread since then.
    u64 word_of_host;             ///< If this is not 0, a seated thread waits for the host to write there.

    alignas(128) u32 is_open;  ///< This is 0 if the parking lot's memory may be gone.
    scheduler_constants constants;

    // These are used too rarely for each worker to have a copy.
    u64* word_owners;  ///< See word_owners.h.
    /// Replaces the size in the worker's `storage_request` by the address of that much thread storage.
    suspend_function allocate;
    /// A fiber calls this to wait while a sibling has the seat. It returns now and then.
    void (*wait_beside_seat)(own_signature, const wake_condition&, deadline);
};

__device__ inline scheduler_link& scheduler() { return platform::device_state<scheduler_link>(); }

/// The caller must be a worker.
__device__ inline parking_lot& own_lot() { return this_worker().constants.lot; }

__device__ inline u32 stacks_in_use() {
    return static_cast<u32>(load<order::relaxed, scope::device>(scheduler().activity));
}

__device__ inline u32 idle_workers() {
    return static_cast<u32>(load<order::relaxed, scope::device>(scheduler().workers));
}

/// Returns how many workers are busy, and how many more the queued work will take.
__device__ inline u32 workers_in_demand() {
    const u64 workers = load<order::relaxed, scope::device>(scheduler().workers);
    const int queued = run_queue::length();
    const u32 offered = scheduler().offers.places();
    return static_cast<u32>(workers >> 32) - static_cast<u32>(workers) + static_cast<u32>(larger(queued, 0)) +
           offered;
}

/// Returns how many seats share the time that the sweep spends on waits like this one. The waits for the host
/// have a budget of their own, so that other threads do not delay them.
__device__ inline u32 swept_beside(waker whom) {
    return may_be_host(whom) ? scheduler().for_host.threads() : stacks_in_use();
}

/// The period grows with the number of seats, so that sweeping never keeps more than a few workers busy.
__device__ inline u64 sweep_period(u32 seats) {
    return larger(200 * microsecond, u64{seats} * this_worker().constants.sweep_cost);
}

/// Returns whether other threads could use the caller's worker. The caller must be a thread.
__device__ inline bool is_worker_wanted() {
    const int queued = run_queue::length();
    const u32 idle = idle_workers();
    const u64 at_home = platform::load<order::relaxed, scope::device>(this_worker().queued_at_home);
    // A loop goes on with any number of members, so its offer counts as one thread.
    const u32 offered = smaller(scheduler().offers.places(), 1U);
    return queued + static_cast<int>(count_bits(at_home) + offered) > static_cast<int>(idle);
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

__device__ inline void note_poll() { store<order::relaxed, scope::device>(scheduler().has_polled, 1); }

__device__ inline wait_count& count_for(waker whom, bool is_untimed) {
    return whom == waker::host ? scheduler().for_host
           : is_untimed        ? scheduler().for_device
                               : scheduler().for_clock;
}

/// Counts a thread that sits down. It `is_on_clock` if its wait is in `for_clock` already.
__device__ inline void count_seat(waker whom, bool is_untimed, bool is_on_clock) {
    if (is_on_clock && whom != waker::host) return;
    count_for(whom, is_untimed).add(1);
    if (is_on_clock) scheduler().for_clock.add(-1);
}

__device__ inline void uncount_seat(waker whom, const seat& place, bool is_progress) {
    if (place.is_on_clock && whom != waker::host) return;
    count_for(whom, place.is_untimed).end(is_progress);
    if (place.is_on_clock) scheduler().for_clock.add(1);
}

}  // namespace hipthreads::detail
