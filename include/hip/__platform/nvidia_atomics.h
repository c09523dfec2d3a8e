// Scoped atomics in PTX. libcu++ has them, but including it would put its names in front of ours in `hip::`.
#pragma once

#include <hip/__platform/types.h>

namespace hipthreads::detail::platform {

/// Returns what to ask __isLocal and its kin about: the same address, and still of a known space if it was.
/// nvcc 13.0 aborts if it sees that they are asked about an array of bytes. And having tested a pointer
/// itself, it may send unrelated accesses through that pointer to the stack.
__device__ inline const void* opaque(const void* address) {
    u32 zero;
    asm("mov.u32 %0, 0;" : "=r"(zero));
    return static_cast<const u32*>(address) + zero;
}

// clang-format off
template <order> struct ptx_order;
template <> struct ptx_order<order::relaxed> { static constexpr char name[] = ".relaxed"; };
template <> struct ptx_order<order::acquire> { static constexpr char name[] = ".acquire"; };
template <> struct ptx_order<order::release> { static constexpr char name[] = ".release"; };
template <> struct ptx_order<order::acq_rel> { static constexpr char name[] = ".acq_rel"; };

template <scope> struct ptx_scope;
template <> struct ptx_scope<scope::wave>   { static constexpr char name[] = ".cta"; };
template <> struct ptx_scope<scope::block>  { static constexpr char name[] = ".cta"; };
template <> struct ptx_scope<scope::device> { static constexpr char name[] = ".gpu"; };
template <> struct ptx_scope<scope::system> { static constexpr char name[] = ".sys"; };

// In `operands`, %0 is the result, %1 the address, and %2 and %3 the values.
#define HIPTHREADS_PTX_SIZED(instruction, type, operands, reg, a, b)                                \
    asm volatile(instruction "%4%5" type " " operands ";"                                           \
                 : "=" reg(result)                                                                  \
                 : "l"(word), reg(a), reg(b), "C"(ptx_order<O>::name), "C"(ptx_scope<S>::name)      \
                 : "memory")
#define HIPTHREADS_PTX(instruction, type, operands, a, b)                                           \
    T result;                                                                                       \
    if constexpr (sizeof(T) == 8) HIPTHREADS_PTX_SIZED(instruction, type "64", operands, "l", a, b);\
    else HIPTHREADS_PTX_SIZED(instruction, type "32", operands, "r", a, b)

// The fast paths' atomics. On a generic address the warp would stop for the result, instead of working on.
#define HIPTHREADS_PTX_FETCH(type)                                                                  \
    if (__isGlobal(opaque(word))) {                                                                 \
        asm("cvta.to.global.u64 %0, %0;" : "+l"(word));                                             \
        HIPTHREADS_PTX("atom", ".global" type, "%0, [%1], %2", value, value);                       \
        return result;                                                                              \
    }                                                                                               \
    HIPTHREADS_PTX("atom", type, "%0, [%1], %2", value, value);                                     \
    return result
// clang-format on

template <order O, scope S, class T> __device__ T load(const T* word) {
    HIPTHREADS_PTX("ld", ".b", "%0, [%1]", T{}, T{});
    return result;
}
template <order O, scope S, class T> __device__ void store(T* word, T value) {
    HIPTHREADS_PTX("st", ".b", "[%1], %2", value, value);
    static_cast<void>(result);
}
template <order O, scope S, class T> __device__ T fetch_add(T* word, T value) {
    HIPTHREADS_PTX_FETCH(".add.u");
}
template <order O, scope S, class T> __device__ T fetch_or(T* word, T value) {
    HIPTHREADS_PTX_FETCH(".or.b");
}
template <order O, scope S, class T> __device__ T fetch_and(T* word, T value) {
    HIPTHREADS_PTX_FETCH(".and.b");
}
template <order O, scope S, class T> __device__ T fetch_max(T* word, T value) {
    HIPTHREADS_PTX_FETCH(".max.u");
}
template <order O, scope S, class T> __device__ T exchange(T* word, T value) {
    HIPTHREADS_PTX("atom", ".exch.b", "%0, [%1], %2", value, value);
    return result;
}
template <order O, scope S, class T> __device__ T compare_exchange(T* word, T expected, T desired) {
    HIPTHREADS_PTX("atom", ".cas.b", "%0, [%1], %2, %3", expected, desired);
    return result;
}

#undef HIPTHREADS_PTX
#undef HIPTHREADS_PTX_FETCH
#undef HIPTHREADS_PTX_SIZED

template <class T> __device__ T peek(const T* word) { return load<order::relaxed, scope::system>(word); }

// Plain, which lets the optimiser answer from a register. Stores and atomics meet in the one L2 cache.
template <class T> __device__ T load_own(const T* word) { return *word; }
template <class T> __device__ void store_own(T* word, T value) { *word = value; }

template <scope S, class T> __device__ void acquire_after(const T* word) {
#if __CUDA_ARCH__ >= 900
    static_cast<void>(word);
    asm volatile("fence.acquire%0;" : : "C"(ptx_scope<S>::name) : "memory");
#else
    load<order::acquire, S>(word);
#endif
}

template <scope S = scope::device> __device__ void release_fence() {
#if __CUDA_ARCH__ >= 900
    asm volatile("fence.release%0;" : : "C"(ptx_scope<S>::name) : "memory");
#else
    asm volatile("fence.acq_rel%0;" : : "C"(ptx_scope<S>::name) : "memory");
#endif
}

__device__ inline void full_fence() { asm volatile("fence.sc.gpu;" ::: "memory"); }

}  // namespace hipthreads::detail::platform
