#pragma once

#include <hip/__support/atomic.h>

namespace hipthreads::detail {

/// The waiters of a condition variable, oldest first: the tickets from `front` up to `back`.
///
/// word_ bits | meaning
/// 63..33     | back
/// 31..1      | front
/// 0          | has_gap: a waiter left from the middle, so the next wake_one cannot tell whom it would reach
///
/// Every access is relaxed, because the waiters' mutex orders them.
class wait_line {
public:
    constexpr wait_line() = default;
    wait_line(const wait_line&) = delete;
    wait_line& operator=(const wait_line&) = delete;

    __device__ u32 join() { return back(fetch_add<order::relaxed, scope::device>(word_, u64{step} << 32)); }

    __device__ bool is_woken(u32 ticket) const {
        return !holds(load<order::relaxed, scope::device>(word_), ticket);
    }

    /// False if the ticket had been woken.
    __device__ bool leave(u32 ticket) {
        const auto without_ticket = [ticket](u64 word) {
            if (!holds(word, ticket)) return word;
            if (ticket == front(word)) return pack(ticket + step, back(word)) | (word & has_gap);
            if (ticket + step == back(word)) return pack(front(word), ticket) | (word & has_gap);
            // Gaps must not pile up until the tickets wrap round onto a waiter.
            return back(word) - front(word) > longest ? emptied(word) : word | has_gap;
        };
        return holds(update<order::relaxed, scope::device>(word_, without_ticket), ticket);
    }

    __device__ void wake_one() {
        update<order::relaxed, scope::device>(word_, [](u64 word) {
            const bool is_exact = (word & has_gap) == 0 && front(word) != back(word);
            return is_exact ? pack(front(word) + step, back(word)) : emptied(word);
        });
    }

    __device__ void wake_all() {
        update<order::relaxed, scope::device>(word_, [](u64 word) { return emptied(word); });
    }

private:
    static constexpr u32 has_gap = 1;
    static constexpr u32 step = 2;
    static constexpr u32 longest = 1 << 30;

    __device__ static u32 front(u64 word) { return static_cast<u32>(word) & ~has_gap; }
    __device__ static u32 back(u64 word) { return static_cast<u32>(word >> 32); }
    __device__ static u64 pack(u32 first, u32 end) { return u64{end} << 32 | first; }
    __device__ static u64 emptied(u64 word) { return pack(back(word), back(word)); }
    __device__ static bool holds(u64 word, u32 ticket) {
        return ticket - front(word) < back(word) - front(word);
    }

    u64 word_ = 0;
};

}  // namespace hipthreads::detail
