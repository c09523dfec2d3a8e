#pragma once

#include <hip/__wait/unpark.h>

namespace hipthreads::detail {

/// A permit is the right to one ticket of a channel: to an item for a receiver, and to room for a sender.
/// This class is a view of one word, which has from its lowest bit up:
///
/// bits | meaning
/// 1    | a thread is the *listener*, which waits for the host on behalf of the others
/// 27   | the number of *sleepers*, which are waiters that may have parked
/// 36   | the number of permits, less those that there were at the start. It is signed
///
/// No lane has to try again because another came first: it subtracts what it wants, and gives back what was
/// not there. The accesses are relaxed, since a permit protects no memory.
class permits {
public:
    /// This bounds what all lanes together can overdraw.
    static constexpr u32 most_at_once = 4096;

    __device__ permits(u64& word, u32 at_start) : word_(word), at_start_(at_start) {}

    __device__ u64 load() const { return detail::load<order::relaxed, scope::device>(word_); }
    __device__ long long count_in(u64 word) const {
        return (static_cast<long long>(word) >> shift) + at_start_;
    }

    /// A closed channel has no end of permits, so that everyone goes on to draw a ticket, and learns why.
    __device__ void make_endless() const {
        if (has_sleepers(add(endless * one))) unpark(&word_);
    }

    /// Returns how many it took. A lane that polls must use `take_if_any`, since a crowd that kept
    /// overdrawing would hide every permit.
    __device__ u32 take(u32 asked) const {
        const long long found = count_in(add(0 - asked * one));
        if (found > endless / 2) {
            add(asked * one);
            acquire_after<scope::device>(word_);
            return asked;
        }
        const auto taken = static_cast<u32>(smaller<long long>(larger(found, 0LL), asked));
        if (taken != asked) wake(give(asked - taken));
        return taken;
    }

    /// `seen` is a recent value of the word.
    __device__ u32 take_if_any(u64 seen, u32 wanted) const {
        return count_in(seen) > 0 ? take(static_cast<u32>(smaller<long long>(count_in(seen), wanted))) : 0;
    }

    /// Returns the number of sleepers that the caller must `wake`.
    __device__ u32 give(u32 count) const {
        const u64 before = add(count * one);
        return has_sleepers(before)
                   ? static_cast<u32>(smaller<long long>(larger(count_in(before) + count, 0LL), count))
                   : 0;
    }

    /// One lane wakes sleepers one by one, so it wakes only a few, and each of those calls `pass_on`.
    __device__ void wake(u32 count) const {
        constexpr u32 most = 4;
        if (count != 0) unpark(&word_, smaller(count, most));
    }

    /// A waiter may have been woken for something that it has not taken, so it calls this when it goes on.
    __device__ void pass_on(u64 word, bool needs_listener) const {
        const long long wanted =
            larger<long long>(count_in(word), needs_listener && (word & has_listener) == 0);
        if (has_sleepers(word)) wake(static_cast<u32>(smaller<long long>(wanted, most_at_once)));
    }

    __device__ void add_sleeper() const { add(one_sleeper); }
    __device__ void remove_sleeper() const { add(0 - one_sleeper); }

    __device__ bool try_to_become_listener() const {
        return (fetch_or<order::relaxed, scope::device>(word_, has_listener) & has_listener) == 0;
    }
    __device__ void resign_as_listener() const { add(0 - has_listener); }

    __device__ bool has_any(bool or_no_listener) const {
        const u64 word = load();
        return count_in(word) > 0 || (or_no_listener && (word & has_listener) == 0);
    }

    /// Returns `has_any` as a condition for a thread that parks.
    __device__ wake_condition until_any(bool or_no_listener) const {
        const watch is_positive =
            watch::within(word_, (1 - u64{at_start_}) * one, 3 * endless / 2 * one, ~(one - 1));
        return {&word_, is_positive, or_no_listener ? watch::equals(word_, 0, has_listener) : watch()};
    }

private:
    static constexpr u64 has_listener = 1;
    static constexpr u64 one_sleeper = 2;
    static constexpr u32 shift = 28;
    static constexpr u64 one = bit(shift);
    static constexpr long long endless = 1LL << 34;

    __device__ static bool has_sleepers(u64 word) { return word % one >= one_sleeper; }
    __device__ u64 add(u64 change) const { return fetch_add<order::relaxed, scope::device>(word_, change); }

    u64& word_;
    u32 at_start_;
};

}  // namespace hipthreads::detail
