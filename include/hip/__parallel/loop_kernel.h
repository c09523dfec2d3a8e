// A host's loop whose function needs nothing of a worker runs as a plain kernel. The workers have a quarter
// of the lanes, which is too few to keep the memory busy.
#pragma once

#include <hip/__thread/spawn.h>

namespace hipthreads::detail {

namespace host {

using loop_launcher = hipError_t (*)(void* loop, dim3 grid, dim3 block);

/// Returns when the loop has run, or at once with false if it needs workers.
bool try_to_run_loop(const void* kernel, loop_launcher launch, void* loop, u64 count, source_location where);

}  // namespace host

template <class Start, class Fn> struct whole_loop {
    u64 count;
    Start first;
    // Last and aligned, as in bound_call.
    alignas(larger(alignof(Fn), alignof(void*))) Fn fn;
};

/// A block's waves lie along y, so that threadIdx.x is what it is on a worker.
template <class Step, class Start, class Fn>
HIPTHREADS_PER_MODULE __global__ void run_whole_loop(whole_loop<Start, Fn> loop) {
    const u32 lanes = blockDim.x * blockDim.y;
    const u64 all_lanes = u64{gridDim.x} * lanes;
    HIPTHREADS_ROLLED
    for (u64 offset = u64{blockIdx.x} * lanes + threadIdx.y * blockDim.x + threadIdx.x; offset < loop.count;
         offset += all_lanes) {
        Step::take(loop.first, offset, static_cast<const Fn&>(loop.fn));
    }
}

template <class Step, class Start, class Fn> struct HIPTHREADS_PER_MODULE loop_kernel {
    using loop = whole_loop<Start, Fn>;

    static hipError_t launch(void* argument, dim3 grid, dim3 block) {
        return hipLaunchKernel(platform::launchable(kernel), grid, block, &argument, 0, nullptr);
    }

    static bool try_to_run(loop whole, source_location where) {
        return host::try_to_run_loop(reinterpret_cast<const void*>(kernel), launch, &whole, whole.count,
                                     where);
    }

    static inline void (*const kernel)(loop) = run_whole_loop<Step, Start, Fn>;
    // Naming the variable instantiates it, and with it the kernel.
    using registration = std::integral_constant<void (*const*)(loop), &kernel>;
};

/// For the host: calls `Step::take(first, offset, fn)` for each offset under `count`, or returns false.
HIPTHREADS_EITHER_SIDE
template <class Step, class Start, class Fn>
HIPTHREADS_PER_MODULE __host__ __device__ bool try_to_loop_in_kernel([[maybe_unused]] const Start& first,
                                                                     [[maybe_unused]] u64 count,
                                                                     [[maybe_unused]] const Fn& fn,
                                                                     [[maybe_unused]] source_location where) {
    constexpr std::size_t largest_argument = 1024;
    if constexpr (platform::can_inspect_kernels &&
                  thread_maker<plain_role, true, Fn, Start>::can_leave_host &&
                  std::is_copy_constructible_v<Fn> && sizeof(Start) + sizeof(Fn) <= largest_argument) {
        using kernel = loop_kernel<Step, Start, Fn>;
        static_cast<void>(sizeof(typename kernel::registration));
        HIPTHREADS_BY_SIDE((return false;), (return kernel::try_to_run({count, first, fn}, where);))
    } else {
        return false;
    }
}

}  // namespace hipthreads::detail
