// hipThreads' memory functions. They are templates so that C's win where both are visible.
//
// Users get these names from <hip/thread>.
#pragma once

#include <hip/__host/guards.h>

#include <cstring>

namespace hipthreads {

/// Allocates device memory without waiting for running threads.
///
/// Only the host may call it. It returns null if `size` is 0, and throws hip::error if there is no room.
template <class = void> void* malloc(std::size_t size) {
    return size == 0 ? nullptr : detail::device_memory::allocate(size);
}

/// Frees memory from hip::malloc(), after the work that is on the default stream.
///
/// Only the host may call it. It does not wait for running threads, so first join those that use the memory.
/// It prints a failure on stderr.
template <class = void> void free(void* memory) noexcept {
    if (memory != nullptr) detail::device_memory()(memory);
}

/// Copies bytes as `std::memcpy` does, and not as `hipMemcpy` does. The host, threads and kernels may call
/// it, from any set of lanes.
template <class = void> __host__ __device__ void* memcpy(void* to, const void* from, std::size_t size) {
    return ::memcpy(to, from, size);
}

}  // namespace hipthreads
