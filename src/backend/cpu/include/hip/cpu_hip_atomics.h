// HIP's names for atomics and fences on the CPU.
#pragma once

#include <hip/cpu_atomics.h>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): HIP's names
#define __HIP_MEMORY_SCOPE_SINGLETHREAD 1
#define __HIP_MEMORY_SCOPE_WAVEFRONT 2
#define __HIP_MEMORY_SCOPE_WORKGROUP 3
#define __HIP_MEMORY_SCOPE_AGENT 4
#define __HIP_MEMORY_SCOPE_SYSTEM 5

namespace hipthreads::cpu {

constexpr ordering hip_ordering(int order, int hip_scope) {
    if (hip_scope == __HIP_MEMORY_SCOPE_SYSTEM) return {order, scope::system};
    return {order, hip_scope == __HIP_MEMORY_SCOPE_AGENT ? scope::device : scope::block};
}

template <class T>
bool hip_compare_exchange(T* word, operand<T>* expected, operand<T> desired, int order, int order_of_failure,
                          int hip_scope) {
    interleave();
    return cpu::replace_if_equal(word, *expected, desired, hip_ordering(order, hip_scope), order_of_failure);
}

}  // namespace hipthreads::cpu

// These are macros because Clang has built-in functions of the same names, also outside HIP.
#define HIPTHREADS_CPU_SCOPED(operation, order, hip_scope, ...) \
    ::hipthreads::cpu::operation(__VA_ARGS__, ::hipthreads::cpu::hip_ordering(order, hip_scope))
#define __hip_atomic_load(word, order, scope) HIPTHREADS_CPU_SCOPED(atomic_load, order, scope, word)
#define __hip_atomic_store(word, value, order, scope) \
    HIPTHREADS_CPU_SCOPED(atomic_store, order, scope, word, value)
#define __hip_atomic_exchange(word, value, order, scope) \
    HIPTHREADS_CPU_SCOPED(atomic_exchange, order, scope, word, value)
#define __hip_atomic_fetch_add(word, value, order, scope) \
    HIPTHREADS_CPU_SCOPED(atomic_add, order, scope, word, value)
#define __hip_atomic_fetch_sub(word, value, order, scope) \
    HIPTHREADS_CPU_SCOPED(atomic_sub, order, scope, word, value)
#define __hip_atomic_fetch_and(word, value, order, scope) \
    HIPTHREADS_CPU_SCOPED(atomic_and, order, scope, word, value)
#define __hip_atomic_fetch_or(word, value, order, scope) \
    HIPTHREADS_CPU_SCOPED(atomic_or, order, scope, word, value)
#define __hip_atomic_fetch_xor(word, value, order, scope) \
    HIPTHREADS_CPU_SCOPED(atomic_xor, order, scope, word, value)
#define __hip_atomic_fetch_min(word, value, order, scope) \
    HIPTHREADS_CPU_SCOPED(atomic_min, order, scope, word, value)
#define __hip_atomic_fetch_max(word, value, order, scope) \
    HIPTHREADS_CPU_SCOPED(atomic_max, order, scope, word, value)
#define __hip_atomic_compare_exchange_strong(...) ::hipthreads::cpu::hip_compare_exchange(__VA_ARGS__)
#define __hip_atomic_compare_exchange_weak(...) ::hipthreads::cpu::hip_compare_exchange(__VA_ARGS__)

#define HIPTHREADS_CPU_RELAXED(name, operation, reach)                                                     \
    template <class T> T name(T* word, hipthreads::cpu::operand<T> value) {                                \
        return hipthreads::cpu::operation(word, value, {__ATOMIC_RELAXED, hipthreads::cpu::scope::reach}); \
    }

/// The functions of one scope, which their suffix names.
#define HIPTHREADS_CPU_SCOPE(suffix, reach)                                                                 \
    HIPTHREADS_CPU_RELAXED(atomicAdd##suffix, atomic_add, reach)                                            \
    HIPTHREADS_CPU_RELAXED(atomicSub##suffix, atomic_sub, reach)                                            \
    HIPTHREADS_CPU_RELAXED(atomicExch##suffix, atomic_exchange, reach)                                      \
    HIPTHREADS_CPU_RELAXED(atomicMin##suffix, atomic_min, reach)                                            \
    HIPTHREADS_CPU_RELAXED(atomicMax##suffix, atomic_max, reach)                                            \
    HIPTHREADS_CPU_RELAXED(atomicAnd##suffix, atomic_and, reach)                                            \
    HIPTHREADS_CPU_RELAXED(atomicOr##suffix, atomic_or, reach)                                              \
    HIPTHREADS_CPU_RELAXED(atomicXor##suffix, atomic_xor, reach)                                            \
    HIPTHREADS_CPU_RELAXED(atomicInc##suffix, atomic_increment, reach)                                      \
    HIPTHREADS_CPU_RELAXED(atomicDec##suffix, atomic_decrement, reach)                                      \
    template <class T>                                                                                      \
    T atomicCAS##suffix(T* word, hipthreads::cpu::operand<T> expected, hipthreads::cpu::operand<T> value) { \
        return hipthreads::cpu::atomic_compare_exchange(word, expected, value,                              \
                                                        {__ATOMIC_RELAXED, hipthreads::cpu::scope::reach}); \
    }

HIPTHREADS_CPU_SCOPE(, device)
HIPTHREADS_CPU_SCOPE(_system, system)
#undef HIPTHREADS_CPU_SCOPE
#undef HIPTHREADS_CPU_RELAXED

inline void __threadfence_block() {
    hipthreads::cpu::fence({__ATOMIC_SEQ_CST, hipthreads::cpu::scope::block});
}
inline void __threadfence() { hipthreads::cpu::fence({__ATOMIC_SEQ_CST, hipthreads::cpu::scope::device}); }
inline void __threadfence_system() {
    hipthreads::cpu::fence({__ATOMIC_SEQ_CST, hipthreads::cpu::scope::system});
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
