// The scheduler and a back end's context.cpp switch between threads through this interface.
//
// A worker's loop keeps nothing on its stack. A thread is called from that loop, so the stack of a parked
// thread holds all of it, and when the thread ends the loop goes on as whichever worker it is by then.
#pragma once

#include "paged_buffer.h"

namespace hipthreads::detail::context {

// Each back end supplies these. Those that say so may begin `work` afresh instead of returning.

/// Returns how many lanes run `work`, from lane 0 up.
__device__ u32 worker_lanes();
/// Returns whether a parked thread's __shared__ memory must be copied.
__device__ bool leaves_shared_memory_behind();
/// Returns the bytes of stack that the switch itself needs.
__device__ u32 stack_for_switch();
/// Returns the fibers of a wide thread that stand where they can be suspended without their help.
__device__ lane_mask blocked_fibers();

/// Each lane of a wave calls this, in a launch of its own. It sets `*can_switch` if threads can be suspended.
__device__ void prepare(u32* can_switch);
/// Each lane of a block calls this to make it a worker, which runs `check_in` in lane 0 and then `work`.
__device__ void enter(u32 launch);
/// The worker's lanes call this when `work` is over.
__device__ void leave();

/// The worker's lanes call this to run `run_fiber` in `width` lanes. It may begin `work` afresh.
__device__ void start(u32 width);
/// `fibers` call this under platform::call_to_suspend. It saves them, has the worker begin `work` afresh, and
/// returns when they are resumed.
__device__ void suspend(lane_mask fibers, bool has_seat);
/// As the last call under platform::call_to_suspend, this lets the caller of that go on, on the same worker.
__device__ void go_on();
/// The worker's lanes call this to start fetching what `resume` will read.
__device__ void prefetch_saved_stack();
/// The worker's lanes call this to go on with the saved `fibers`. It may begin `work` afresh.
__device__ void resume(lane_mask fibers);

// The scheduler supplies these.

/// Returns false if the block is to leave at once.
__device__ bool check_in(u32 block, u32 launch);
__device__ void work();
__device__ void run_fiber();
/// Returns the buffer for the stack of the thread that is being suspended or resumed.
__device__ paged_buffer saved_stack();
/// One lane calls this. It traps if there is no room.
__device__ void reserve_saved_stack(u32 size);
[[noreturn]] __device__ void report_no_room_to_park(const char* what);

}  // namespace hipthreads::detail::context
