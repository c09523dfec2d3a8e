// What the host runtime needs from CUDA beyond HIP's portable calls.
#pragma once

#include <hip/__platform/platform.h>

namespace hipthreads::detail::backend {

template <class Argument> const void* launchable(void (*kernel)(Argument)) {
    return reinterpret_cast<const void*>(kernel);
}

/// Loads all kernels that are linked with the scheduler's. CUDA loads one on its first launch, and waits for
/// the running kernels to do so: a thread that waited for a user's kernel would wait for ever.
void load_kernels(void (*scheduler)(u32));

/// A number that changes if the device is reset, which frees `pinned`.
u64 context_of(const void* pinned) noexcept;

inline void relax() {}
inline bool is_seeded() { return false; }
inline void end_of_program(bool /*is_idle*/) noexcept {}

}  // namespace hipthreads::detail::backend
