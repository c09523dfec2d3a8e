// This header has what the kernels of all algorithms have in common.
#pragma once

#include <hip/__base/atomic.h>

#include <cstring>

namespace hipthreads::detail {

inline constexpr u32 largest_block = 256;

/// A function pointer of the host's means nothing on the device.
template <class Fn>
inline constexpr bool is_kernel_function = std::is_class_v<Fn> && platform::can_leave_host<Fn>;

/// Returns true if the launch only asks about the kernel's stack.
__device__ inline bool answers_probe(u32* probe) {
    if (!platform::overruns_stack_in_silence || probe == nullptr) return false;
    store<order::relaxed, scope::system>(*probe, platform::has_dynamic_stack() ? 1 : 0);
    return true;
}

struct piece {
    char* to;
    u32 size;
    char bytes[2048];
};

template <int = 0> HIPTHREADS_PER_MODULE __global__ void put_piece(const piece given) {
    for (u32 index = threadIdx.x; index < given.size; index += blockDim.x)
        given.to[index] = given.bytes[index];
}

/// The user's function as a kernel's argument. A large one lies in the workspace.
///
/// nvcc makes a `__host__ __device__` lambda a pointer longer on the host, so only the host may find one
/// large. That is why the function comes last, and why the host gives the start of a large one here too.
template <class Fn> struct carried {
    static constexpr std::size_t largest = 1024;
    static constexpr bool is_large = sizeof(Fn) > largest;

    struct alignas(Fn) start {
        char bytes[largest];
    };

    static carried of(const Fn& fn) {
        if constexpr (is_large) {
            carried made{};
            std::memcpy(made.held.bytes, detail::address_of(fn), largest);
            return made;
        } else {
            return {nullptr, fn};
        }
    }

    template <class Carver> void take_room(Carver& parts) {
        if constexpr (is_large) in_workspace = parts.template take<Fn>();
    }

    __device__ const Fn& get() const {
        if constexpr (is_large) {
            return *in_workspace;
        } else {
            return held;
        }
    }

    Fn* in_workspace;
    std::conditional_t<is_large, start, Fn> held;
};

}  // namespace hipthreads::detail
