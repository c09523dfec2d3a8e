// The host's part of the platform layer on NVIDIA.
#pragma once

#include <hip/__platform/gpu.h>

#include <map>
#include <mutex>

namespace hipthreads::detail::platform {

inline hipError_t allocate_from_pool(void** memory, std::size_t bytes, hipStream_t stream) {
    return hipMallocAsync(memory, bytes, stream);
}
inline hipError_t free_to_pool(void* memory, hipStream_t stream) { return hipFreeAsync(memory, stream); }
inline void trim_pool() {}
inline bool failed_allocation_waits() { return false; }

/// From a pool of our own, since what the default pool keeps is the user's setting. A reset spares the pool.
HIPTHREADS_PER_MODULE inline hipError_t allocate_workspace(void** memory, std::size_t bytes,
                                                           hipStream_t stream, u64 kept_bytes) {
    struct all_pools {
        std::mutex mutex;
        std::map<int, cudaMemPool_t> by_device;
    };
    // It is never destroyed, since static destructors may run loops.
    static auto* const all = new all_pools;

    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    hipError_t code = hipGetDevice(&properties.location.id);
    std::unique_lock<std::mutex> lock(all->mutex);
    cudaMemPool_t& pool = all->by_device[properties.location.id];
    if (code == hipSuccess && pool == nullptr) {
        code = cudaMemPoolCreate(&pool, &properties);
        if (code == hipSuccess)
            code = cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes);
    }
    lock.unlock();
    return code == hipSuccess ? cudaMallocFromPoolAsync(memory, bytes, pool, stream) : code;
}

inline constexpr bool reads_stack_limit_at_launch = false;
inline std::size_t most_kept_scratch() noexcept { return 0; }
inline hipError_t set_most_kept_scratch(std::size_t /*bytes*/) noexcept { return hipErrorNotSupported; }

inline constexpr hipDeviceAttribute_t most_shared_memory = cudaDevAttrMaxSharedMemoryPerBlockOptin;
inline hipError_t allow_dynamic_shared(const void* kernel, u32 bytes) {
    return cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, static_cast<int>(bytes));
}

/// A resident block fixes its multiprocessor's split between L1 and shared memory. CUDA would choose just
/// enough of the latter for this kernel, and another that needs more could not start beside it.
template <class Kernel>
hipError_t launch(Kernel kernel, dim3 grid, dim3 block, void** arguments, std::size_t shared_size,
                  hipStream_t stream, bool leaves_room) {
    cudaLaunchAttribute split{};
    split.id = cudaLaunchAttributePreferredSharedMemoryCarveout;
    split.val.sharedMemCarveout = cudaSharedmemCarveoutMaxShared;
    const cudaLaunchConfig_t shape{grid, block, shared_size, stream, &split, leaves_room ? 1U : 0U};
    return cudaLaunchKernelExC(&shape, platform::launchable(kernel), arguments);
}

inline std::size_t shared_size_to_mark_loop(std::size_t /*of_variables*/) { return loop_mark; }

}  // namespace hipthreads::detail::platform

namespace hipthreads_kernels {

/// It is never launched. Its bound carries a number from the device's compilation to the host.
template <class Constant>
HIPTHREADS_PER_MODULE __global__ void __launch_bounds__(32 * (static_cast<detail::u32>(Constant::value) + 1))
    carry_constant() {}

}  // namespace hipthreads_kernels

namespace hipthreads::detail::platform {

template <class Constant> struct HIPTHREADS_PER_MODULE device_constant {
    static hipError_t get(u32* value) {
        cudaFuncAttributes attributes{};
        const hipError_t code = cudaFuncGetAttributes(&attributes, platform::launchable(carrier));
        *value = static_cast<u32>(attributes.maxThreadsPerBlock) / 32 - 1;
        return code;
    }

    static inline void (*const carrier)() = hipthreads_kernels::carry_constant<Constant>;
    /// Naming this makes the device's compilation emit the kernel.
    using registration = std::integral_constant<void (*const*)(), &carrier>;
};

}  // namespace hipthreads::detail::platform
