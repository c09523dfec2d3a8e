// The memory of thread storage, which grows when the device asks.
#pragma once

#include <hip/__host/guards.h>

#include <vector>

#include "../../protocol/kernels.h"

namespace hipthreads::detail {

/// From hipMalloc. Unlike a device_buffer's, its release gives it back to the device at once.
struct owned_device_memory {
    static hipError_t try_to_allocate(void** memory, std::size_t bytes) {
        return may_fit_on_device(bytes) ? hipMalloc(memory, bytes) : hipErrorOutOfMemory;
    }
    static void* allocate(std::size_t bytes) {
        void* memory = nullptr;
        check(try_to_allocate(&memory, bytes), "hipMalloc");
        return memory;
    }
    void operator()(void* memory) const noexcept { check_release(hipFree(memory), "hipFree"); }
};

class storage_supply {
public:
    /// For the current device. It allocates the first slabs.
    storage_supply(storage_order& order, const scheduler_shape& shape);

    bool has_order() const noexcept;
    /// For one host thread, on that device.
    void answer_order() noexcept;

private:
    hipError_t add(u32 slabs);

    storage_order& order_;
    const u32 most_;
    u32 granted_ = 0;
    std::vector<std::unique_ptr<void, owned_device_memory>> chunks_;
};

}  // namespace hipthreads::detail
