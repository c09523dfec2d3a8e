// A worker: one wave of the scheduler's kernel, and the thread that it runs.
#pragma once

#include <hip/__wait/parking_lot.h>

namespace hipthreads::detail {

struct slab;
struct running_thread_sign;

/// One more than there can be.
inline constexpr u32 max_workers = 16383;

/// Blocks of one slab that are marked as used but are free: their worker takes them with no atomic.
struct slab_claim {
    slab* home;
    u64 spare;
};

/// What a worker keeps from one launch to the next.
struct worker_cache {
    slab_claim records;  ///< For threads and their results. Thieves look for queued threads in its slab.
    slab_claim seats;    ///< They would crowd the former.
    slab_claim stacks;   ///< Apart from the seats, so that the room of outgrown ones joins up.
    u64 last_id;         ///< Of the last thread that this worker made, before it is cut to an id's bits.
    seat* own_seat;      ///< Where the running thread waits. It leaves with a thread that parks.
    seat* spare_seat;
};

/// How the fibers of a wide thread agree to park, where siblings do not stand still. See gathering.cpp.
struct fiber_gathering {
    lane_mask standing_by;
    lane_mask committed;
    lane_mask party;
    u64 inverted_alarm;
    u32 fetched;
    u32 meets_with[32];
};

/// What never changes while the scheduler is set up. Each worker has a copy, which an acquire does not evict.
struct scheduler_constants {
    parking_lot lot;
    u32 sweep_cost;  ///< The time between two sweeps grows by this for each stack in use.
    u32 most_workers;

    /// Puts the caller's thread aside until its seat is signalled. It may return sooner.
    suspend_function suspend;
    /// Returns once all of these fibers have called it. They must then sync.
    void (*meet)(own_signature, u32 fibers);
};

struct worker_state : thread_identity {
    // The running thread.
    u32 width;
    u32 seat_holder;  ///< One more than the fiber that waits in the seat, or 0.
    lane_mask ended_fibers;
    u64 end_of_turn;  ///< See is_turn_over.

    u32 stack_base;
    u32 depth_for_library;  ///< How much of the stack may be in use when the library is called,
    u32 depth_for_thread;   ///< and when a thread starts on top of another.
    // The same two, but 0 in a trace. That leaves it to the archive, and costs the inline code nothing.
    u32 depth_for_inline_spawn;
    u32 depth_for_inline_join;
    u32 shared_size;  ///< Of all the threads' __shared__ variables.

    running_thread_sign* sign;
    worker_cache cache;
    const u64* queued_at_home;  ///< A bit for each thread that was made here and has not started.
    u64 storage_request;        ///< 0 unless a fiber is calling `scheduler_link::allocate`.
    u32 is_allocating;          ///< A lock among the fibers of a wide thread.

    u32 launch;  ///< This is the number of the scheduler's launch, for the workers of extra launches too.
    u32 slot;    ///< This is 0 for a resident worker, and else says which extra launch it came with.
    u32 constants_as_of;  ///< Changes when __constant__ memory must be read anew.
    bool is_keeper;
    u32 is_suspending;  ///< The last thread did not end, but parked or yielded.
    u32 turn;
    u32 next_victim;
    u32 next_in_rotation;
    u32 next_slab_with_room;
    u32 next_postponed_slab;
    u64 next_look_at_host;
    u64 last_work;

    scheduler_constants constants;
    fiber_gathering gathering;
};

static_assert(sizeof(worker_state) <= sizeof(worker_block::state));

/// For code that knows that it runs on a worker. After a move, the same reference names the new one.
__device__ inline worker_state& this_worker() { return static_cast<worker_state&>(running_thread()); }

__device__ inline bool holds_locks(const thread_frame& thread) {
    return static_cast<int>(platform::load<order::relaxed, scope::wave>(&thread.locks_held)) > 0;
}

}  // namespace hipthreads::detail
