// What the host runtime needs from the CPU back end beyond HIP's portable calls.
#pragma once

#include <hip/__platform/platform.h>

#include <thread>

namespace hipthreads::detail::backend {

template <class Argument> auto launchable(void (*kernel)(Argument)) { return kernel; }

inline void load_kernels(void (* /*scheduler*/)(u32)) {}

/// A number that changes if the device is reset, which frees `pinned`.
inline u64 context_of(const void* pinned) noexcept { return cpu::allocation_number(pinned); }

/// Between two polls by the host, which shares its cores with the device.
inline void relax() { std::this_thread::yield(); }

/// Whether device code is interleaved by HIPTHREADS_CPU_SEED.
inline bool is_seeded() { return cpu::is_seeded; }

inline void end_of_program(bool /*is_idle*/) noexcept {}

}  // namespace hipthreads::detail::backend
