#pragma once

#include <hip/__platform/types.h>
#include <hip/hip_runtime.h>

namespace hipthreads::detail::platform {

/// This serves as `device_constant` where the host's compilation finds the same value.
template <class Constant> struct constant_of_both_sides {
    using registration = void*;

    static hipError_t get(u32* value) {
        *value = static_cast<u32>(Constant::value);
        return hipSuccess;
    }
};

}  // namespace hipthreads::detail::platform
