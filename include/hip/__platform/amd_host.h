// The host's part of the platform layer on AMD, but for its memory pool.
#pragma once

#include <hip/__platform/constant_of_both_sides.h>
#include <hip/__platform/gpu.h>

namespace hipthreads::detail::platform {

HIPTHREADS_PER_MODULE inline bool is_rocm_7_or_later() noexcept {
    static const bool is_so = [] {
        int version = 0;
        return hipRuntimeGetVersion(&version) == hipSuccess && version >= 70'000'000;
    }();
    return is_so;
}

inline constexpr bool reads_stack_limit_at_launch = true;

/// hipExtLimitScratchCurrent, which the headers before ROCm 7 lack.
inline hipLimit_t scratch_limit() noexcept { return __builtin_bit_cast(hipLimit_t, 0x1002); }

/// It is 0 on the cards where a large stack is given for each launch anyway.
inline std::size_t most_kept_scratch() noexcept {
    std::size_t bytes = 0;
    return is_rocm_7_or_later() && hipDeviceGetLimit(&bytes, scratch_limit()) == hipSuccess ? bytes : 0;
}

inline hipError_t set_most_kept_scratch(std::size_t bytes) noexcept {
    return hipDeviceSetLimit(scratch_limit(), bytes);
}

inline constexpr hipDeviceAttribute_t most_shared_memory = hipDeviceAttributeMaxSharedMemoryPerBlock;
inline hipError_t allow_dynamic_shared(const void* /*kernel*/, u32 /*bytes*/) { return hipSuccess; }

template <class Kernel>
hipError_t launch(Kernel kernel, dim3 grid, dim3 block, void** arguments, std::size_t shared_size,
                  hipStream_t stream, bool /*leaves_room*/) {
    return ::hipLaunchKernel(platform::launchable(kernel), grid, block, arguments, shared_size, stream);
}

/// The device sees only the sum of a block's variables and its dynamic memory.
inline std::size_t shared_size_to_mark_loop(std::size_t of_variables) {
    return (loop_mark + loop_mark_period - of_variables % loop_mark_period) % loop_mark_period;
}

template <class Constant> using device_constant = constant_of_both_sides<Constant>;

}  // namespace hipthreads::detail::platform
