// These functions give atomic access to 32-bit and 64-bit words in global or __shared__ memory.
#pragma once

#include <hip/__base/back_off.h>
#include <hip/__base/invariant.h>
#include <hip/__base/values.h>

#include <type_traits>

namespace hipthreads::detail {

/// Keeps a value from taking part in deduction, so that `store(word, 0)` works for any word.
template <class T> using same_as = typename std::enable_if<true, T>::type;

template <order O, scope S, class T> __device__ T load(const T& word) { return platform::load<O, S>(&word); }

template <order O, scope S, class T> __device__ void store(T& word, same_as<T> value) {
    platform::store<O, S>(&word, value);
}

template <order O, scope S, class T> __device__ T fetch_add(T& word, same_as<T> value) {
    return platform::fetch_add<O, S>(&word, value);
}

template <order O, scope S, class T> __device__ T fetch_sub(T& word, same_as<T> value) {
    return platform::fetch_add<O, S, T>(&word, T{0} - value);
}

template <order O, scope S, class T> __device__ T fetch_or(T& word, same_as<T> bits) {
    return platform::fetch_or<O, S>(&word, bits);
}

template <order O, scope S, class T> __device__ T fetch_and(T& word, same_as<T> bits) {
    return platform::fetch_and<O, S>(&word, bits);
}

template <order O, scope S, class T> __device__ T exchange(T& word, same_as<T> value) {
    return platform::exchange<O, S>(&word, value);
}

template <order O, scope S, class T> __device__ T fetch_max(T& word, same_as<T> value) {
    return platform::fetch_max<O, S>(&word, value);
}

/// Returns what the word held, and replaces it if that is `expected`. A failed exchange is relaxed.
template <order O, scope S, class T>
__device__ T compare_exchange(T& word, same_as<T> expected, same_as<T> desired) {
    return platform::compare_exchange<O, S>(&word, expected, desired);
}

/// Replaces the word by `change(word)`, unless the two are equal. Returns what the word held.
template <order O, scope S, class T, class Change> __device__ T update(T& word, Change change) {
    for (T seen = load<order::relaxed, S>(word);;) {
        const T desired = change(seen);
        if (desired == seen) return seen;
        const T found = compare_exchange<O, S>(word, seen, desired);
        if (found == seen) return seen;
        seen = found;
    }
}

/// Ends a relaxed polling loop. An acquire empties caches, so the loop pays for one and not one per poll.
template <scope S, class T> __device__ void acquire_after(const T& word) {
    platform::acquire_after<S>(&word);
}

struct never {
    __device__ bool operator()() const { return false; }
};

/// Runs `section` under a lock that is only ever held for a few accesses, unless it `is_needless` while
/// another lane has that. Any set of lanes may call this: the section runs inside the loop, where on AMD a
/// sibling lane that still waits cannot delay it.
template <scope S, class Section, class IsNeedless = never>
__device__ void spin_locked(u32& is_locked, Section section, IsNeedless is_needless = {}) {
    u32 rest = 0;
    for (bool is_done = false; !is_done; platform::reconverge()) {
        is_done = (rest == 0 || load<order::relaxed, S>(is_locked) == 0) &&
                  exchange<order::acquire, S>(is_locked, 1) == 0;
        if (is_done) {
            section();
            if constexpr (S == scope::device) platform::release_fence();
            store<S == scope::device ? order::relaxed : order::release, S>(is_locked, 0);
        } else {
            rest = static_cast<u32>(back_off(2 * rest, 100, 12'000, 1));
            platform::pause(rest);
            is_done = is_needless();
        }
    }
}

}  // namespace hipthreads::detail
