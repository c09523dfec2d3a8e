// This header has the helpers that device code cannot take from <memory> and <utility>.
#pragma once

#include <hip/__platform/platform.h>

namespace hipthreads::detail {

template <class T> __host__ __device__ const void* address_of(T& object) {
    return const_cast<const void*>(static_cast<const volatile void*>(__builtin_addressof(object)));
}

// The rest are for pointers and numbers.

template <class T> __host__ __device__ T take(T& value) {
    const T old = value;
    value = T{};
    return old;
}

template <class T> __host__ __device__ void swap_values(T& a, T& b) {
    const T old = a;
    a = b;
    b = old;
}

template <class T> __device__ T replace(T& word, T value) {
    const T old = word;
    word = value;
    return old;
}

}  // namespace hipthreads::detail
