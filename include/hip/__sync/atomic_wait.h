// These functions wait for an integer of 4 or 8 bytes to change.
//
// Users get these names from <hip/coordination>.
#pragma once

#include <hip/__wait/waiter.h>
#include <hip/__wait/word_owners.h>

#include <type_traits>

namespace hipthreads {
namespace detail {

template <class T> struct word_for {
    static_assert(std::is_integral_v<T> && (sizeof(T) == 4 || sizeof(T) == 8),
                  "hip::atomic_wait and its kin take an integer of 4 or 8 bytes");
    using type = std::conditional_t<sizeof(T) == 4, u32, u64>;
};

template <class T> __device__ const typename word_for<T>::type& word_at(const volatile T* address) {
    return *reinterpret_cast<const typename word_for<T>::type*>(const_cast<const T*>(address));
}

template <class Word>
__device__ HIPTHREADS_OUTLINED bool wait_for_change(const Word& word, same_as<Word> old, deadline limit,
                                                    source_location where) {
    const wake_condition changed{&word, watch::differs(word, old)};
    wait_site site{{wait_kind::atomic, waker::unknown}, &word, where};
    const auto find_waker = [&] { site.style.whom = known_waker_of(&word); };
    const bool has_changed = detail::wait_until(site, limit, changed, find_waker) == wait_result::satisfied;
    anywhere::acquire_after<scope::system>(word);
    return has_changed;
}

}  // namespace detail

/// Waits until the integer at `address`, of 4 or 8 bytes, has been seen to differ from `old`.
///
/// Threads and kernels may call it, from any set of lanes. The read that ends the wait is an acquire. Device
/// code that changes the word should then call atomic_notify_one() or atomic_notify_all(). The host may
/// change a word in pinned memory without a notify.
template <class T>
__device__ void atomic_wait(const volatile T* address, detail::same_as<T> old,
                            detail::source_location where = detail::source_location::current()) {
    using word = typename detail::word_for<T>::type;
    detail::wait_for_change(detail::word_at(address), static_cast<word>(old), detail::deadline::never(),
                            where);
}

/// Waits as atomic_wait() does, but returns false if `duration` passes first.
template <class T, class Duration>
__device__ bool atomic_wait_for(const volatile T* address, detail::same_as<T> old, const Duration& duration,
                                detail::source_location where = detail::source_location::current()) {
    using word = typename detail::word_for<T>::type;
    return detail::wait_for_change(detail::word_at(address), static_cast<word>(old),
                                   detail::deadline::after(duration), where);
}

/// Wakes at least one of those that wait for the word at `address`. Threads and kernels may call it, from any
/// set of lanes.
template <class T> __device__ void atomic_notify_one(const volatile T* address) {
    detail::unpark(&detail::word_at(address), 1);
}

/// Wakes all that wait for the word at `address`. Threads and kernels may call it, from any set of lanes.
template <class T> __device__ void atomic_notify_all(const volatile T* address) {
    detail::unpark(&detail::word_at(address));
}

}  // namespace hipthreads
