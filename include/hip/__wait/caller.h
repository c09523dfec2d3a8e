// This header identifies the calling lane, and checks that it may make a call.
#pragma once

#include <hip/__wait/stack.h>

namespace hipthreads::detail {

inline constexpr u32 lane_bits = 6;
inline constexpr u32 block_shift = lane_bits + 5;
inline constexpr u64 in_ordinary_kernel = bit(61);

__host__ __device__ constexpr u64 wave_of(lane_id id) { return id >> lane_bits; }
__host__ __device__ constexpr bool is_fiber(lane_id id) { return (id & in_ordinary_kernel) == 0; }
/// Returns the id of the first lane that has the same __shared__ memory as lane `id`.
__device__ constexpr lane_id block_of(lane_id id) {
    return id & ~low_bits(is_fiber(id) ? lane_bits : block_shift);
}

__device__ inline lane_id kernel_lane_id() {
    constexpr u64 launch_step = (scatter >> 14 | 1) << block_shift;
    const u64 block = (u64{blockIdx.z} * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    const u32 wave = thread_in_block() / platform::wave_size();
    const u64 in_grid = block << block_shift | wave << lane_bits | thread_in_block() % platform::wave_size();
    return in_ordinary_kernel | (platform::launch_id() * launch_step + in_grid) % in_ordinary_kernel;
}

/// A caller identifies the lane that constructs it.
struct caller {
    /// A thread's locks are counted because it must not end while it holds one.
    __device__ void count_lock() const { add_to_locks_held(1); }
    __device__ void count_unlock() const { add_to_locks_held(~0U); }

    bool is_thread = is_in_thread();
    lane_id id = is_thread ? this_worker().id | threadIdx.x : kernel_lane_id();

private:
    __device__ void add_to_locks_held(u32 change) const {
        if (is_thread)
            platform::fetch_add<order::relaxed, scope::wave>(&this_worker().top->locks_held, change);
    }
};

/// Only one lane of a wave may block in a lock at a time. Reports once for all the lanes that came together.
__device__ inline bool expect_one_lane(const void* lock, source_location where) {
    const lane_mask lanes = active_lanes(where);
    if (is_one_lane(lanes)) return true;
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

}  // namespace hipthreads::detail
