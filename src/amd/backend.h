// What the host runtime needs from AMD's platform beyond HIP's portable calls.
#pragma once

#include <hip/__platform/platform.h>

namespace hipthreads::detail::backend {

template <class Argument> const void* launchable(void (*kernel)(Argument)) {
    return reinterpret_cast<const void*>(kernel);
}

/// HIP loads a program's code object whole.
inline void load_kernels(void (* /*scheduler*/)(u32)) {}

/// A number that changes if the device is reset, which frees `pinned`.
u64 context_of(const void* pinned) noexcept;

inline void relax() {}
inline bool is_seeded() { return false; }

void end_of_program(bool is_idle) noexcept;

}  // namespace hipthreads::detail::backend
