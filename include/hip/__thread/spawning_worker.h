#pragma once

#include <hip/__thread/slab.h>

namespace hipthreads::detail {

/// This is one more than the number of workers that there can be.
inline constexpr u32 max_workers = 16383;

/// This is what the inline spawn and join need to know of a worker, beyond what a wait does.
struct spawning_worker : worker_state {
    slab_claim records;  ///< This holds threads and their results. Other workers steal from its slab.
    u64 last_id;         ///< This is the id of the last thread made here, before it is cut to an id's bits.
    lane_mask ended_fibers;
    // These equal depth_for_library and depth_for_thread, but are 0 in a trace. The archive then traces, at
    // no cost to inline code.
    u32 depth_for_inline_spawn;
    u32 depth_for_inline_join;
    u32 shared_size;  ///< This is the size of all the threads' __shared__ variables.
};

/// The caller must be a worker.
__device__ inline spawning_worker& this_spawning_worker() {
    return static_cast<spawning_worker&>(this_worker());
}

}  // namespace hipthreads::detail
