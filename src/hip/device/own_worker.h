// All of a worker's state. The headers see only the first parts of it.
#pragma once

#include "../protocol/kernels.h"

namespace hipthreads::detail {

/// The fibers of a wide thread use this to agree to park, where siblings do not stand still (gathering.cpp).
struct fiber_gathering {
    lane_mask standing_by;
    lane_mask committed;
    lane_mask party;
    u64 inverted_alarm;
    u32 fetched;
    u32 meets_with[32];
};

struct scheduler_worker : spawning_worker {
    u32 is_allocating;  ///< The fibers of a wide thread take this lock to allocate.
    slab_claim seats;   ///< Seats have their own slab, since they would crowd the records.
    slab_claim stacks;  ///< Stacks are apart from the seats, so that the room of outgrown ones joins up.
    seat* spare_seat;
    running_thread_sign* sign;

    u32 slot;             ///< This is 0 for a resident worker, and else says which extra launch it came with.
    u32 constants_as_of;  ///< The worker reads __constant__ memory anew when this count changes.
    bool is_keeper;
    u32 is_suspending;  ///< This is set if the last thread did not end, but parked or yielded.
    u32 turn;
    u32 next_victim;
    u32 next_in_rotation;
    u32 next_slab_with_room;
    u64 next_look_at_host;
    u64 last_work;

    fiber_gathering gathering;
};

static_assert(sizeof(scheduler_worker) <= sizeof(worker_block::state));

__device__ inline scheduler_worker& own_worker() { return static_cast<scheduler_worker&>(this_worker()); }

}  // namespace hipthreads::detail
