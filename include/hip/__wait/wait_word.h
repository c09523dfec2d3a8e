// Latches, barriers, semaphores, shared mutexes, futures and counts of threads are built on a wait_word.
#pragma once

#include <hip/__wait/waiter.h>

namespace hipthreads::detail {

/// A wait_word is a word that lanes can wait on. One bit, `Mark`, says that a waiter may have parked, and the
/// primitive uses the others as it likes. So the access that changes the word also tells whether anyone must
/// be woken. The mark is never cleared. The word may be on a stack or in __shared__ memory.
template <class Word, Word Mark = 1> class wait_word {
public:
    static constexpr Word mark = Mark;

    __host__ __device__ constexpr explicit wait_word(Word first = 0) : bits_(first) {}

    __device__ Word& bits() const { return bits_; }
    __device__ Word load() const { return anywhere::load<order::relaxed, scope::device>(bits_); }
    /// Makes the last relaxed access an acquire.
    __device__ void acquire() const { anywhere::acquire_after<scope::device>(bits_); }

    // These return what the word held before.

    template <order O> __device__ Word add(same_as<Word> change) const {
        return anywhere::fetch_add<O, scope::device>(bits_, change);
    }
    template <order O> __device__ Word set(same_as<Word> flags) const {
        return anywhere::fetch_or<O, scope::device>(bits_, flags);
    }

    /// Wakes `count` waiters of that key, if the word was marked `before` the caller's change. The word is
    /// not read, since a waiter that has seen the change may have destroyed it.
    __device__ static void wake(Word before, const void* key, u32 count = parking_lot::everyone) {
        if ((before & Mark) != 0) unpark(key, count);
    }

    /// Waits until `is_done()`, as waiter::wait_until does, and does not acquire. Returns false on a timeout,
    /// or if the wait was skipped as misuse.
    template <class IsDone>
    __device__ __forceinline__ bool wait(const wait_site& site, deadline limit,
                                         const wake_condition& condition, IsDone is_done) const {
        // Loading first spares a crowd of waiters a contest for the word.
        const auto set_mark = [this] {
            if ((load() & Mark) == 0) set<order::relaxed>(Mark);
        };
        return detail::wait_until(site, limit, condition, is_done, set_mark) == wait_result::satisfied;
    }

    __device__ __forceinline__ bool wait(const wait_site& site, deadline limit,
                                         const wake_condition& condition) const {
        return wait(site, limit, condition, [&] { return condition.holds(); });
    }

private:
    mutable Word bits_;
};

}  // namespace hipthreads::detail
