#pragma once

#include <hip/__support/error.h>

#include "backend.h"

namespace hipthreads::detail {

inline constexpr const char* no_code_advice =
    "if there is no code for this GPU, build the program and the archive for it (CMAKE_HIP_ARCHITECTURES or "
    "CMAKE_CUDA_ARCHITECTURES); before main, the code may not be loaded yet";

/// Unlike hipLaunchKernelGGL this has a result of its own, and leaves the user's hipGetLastError alone.
template <class Argument>
void launch(void (*kernel)(Argument), dim3 grid, dim3 block, hipStream_t stream, Argument argument,
            source_location where = source_location::current()) {
    void* arguments[] = {static_cast<void*>(&argument)};
    check(hipLaunchKernel(backend::launchable(kernel), grid, block, arguments, 0, stream), "hipLaunchKernel",
          no_code_advice, where);
}

}  // namespace hipthreads::detail
