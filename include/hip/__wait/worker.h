// A worker is one wave of the scheduler's kernel. This header has its state, and that of its running thread.
#pragma once

#include <hip/__wait/parking_lot.h>

namespace hipthreads::detail {

struct slab;
struct running_thread_sign;

/// This is one more than the number of workers that there can be.
inline constexpr u32 max_workers = 16383;

/// A claim holds blocks of one slab that are marked as used but are free, so its worker needs no atomic.
struct slab_claim {
    slab* home;
    u64 spare;
};

/// A worker keeps this state from one launch to the next.
struct worker_cache {
    slab_claim records;  ///< This holds threads and their results. Other workers steal from its slab.
    slab_claim seats;    ///< Seats have their own slab, since they would crowd the records.
    slab_claim stacks;   ///< Stacks are apart from the seats, so that the room of outgrown ones joins up.
    u64 last_id;         ///< This is the id of the last thread made here, before it is cut to an id's bits.
    seat* own_seat;      ///< The running thread waits in this seat, and takes it along when it parks.
    seat* spare_seat;
};

/// The fibers of a wide thread use this to agree to park, where siblings do not stand still (gathering.cpp).
struct fiber_gathering {
    lane_mask standing_by;
    lane_mask committed;
    lane_mask party;
    u64 inverted_alarm;
    u32 fetched;
    u32 meets_with[32];
};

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
    lane_mask ended_fibers;
    u64 end_of_turn;  ///< See is_turn_over.

    u32 stack_base;
    u32 depth_for_library;  ///< This much of the stack may be in use when the library is called.
    u32 depth_for_thread;   ///< This much may be in use when a thread starts on top of another.
    // These equal the two above, but are 0 in a trace. The archive then traces, at no cost to inline code.
    u32 depth_for_inline_spawn;
    u32 depth_for_inline_join;
    u32 shared_size;  ///< This is the size of all the threads' __shared__ variables.

    running_thread_sign* sign;
    worker_cache cache;
    const u64* queued_at_home;  ///< A bit is set for each thread that was made here and has not started.
    u64 storage_request;        ///< This is 0 unless a fiber is calling `scheduler_link::allocate`.
    u32 is_allocating;          ///< The fibers of a wide thread take this lock to allocate.

    u32 launch;  ///< This is the number of the scheduler's launch, for the workers of extra launches too.
    u32 slot;    ///< This is 0 for a resident worker, and else says which extra launch it came with.
    u32 constants_as_of;  ///< The worker reads __constant__ memory anew when this count changes.
    bool is_keeper;
    u32 is_suspending;  ///< This is set if the last thread did not end, but parked or yielded.
    u32 turn;
    u32 next_victim;
    u32 next_in_rotation;
    u32 next_slab_with_room;
    u64 next_look_at_host;
    u64 last_work;

    scheduler_constants constants;
    fiber_gathering gathering;
};

static_assert(sizeof(worker_state) <= sizeof(worker_block::state));

/// The caller must be a worker. After a thread has moved, the same reference names its new worker.
__device__ inline worker_state& this_worker() { return static_cast<worker_state&>(running_thread()); }

__device__ inline bool holds_locks(const thread_frame& thread) {
    return static_cast<int>(platform::load<order::relaxed, scope::wave>(&thread.locks_held)) > 0;
}

}  // namespace hipthreads::detail
