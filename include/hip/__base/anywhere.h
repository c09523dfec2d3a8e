// As atomic.h, for the words of an object that the user has placed, perhaps on a lane's own stack.
//
// A GPU has no atomics there. No other lane can reach it, so a plain access is right.
#pragma once

#include <hip/__base/atomic.h>

namespace hipthreads::detail::anywhere {

template <order O, scope S, class T> __device__ T load(const T& word) {
    return platform::has_atomics(&word) ? detail::load<O, S>(word) : word;
}

template <order O, scope S, class T> __device__ void store(T& word, same_as<T> value) {
    if (platform::has_atomics(&word)) {
        detail::store<O, S>(word, value);
    } else {
        word = value;
    }
}

template <order O, scope S, class T> __device__ T fetch_add(T& word, same_as<T> value) {
    return platform::has_atomics(&word) ? detail::fetch_add<O, S>(word, value)
                                        : detail::replace<T>(word, word + value);
}

template <order O, scope S, class T> __device__ T fetch_sub(T& word, same_as<T> value) {
    return anywhere::fetch_add<O, S>(word, T{0} - value);
}

template <order O, scope S, class T> __device__ T fetch_or(T& word, same_as<T> bits) {
    return platform::has_atomics(&word) ? detail::fetch_or<O, S>(word, bits)
                                        : detail::replace<T>(word, word | bits);
}

template <order O, scope S, class T> __device__ T fetch_and(T& word, same_as<T> bits) {
    return platform::has_atomics(&word) ? detail::fetch_and<O, S>(word, bits)
                                        : detail::replace<T>(word, word & bits);
}

template <order O, scope S, class T>
__device__ T compare_exchange(T& word, same_as<T> expected, same_as<T> desired) {
    return platform::has_atomics(&word) ? detail::compare_exchange<O, S>(word, expected, desired)
                                        : detail::replace<T>(word, word == expected ? desired : word);
}

template <order O, scope S, class T, class Change> __device__ T update(T& word, Change change) {
    return platform::has_atomics(&word) ? detail::update<O, S>(word, change)
                                        : detail::replace<T>(word, change(word));
}

template <scope S, class T> __device__ void acquire_after(const T& word) {
    if (platform::has_atomics(&word)) detail::acquire_after<S>(word);
}

}  // namespace hipthreads::detail::anywhere
