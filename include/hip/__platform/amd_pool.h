// On AMD, device_buffer, hip::malloc and the algorithms get their memory here.
//
// When ROCm 7's default pool grows, it maps the new memory on the default stream and waits for that, and so
// for a kernel there that may be waiting for the caller. A pool that can be shared between processes takes
// plain allocations instead, which wait for nothing.
#pragma once

#include <hip/__platform/gpu.h>

#include <map>
#include <mutex>
#include <vector>

namespace hipthreads::detail::platform {

/// One that differs for each allocation. The result is hipErrorInvalidValue if there is none at that address.
inline hipError_t get_allocation_number(const void* allocation, u64* number) noexcept {
    *number = 0;
    const hipError_t code =
        hipPointerGetAttribute(number, HIP_POINTER_ATTRIBUTE_BUFFER_ID, const_cast<void*>(allocation));
    if (code != hipSuccess) static_cast<void>(hipGetLastError());
    return code;
}

/// Returns the current device's pool, or null if it cannot be made, as during a stream capture.
HIPTHREADS_PER_MODULE inline hipMemPool_t own_pool() {
    struct made_pool {
        hipMemPool_t pool;
        void* witness;  ///< A reset frees it with the pool.
        u64 number;
    };
    struct all_pools {
        std::mutex mutex;
        std::map<int, made_pool> by_device;
    };
    // It is never destroyed, since static destructors may allocate.
    static auto* const all = new all_pools;

    hipMemPoolProps properties{};
    properties.allocType = hipMemAllocationTypePinned;
    properties.handleTypes = hipMemHandleTypePosixFileDescriptor;
    properties.location.type = hipMemLocationTypeDevice;
    if (hipGetDevice(&properties.location.id) != hipSuccess) return nullptr;
    const std::lock_guard<std::mutex> lock(all->mutex);
    made_pool& own = all->by_device[properties.location.id];
    u64 number = 0;
    if (own.pool != nullptr && get_allocation_number(own.witness, &number) == hipSuccess &&
        number == own.number)
        return own.pool;
    if (hipMemPoolCreate(&own.pool, &properties) != hipSuccess || hipMalloc(&own.witness, 1) != hipSuccess ||
        get_allocation_number(own.witness, &own.number) != hipSuccess) {
        static_cast<void>(hipGetLastError());
        own = {};
    }
    return own.pool;
}

/// While any blocking stream is captured, HIP refuses hipFreeAsync on all other streams. Such a free is kept
/// here, and made with the first allocation or free after the capture.
class HIPTHREADS_PER_MODULE postponed_frees {
public:
    /// It is never destroyed, since static destructors may free.
    static postponed_frees& get() {
        static auto* const all = new postponed_frees;
        return *all;
    }

    hipError_t add(void* memory, hipStream_t stream) {
        entry made{memory, 0, 0, nullptr};
        hipError_t code = get_allocation_number(memory, &made.number);
        if (code == hipSuccess) code = hipGetDevice(&made.device);
        if (code == hipSuccess) code = hipEventCreateWithFlags(&made.last_use, hipEventDisableTiming);
        if (code == hipSuccess) code = hipEventRecord(made.last_use, stream);
        const std::lock_guard<std::mutex> lock(mutex_);
        if (code == hipSuccess) entries_.push_back(made);
        return code;
    }

    void catch_up() {
        const std::lock_guard<std::mutex> lock(mutex_);
        int device = 0;
        hipStream_t stream = nullptr;
        if (entries_.empty() || hipGetDevice(&device) != hipSuccess ||
            hipStreamCreateWithFlags(&stream, hipStreamNonBlocking) != hipSuccess) {
            return;
        }
        for (auto next = entries_.begin(); next != entries_.end();)
            next = next->device == device && try_to_free(*next, stream) ? entries_.erase(next) : next + 1;
        static_cast<void>(hipStreamDestroy(stream));
    }

private:
    struct entry {
        void* memory;
        u64 number;  ///< It tells whether a reset has freed the memory, and with it the event.
        int device;
        hipEvent_t last_use;
    };

    static bool try_to_free(const entry& old, hipStream_t stream) {
        u64 number = 0;
        if (get_allocation_number(old.memory, &number) != hipSuccess || number != old.number) return true;
        const bool is_freed = hipStreamWaitEvent(stream, old.last_use, 0) == hipSuccess &&
                              hipFreeAsync(old.memory, stream) == hipSuccess;
        static_cast<void>(is_freed ? hipEventDestroy(old.last_use) : hipGetLastError());
        return is_freed;
    }

    std::mutex mutex_;
    std::vector<entry> entries_;
};

inline hipError_t free_to_pool(void* memory, hipStream_t stream) {
    const hipError_t code = hipFreeAsync(memory, stream);
    if (code == hipSuccess) postponed_frees::get().catch_up();
    if (code != hipErrorStreamCaptureUnsupported) return code;
    static_cast<void>(hipGetLastError());
    return postponed_frees::get().add(memory, stream);
}

inline hipError_t allocate_from_pool(void** memory, std::size_t bytes, hipStream_t stream) {
    postponed_frees::get().catch_up();
    hipMemPool_t pool = own_pool();
    return pool != nullptr ? hipMallocFromPoolAsync(memory, bytes, pool, stream)
                           : hipMallocAsync(memory, bytes, stream);
}

inline hipError_t allocate_workspace(void** memory, std::size_t bytes, hipStream_t stream, u64 kept_bytes) {
    if (hipMemPool_t pool = own_pool())
        static_cast<void>(hipMemPoolSetAttribute(pool, hipMemPoolAttrReleaseThreshold, &kept_bytes));
    return allocate_from_pool(memory, bytes, stream);
}

inline void trim_pool() {
    if (hipMemPool_t pool = own_pool()) static_cast<void>(hipMemPoolTrimTo(pool, 0));
}

inline bool failed_allocation_waits() { return true; }

}  // namespace hipthreads::detail::platform
