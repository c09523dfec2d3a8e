// HIP's kernel language on the CPU.
#pragma once

#include <hip/cpu_device.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <type_traits>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): HIP's names
#define __host__
#define __device__
#define __global__
#define __constant__
#define __managed__
#define __shared__ static thread_local
#define __forceinline__ inline __attribute__((always_inline))
#define __noinline__
#define __launch_bounds__(...)

#define threadIdx (::hipthreads::cpu::position->thread)
#define blockIdx (::hipthreads::cpu::position->block)
#define blockDim (::hipthreads::cpu::block_size())
#define gridDim (::hipthreads::cpu::position->grid_size)

/// Not a macro, because hipDeviceProp_t has a member of this name.
inline constexpr struct {
    operator int() const { return static_cast<int>(hipthreads::cpu::wave_size()); }
} warpSize;

inline void __syncthreads(const char* file = __builtin_FILE(), const char* function = __builtin_FUNCTION(),
                          unsigned line = __builtin_LINE()) {
    hipthreads::cpu::expect_whole_block(
        "__syncthreads in a thread of fewer than 32 fibers can hang on NVIDIA; use hip::fibers::sync()", file,
        function, line);
    hipthreads::cpu::sync_block();
}

namespace hipthreads::cpu {

inline dim3 block_size(const char* file = __builtin_FILE(), const char* function = __builtin_FUNCTION(),
                       unsigned line = __builtin_LINE()) {
    expect_whole_block(
        "blockDim in a thread of fewer than 32 fibers is 32 on NVIDIA; use hip::this_thread::get_width()",
        file, function, line);
    return thread_here.width != 0 ? dim3(thread_here.width) : position->block_size;
}

extern unsigned fence_word;

/// A read-modify-write of one word orders like a fence, and unlike a fence ThreadSanitizer can see it.
inline void fence() {
    interleave();
    __atomic_fetch_add(&fence_word, 0, __ATOMIC_SEQ_CST);
}

template <class T> using operand = std::common_type_t<T>;

/// Relaxed, as HIP's atomics are.
template <class T, class Change> T change_atomically(T* address, Change change) {
    interleave();
    T old;
    __atomic_load(address, &old, __ATOMIC_RELAXED);
    for (T desired = change(old);
         !__atomic_compare_exchange(address, &old, &desired, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED);) {
        desired = change(old);
    }
    return old;
}

}  // namespace hipthreads::cpu

inline void __threadfence() { hipthreads::cpu::fence(); }
inline void __threadfence_block() { hipthreads::cpu::fence(); }
inline void __threadfence_system() { hipthreads::cpu::fence(); }

#define HIPTHREADS_CPU_ATOMIC(name, result)                                                                 \
    template <class T> T name(T* address, hipthreads::cpu::operand<T> value) {                              \
        return hipthreads::cpu::change_atomically(address,                                                  \
                                                  [value]([[maybe_unused]] T old) -> T { return result; }); \
    }                                                                                                       \
    template <class T> T name##_system(T* address, hipthreads::cpu::operand<T> value) {                     \
        return name(address, value);                                                                        \
    }

HIPTHREADS_CPU_ATOMIC(atomicAdd, old + value)
HIPTHREADS_CPU_ATOMIC(atomicSub, old - value)
HIPTHREADS_CPU_ATOMIC(atomicExch, value)
HIPTHREADS_CPU_ATOMIC(atomicMin, std::min(old, value))
HIPTHREADS_CPU_ATOMIC(atomicMax, std::max(old, value))
HIPTHREADS_CPU_ATOMIC(atomicAnd, (old & value))
HIPTHREADS_CPU_ATOMIC(atomicOr, old | value)
HIPTHREADS_CPU_ATOMIC(atomicXor, old ^ value)
HIPTHREADS_CPU_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
HIPTHREADS_CPU_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)
#undef HIPTHREADS_CPU_ATOMIC

template <class T>
T atomicCAS(T* address, hipthreads::cpu::operand<T> expected, hipthreads::cpu::operand<T> value) {
    return hipthreads::cpu::change_atomically(address, [=](T old) { return old == expected ? value : old; });
}

inline unsigned __popc(unsigned bits) { return static_cast<unsigned>(__builtin_popcount(bits)); }
inline unsigned __popcll(unsigned long long bits) {
    return static_cast<unsigned>(__builtin_popcountll(bits));
}
inline unsigned __ffs(int bits) { return static_cast<unsigned>(__builtin_ffs(bits)); }
inline unsigned __ffsll(long long bits) { return static_cast<unsigned>(__builtin_ffsll(bits)); }
inline int __clz(int bits) { return bits == 0 ? 32 : __builtin_clz(static_cast<unsigned>(bits)); }
inline int __clzll(long long bits) {
    return bits == 0 ? 64 : __builtin_clzll(static_cast<unsigned long long>(bits));
}

/// At 100 MHz, as on most AMD cards.
inline long long wall_clock64() { return static_cast<long long>(hipthreads::cpu::nanoseconds() / 10); }
inline long long clock64() { return static_cast<long long>(hipthreads::cpu::nanoseconds()); }

using std::max;
using std::min;
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
