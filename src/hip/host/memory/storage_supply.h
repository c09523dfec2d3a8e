// The host supplies the memory of thread storage, and adds to it when the device asks.
#pragma once

#include <hip/__host/guards.h>

#include <atomic>
#include <vector>

#include "../../protocol/kernels.h"

namespace hipthreads::detail {

/// This memory is from hipMalloc. Unlike a device_buffer's, its release gives it back to the device at once.
struct owned_device_memory {
    static hipError_t try_to_allocate(void** memory, std::size_t bytes) {
        // If CUDA finds no room, it too waits for the running kernels before it gives up.
        return has_room_on_device(bytes) ? hipMalloc(memory, bytes) : hipErrorOutOfMemory;
    }
    static void* allocate(std::size_t bytes) {
        void* memory = nullptr;
        check_call(try_to_allocate(&memory, bytes), "hipMalloc");
        return memory;
    }
    void operator()(void* memory) const noexcept { check_release(hipFree(memory), "hipFree"); }
};

class storage_supply {
public:
    /// Allocates the first slabs on the current device, and writes the segments' addresses to `segments`.
    storage_supply(u64* segments, const scheduler_shape& shape);

    storage_grant grant() const noexcept;

    // Only one host thread calls these, with that device current.

    void grow_to(u32 wanted) noexcept;
    /// A new worker needs slabs before it can do anything. It could not get them later if the user has called
    /// cudaFree by then, so they are added before its launch.
    void provide_for(u32 workers) noexcept;

private:
    hipError_t add(u32 slabs);

    u64* const segments_;
    const u32 most_;
    u32 provided_workers_;
    std::atomic<u32> granted_{0};
    std::atomic<u32> answered_{0};
    std::vector<std::unique_ptr<void, owned_device_memory>> chunks_;
};

}  // namespace hipthreads::detail
