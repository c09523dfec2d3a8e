// Users get these names from <hip/parallel>.
#pragma once

#include <hip/__report/reporter.h>

namespace hipthreads {

/// Returns the block's dynamic `__shared__` memory, which is aligned to 16 bytes and may hold anything at
/// first.
///
/// Any kernel may call it, from any set of lanes. A thread has no such memory, and its use there is
/// misuse::not_a_block.
template <class T>
__device__ T* dynamic_shared(detail::source_location where = detail::source_location::current()) {
    static_assert(alignof(T) <= 16, "dynamic __shared__ memory is aligned to 16 bytes");
    // A GPU's worker finds the write instead, so a kernel does not pay for the reporter.
    if (!detail::platform::has_dynamic_shared_memory && detail::is_in_thread()) {
        detail::report_fatal(
            misuse::not_a_block,
            "a thread has no dynamic __shared__ memory; use a __shared__ array of a fixed size", where);
    }
    return static_cast<T*>(detail::platform::dynamic_shared());
}

}  // namespace hipthreads
