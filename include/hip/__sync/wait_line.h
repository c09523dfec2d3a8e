#pragma once

#include <hip/__wait/together.h>

namespace hipthreads::detail {

/// A wait_line orders waiters that poll, oldest first. They hold the tickets from `front` up to `back`, and
/// after joining they only read.
///
/// word_ bits | meaning
/// 63..33     | back
/// 31..1      | front
/// 0          | has_gap: a waiter may have left, so waking the first might reach no one
///
/// Every access is relaxed, because the waiters' mutex orders them.
class wait_line {
public:
    constexpr wait_line() = default;
    wait_line(const wait_line&) = delete;
    wait_line& operator=(const wait_line&) = delete;

    /// Returns the caller's place in the line.
    __device__ HIPTHREADS_OUTLINED u32 join(bool may_leave) {
        const u64 before = anywhere::fetch_add<order::relaxed, scope::device>(word_, u64{step} << 32);
        if (may_leave) anywhere::fetch_or<order::relaxed, scope::device>(word_, has_gap);
        // Gaps must not pile up until the tickets wrap.
        if (back(before) - front(before) > longest) wake(~0U);
        return back(before);
    }

    __device__ watch has_woken(u32 place) const {
        return watch::within(word_, place + step, place + bit(31), u32{~has_gap});
    }

    /// Wakes at least `count` waiters, where `count` is 1 or all. Returns false if there was none.
    __device__ bool wake(u32 count) {
        const u64 before = update_together<order::relaxed>(word_, [count](u64 word) {
            const bool is_exact = count == 1 && (word & has_gap) == 0 && front(word) != back(word);
            return u64{back(word)} << 32 | (is_exact ? front(word) + step : back(word));
        });
        return front(before) != back(before);
    }

private:
    static constexpr u32 has_gap = 1;
    static constexpr u32 step = 2;
    static constexpr u32 longest = 1 << 29;

    __device__ static u32 front(u64 word) { return static_cast<u32>(word) & ~has_gap; }
    __device__ static u32 back(u64 word) { return static_cast<u32>(word >> 32); }

    u64 word_ = 0;
};

}  // namespace hipthreads::detail
