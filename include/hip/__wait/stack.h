// These functions check that a thread has stack left, and has not overrun it.
#pragma once

#include <hip/__report/reporter.h>
#include <hip/__wait/worker.h>

namespace hipthreads::detail {

/// Stacks grow up on AMD, and down elsewhere.
__device__ inline u32 stack_depth() {
    const int moved = static_cast<int>(platform::stack_address() - this_worker().stack_base);
    return static_cast<u32>(larger(moved, -moved));
}

__device__ inline bool has_stack_for_library() { return stack_depth() <= this_worker().depth_for_library; }
__device__ inline bool has_stack_for_thread() { return stack_depth() <= this_worker().depth_for_thread; }

/// This function is out of line, so that all of the caller's frame counts.
__device__ HIPTHREADS_OUTLINED inline bool has_stack_beyond_caller() {
    platform::reconverge();
    return has_stack_for_library();
}

__device__ inline bool expect_stack(source_location where) {
    return !is_in_thread() ||
           expect(has_stack_for_library(), misuse::out_of_resources,
                  "this thread's stack is used up; raise HIPTHREADS_STACK_SIZE, or recurse less deeply",
                  where);
}

/// Checks the first `Size` bytes of the stack's guard. After an overrun, another wave's stack may be damaged,
/// so this traps in test mode too.
template <u32 Size = platform::stack_guard_size>
__device__ __forceinline__ void check_stack_guard([[maybe_unused]] const source_location& where) {
    if constexpr (platform::stack_guard_size != 0) {
        if (platform::is_stack_guard_intact(Size)) return;
        report_fatal(misuse::out_of_resources,
                     "this thread has overrun its stack; raise HIPTHREADS_STACK_SIZE, or recurse less deeply "
                     "and keep large arrays in global memory",
                     where);
    }
}

}  // namespace hipthreads::detail
