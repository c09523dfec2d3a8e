// Who is calling: a fiber of a thread, or a lane of an ordinary kernel.
#pragma once

#include <hip/__support/atomic.h>
#include <hip/__support/bits.h>
#include <hip/__support/source_location.h>

namespace hipthreads::detail {

/// Identifies a lane among all running kernels, and is never zero.
///
/// bits   | a thread's fiber    | a lane of an ordinary kernel
/// 63..62 | 0, left to locks    | 0
/// 61     | 0                   | 1
/// 60..6  | the thread's number | a hash of the launch and the block, then the wave
/// 5..0   | the fiber           | the lane
using lane_id = u64;

inline constexpr u32 lane_bits = 6;
inline constexpr u64 in_ordinary_kernel = bit(61);
inline constexpr u32 max_workers = 16383;

__host__ __device__ constexpr u64 wave_of(lane_id id) { return id >> lane_bits; }
__host__ __device__ constexpr bool is_fiber(lane_id id) { return (id & in_ordinary_kernel) == 0; }

/// What the locks and the wait loop know of a thread.
struct thread_frame {
    u64 exit_actions;           ///< The address of the first exit_action.
    thread_frame* joiner;       ///< The thread under this one, if that is running it in place.
    source_location joined_at;  ///< Where the joiner waits.
    lane_id id;                 ///< Of fiber 0.
    u32 width;
    u32 locks_held;
};

/// One of the scheduler's waves. `id` and `width` repeat the top thread's, to save the locks a load.
struct alignas(64) worker_context {
    u64 launch;  ///< One more than the scheduler's launch_id() while this worker is up, else 0.
    alignas(16) u32 width;
    u32 stack_base;
    u32 depth_for_library;  ///< How much of the stack may be in use when the library is called,
    u32 depth_for_thread;   ///< and when a thread starts on top of another.
    lane_id id;
    thread_frame* top;
    u32 has_blocked_lane;
    u32 threads_beneath;  ///< Waiters on this worker's stack that gave way.
};

struct worker_contexts {
    worker_context of[max_workers];
};

/// The workers are laid out along z, which lets most ordinary kernels rule themselves out without a load.
__device__ inline u32 worker_index() { return blockIdx.z; }

/// For the scheduler's own code, which knows that it runs on a worker.
__device__ inline worker_context& this_worker(u32 index = worker_index()) {
    return platform::device_state<worker_contexts>().of[index];
}

/// False in an ordinary kernel.
__device__ inline bool is_in_thread(u32 index = worker_index()) {
    return gridDim.z != 1 && index < max_workers &&
           load<order::relaxed, scope::wave>(this_worker(index).launch) == platform::launch_id() + 1;
}

__device__ inline u32 thread_in_block() {
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

__device__ inline lane_id kernel_lane_id() {
    constexpr u32 block_shift = lane_bits + 5;
    constexpr u64 launch_step = (scatter >> 14 | 1) << block_shift;
    const u64 block = (u64{blockIdx.z} * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    const u32 wave = thread_in_block() / platform::wave_size();
    const u64 in_grid = block << block_shift | wave << lane_bits | thread_in_block() % platform::wave_size();
    return in_ordinary_kernel | (platform::launch_id() * launch_step + in_grid) % in_ordinary_kernel;
}

/// The lane that is making a call.
struct caller {
    /// A thread that holds a lock must neither end nor give way.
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

__device__ inline bool holds_locks(const thread_frame& thread) {
    return static_cast<int>(platform::load<order::relaxed, scope::wave>(&thread.locks_held)) > 0;
}

/// Stacks grow up on AMD, and down elsewhere.
__device__ inline u32 stack_depth(const worker_context& worker) {
    const int moved = static_cast<int>(platform::stack_address() - worker.stack_base);
    return static_cast<u32>(larger(moved, -moved));
}

__device__ inline bool has_stack_for_library(const worker_context& worker) {
    return stack_depth(worker) <= worker.depth_for_library;
}

__device__ inline bool has_stack_for_thread(const worker_context& worker) {
    return stack_depth(worker) <= worker.depth_for_thread;
}

/// Only a lone fiber can run another thread: the wave's other lanes are then out of the way. And no lock may
/// be held on this stack, since the other thread might want it.
__device__ inline bool may_give_way(const worker_context& worker) {
    if (worker.width != 1 || !has_stack_for_thread(worker)) return false;
    for (const thread_frame* thread = worker.top; thread != nullptr; thread = thread->joiner) {
        if (holds_locks(*thread)) return false;
    }
    return true;
}

}  // namespace hipthreads::detail
