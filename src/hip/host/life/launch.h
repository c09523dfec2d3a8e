#pragma once

#include <hip/__host/error.h>

#include "../../../backend/host_interface.h"

namespace hipthreads::detail {

/// Unlike hipLaunchKernelGGL this has a result of its own, and leaves the user's hipGetLastError alone.
template <class Argument>
hipError_t try_to_launch(void (*kernel)(Argument), dim3 grid, dim3 block, std::size_t shared_size,
                         hipStream_t stream, Argument argument) {
    void* arguments[] = {static_cast<void*>(&argument)};
    return hipLaunchKernel(platform::launchable(kernel), grid, block, arguments, shared_size, stream);
}

template <class Argument>
void launch(void (*kernel)(Argument), dim3 grid, dim3 block, std::size_t shared_size, hipStream_t stream,
            Argument argument, source_location where = source_location::current()) {
    check_call(try_to_launch(kernel, grid, block, shared_size, stream, argument), "hipLaunchKernel",
               no_code_advice, where);
}

}  // namespace hipthreads::detail
