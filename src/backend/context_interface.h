// The context switch, between the scheduler and a back end's context.cpp.
//
// A worker's loop keeps nothing on its stack. A thread is called from that loop, so the stack of a parked
// thread holds all of it, and when the thread ends the loop goes on as whichever worker it is by then.
#pragma once

#include "paged_buffer.h"

namespace hipthreads::detail::context {

// Each back end supplies these. Those that say so may begin `work` afresh instead of returning.

/// The lanes that run `work`, from lane 0 up.
__device__ u32 worker_lanes();
/// Whether a parked thread's __shared__ memory must be copied.
__device__ bool leaves_shared_memory_behind();
/// Bytes of stack for the switch itself.
__device__ u32 stack_for_switch();
/// Of a wide thread: the fibers that stand where they can be suspended without their help.
__device__ lane_mask blocked_fibers();

/// For each lane of a wave, in a launch of its own. Sets `*can_switch` if threads can be suspended.
__device__ void prepare(u32* can_switch);
/// For each lane of a block's wave: makes it a worker, which runs `check_in` in lane 0 and then `work`.
__device__ void enter(u32 launch);
/// For the worker's lanes, when `work` is over.
__device__ void leave();

/// For the worker's lanes: calls `run_fiber` in `width` lanes. It may begin afresh.
__device__ void start(u32 width);
/// For `fibers`, under platform::call_to_suspend: saves them, and has the worker begin afresh. Returns when
/// they are resumed.
__device__ void suspend(lane_mask fibers, bool has_seat);
/// Under platform::call_to_suspend, as the last call: the caller of that goes on, on the same worker.
__device__ void go_on();
/// For the worker's lanes: starts to fetch what `resume` will read.
__device__ void prefetch_saved_stack();
/// For the worker's lanes: goes on with the saved `fibers`. It may begin afresh.
__device__ void resume(lane_mask fibers);

// The scheduler supplies these.

/// False if the block is to leave at once.
__device__ bool check_in(u32 block, u32 launch);
__device__ void work();
__device__ void run_fiber();
/// Of the thread that is being suspended or resumed.
__device__ paged_buffer saved_stack();
/// For one lane. Traps if there is no room.
__device__ void reserve_saved_stack(u32 size);
[[noreturn]] __device__ void report_no_room_to_park(const char* what);

}  // namespace hipthreads::detail::context
