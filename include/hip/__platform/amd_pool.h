// Where device_buffer and hip::malloc get their memory on AMD.
//
// When ROCm 7's default pool grows, it maps the new memory on the default stream and waits for that, and so
// for a kernel there that may be waiting for the caller. A pool that can be shared between processes takes
// plain allocations instead, which wait for nothing.
#pragma once

#include <hip/__platform/gpu.h>

#include <map>
#include <mutex>

namespace hipthreads::detail::platform {

/// One that differs for each allocation. The result is hipErrorInvalidValue if there is none at that address.
inline hipError_t get_allocation_number(const void* allocation, u64* number) noexcept {
    *number = 0;
    const hipError_t code =
        hipPointerGetAttribute(number, HIP_POINTER_ATTRIBUTE_BUFFER_ID, const_cast<void*>(allocation));
    if (code != hipSuccess) static_cast<void>(hipGetLastError());
    return code;
}

/// That of the current device. Null if it cannot be made, as during a stream capture.
HIPTHREADS_PER_MODULE inline hipMemPool_t own_pool() {
    struct made_pool {
        hipMemPool_t pool;
        void* landmark;  ///< A reset frees it with the pool.
        u64 number;
    };
    struct all_pools {
        std::mutex mutex;
        std::map<int, made_pool> by_device;
    };
    static auto* const all = new all_pools;  // Never destroyed: static destructors may allocate.

    hipMemPoolProps properties{};
    properties.allocType = hipMemAllocationTypePinned;
    properties.handleTypes = hipMemHandleTypePosixFileDescriptor;
    properties.location.type = hipMemLocationTypeDevice;
    if (hipGetDevice(&properties.location.id) != hipSuccess) return nullptr;
    const std::lock_guard<std::mutex> lock(all->mutex);
    made_pool& own = all->by_device[properties.location.id];
    u64 number = 0;
    if (own.pool != nullptr && get_allocation_number(own.landmark, &number) == hipSuccess &&
        number == own.number)
        return own.pool;
    if (hipMemPoolCreate(&own.pool, &properties) != hipSuccess || hipMalloc(&own.landmark, 1) != hipSuccess ||
        get_allocation_number(own.landmark, &own.number) != hipSuccess) {
        static_cast<void>(hipGetLastError());
        own = {};
    }
    return own.pool;
}

inline hipError_t allocate_from_pool(void** memory, std::size_t bytes, hipStream_t stream) {
    hipMemPool_t pool = own_pool();
    return pool != nullptr ? hipMallocFromPoolAsync(memory, bytes, pool, stream)
                           : hipMallocAsync(memory, bytes, stream);
}

inline void trim_pool() {
    if (hipMemPool_t pool = own_pool()) static_cast<void>(hipMemPoolTrimTo(pool, 0));
}

inline bool failed_allocation_waits() { return true; }

}  // namespace hipthreads::detail::platform
