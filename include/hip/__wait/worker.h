// A worker is one wave of the scheduler's kernel. This header has what a wait needs to know of it.
// The code that makes threads adds to that state, and so does the scheduler.
#pragma once

#include <hip/__wait/parking_lot.h>

namespace hipthreads::detail {

/// These never change while the scheduler is set up. Each worker has a copy, which an acquire does not evict.
struct scheduler_constants {
    parking_lot lot;
    u32 sweep_cost;  ///< The time between two sweeps grows by this for each seat that swept_beside counts.
    u32 most_workers;

    /// Puts the caller's thread aside until its seat is signalled. It may return sooner.
    suspend_function suspend;
    /// Returns once all of these fibers have called it. They must then sync.
    void (*meet)(own_signature, u32 fibers);
};

struct worker_state : thread_identity {
    // These fields describe the running thread.
    u32 width;
    u32 seat_holder;  ///< This is 1 plus the index of the fiber that waits in the seat, or 0.
    seat* own_seat;   ///< The thread waits in this seat, and takes it along when it parks.
    u64 end_of_turn;  ///< See is_turn_over.

    u32 stack_base;
    u32 depth_for_library;  ///< This much of the stack may be in use when the library is called.
    u32 depth_for_thread;   ///< This much may be in use when a thread starts on top of another.

    u32 launch;  ///< This is the number of the scheduler's launch, for the workers of extra launches too.
    const u64* queued_at_home;  ///< A bit is set for each thread that was made here and has not started.
    u64 storage_request;        ///< This is 0 unless a fiber is calling `scheduler_link::allocate`.
    scheduler_constants constants;
};

/// The caller must be a worker. After a thread has moved, the same reference names its new worker.
__device__ inline worker_state& this_worker() { return static_cast<worker_state&>(running_thread()); }

__device__ inline bool holds_locks(const thread_frame& thread) {
    return static_cast<int>(platform::load<order::relaxed, scope::wave>(&thread.locks_held)) > 0;
}

}  // namespace hipthreads::detail
