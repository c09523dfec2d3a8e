// HIP's kernel language on the CPU.
#pragma once

#include <hip/cpu_device.h>
#include <hip/cpu_hip_atomics.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <type_traits>

// These two write [[__gnu__::__noinline__]] in libstdc++, which the macro below would break, so they come
// first.
#if __cplusplus >= 202002L && __has_include(<format>)
#include <format>
#endif
#if __cplusplus > 202002L && __has_include(<stacktrace>)
#include <stacktrace>
#endif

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
#define blockIdx (::hipthreads::cpu::block_index())
#define blockDim (::hipthreads::cpu::block_size())
#define gridDim (::hipthreads::cpu::grid_size())

/// This is not a macro, because hipDeviceProp_t has a member of this name.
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

inline dim3 block_index(const char* file = __builtin_FILE(), const char* function = __builtin_FUNCTION(),
                        unsigned line = __builtin_LINE()) {
    expect_no_thread(
        "blockIdx in a thread is that of a worker, and changes when the thread waits; use "
        "hip::this_thread::get_id(), or pass the thread a number",
        file, function, line);
    return position->block;
}

inline dim3 grid_size(const char* file = __builtin_FILE(), const char* function = __builtin_FUNCTION(),
                      unsigned line = __builtin_LINE()) {
    expect_no_thread(
        "gridDim in a thread is that of a launch of workers; pass the thread the number of its kind", file,
        function, line);
    return position->grid_size;
}

}  // namespace hipthreads::cpu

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
