// The part of the platform layer that is the same on AMD and NVIDIA.
#pragma once

#include <hip/__platform/types.h>
#include <hip/hip_runtime.h>

#if defined(__CLANG_RDC__) || defined(__CUDACC_RDC__)
#define HIPTHREADS_SHARES_GLOBALS 1
#else
#define HIPTHREADS_SHARES_GLOBALS 0
#endif

#if defined(__HIP_DEVICE_COMPILE__) || defined(__CUDA_ARCH__)
#define HIPTHREADS_BY_SIDE(on_device, on_host) {HIPTHREADS_UNWRAP on_device}
#define HIPTHREADS_PER_MODULE
#else
#define HIPTHREADS_BY_SIDE(on_device, on_host) {HIPTHREADS_UNWRAP on_host}
#define HIPTHREADS_PER_MODULE __attribute__((visibility("hidden")))
#endif

namespace hipthreads::detail::platform {

/// This is no static_assert, since the host pass also instantiates the templates that only device code calls,
/// and would reject those. This fails only where host code is generated. Clang would overlook a call that
/// might throw.
__attribute__((error(
    "hipthreads: a thread or loop of the host's takes a trivially copyable __device__ lambda or function "
    "object, and its arguments and result must be trivially copyable too" HIPTHREADS_CURE_FOR_CALLABLE))) void
reject_callable() noexcept;

#if HIPTHREADS_SHARES_GLOBALS
template <class State> HIPTHREADS_PER_MODULE __device__ State state_of_device;
#else
template <class State> static __device__ State state_of_device;
#endif

template <class State> __device__ State& device_state() { return state_of_device<State>; }

/// The device cannot read the environment, so this holds until the scheduler is first set up.
__device__ inline stall_rule first_stall_rule() { return {10'000'000'000, 0}; }

__device__ constexpr bool is_known_device_memory(const void* /*address*/) { return false; }
__device__ inline bool may_be_host_memory(const void* /*address*/) { return true; }

inline constexpr bool has_dynamic_shared_memory = true;

template <class... Parameters> const void* launchable(void (*kernel)(Parameters...)) {
    return reinterpret_cast<const void*>(kernel);
}

template <class... Parameters> hipError_t get_shared_size(std::size_t* bytes, void (*kernel)(Parameters...)) {
    hipFuncAttributes attributes{};
    const hipError_t code = hipFuncGetAttributes(&attributes, platform::launchable(kernel));
    *bytes = attributes.sharedSizeBytes;
    return code;
}

/// An algorithm's kernel has blocks as wide as a wave, and an odd size of __shared__ memory that no other
/// kernel has a reason to ask for. That marks it, and costs it no instruction.
inline constexpr u32 loop_mark = 61;
inline constexpr u32 loop_mark_period = 128;

__device__ inline void* dynamic_shared() {
    extern __shared__ __attribute__((aligned(16))) unsigned char hipthreads_dynamic_shared[];
    return hipthreads_dynamic_shared;
}

}  // namespace hipthreads::detail::platform
