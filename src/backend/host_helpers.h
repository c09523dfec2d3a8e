// This header has what the host's sides of the GPU back ends have in common.
#pragma once

#include <hip/__host/guards.h>
#include <sys/uio.h>
#include <unistd.h>

#include "host_interface.h"

namespace hipthreads::detail::backend {

inline private_stream make_stream_of_priority(bool is_greatest) {
    int least = 0;
    int greatest = 0;
    HIPTHREADS_CHECK(hipDeviceGetStreamPriorityRange(&least, &greatest));
    hipStream_t stream = nullptr;
    HIPTHREADS_CHECK(
        hipStreamCreateWithPriority(&stream, hipStreamNonBlocking, is_greatest ? greatest : least));
    return {stream, stream_destroyer()};
}

/// For an address that HIP does not know: whether it is the host's ordinary memory, and the device can reach
/// that, as on an MI300A with XNACK or on Grace. The kernel refuses to read the device's own mappings.
inline bool is_reachable_pageable_memory(const void* address) noexcept {
    int device = 0;
    int can_reach = 0;
    if (hipGetDevice(&device) != hipSuccess ||
        hipDeviceGetAttribute(&can_reach, hipDeviceAttributePageableMemoryAccess, device) != hipSuccess ||
        can_reach == 0) {
        return false;
    }
    char byte = 0;
    const iovec to{&byte, 1};
    const iovec from{const_cast<void*>(address), 1};
    return process_vm_readv(getpid(), &to, 1, &from, 1, 0) == 1;
}

}  // namespace hipthreads::detail::backend
