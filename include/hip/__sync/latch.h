#pragma once

#include <hip/__sync/count.h>

namespace hipthreads {

/// For any set of lanes; each arriving lane counts as one.
class latch {
    using place = detail::source_location;
    using order = detail::order;
    using scope = detail::scope;

public:
    constexpr latch() = default;
    __host__ __device__ constexpr explicit latch(std::ptrdiff_t expected, place where = place::current())
        : word_(one * detail::initial_count(expected, max(), where)) {}
    latch(const latch&) = delete;
    latch& operator=(const latch&) = delete;

    __host__ __device__ static constexpr std::ptrdiff_t max() noexcept { return detail::largest_count; }

    __device__ void count_down(std::ptrdiff_t update = 1, place where = place::current()) {
        arrive(update, where);
    }

    __device__ bool try_wait() const noexcept {
        if (!open().holds()) return false;
        detail::anywhere::acquire_after<scope::device>(word_);
        return true;
    }

    __device__ HIPTHREADS_OUTLINED void wait(place where = place::current()) const {
        detail::wait_until(
            {detail::wait_kind::latch, this, where}, detail::deadline::never(), {this, open()},
            [this] { detail::anywhere::fetch_or<order::relaxed, scope::device>(word_, has_parked); });
        detail::anywhere::acquire_after<scope::device>(word_);
    }

    __device__ void arrive_and_wait(std::ptrdiff_t update = 1, place where = place::current()) {
        if (arrive(update, where)) wait(where);
    }

private:
    static constexpr detail::u64 has_parked = 1;
    static constexpr detail::u64 one = 2;

    __device__ static std::ptrdiff_t count_in(detail::u64 word) { return detail::as_count(word) >> 1; }
    __device__ detail::watch open() const {
        return detail::watch::within(word_, detail::bit(63), 0, ~has_parked);
    }

    __device__ bool arrive(std::ptrdiff_t update, place where) {
        const auto fits = [update](detail::u64 word) {
            return update == 0 || (update > 0 && update <= count_in(word));
        };
        const auto lowered = [&](detail::u64 word) {
            return fits(word) ? word - one * static_cast<detail::u64>(update) : word;
        };
        // One too many can only push an open latch below zero, where it is still open.
        const detail::u64 before =
            update == 1 ? detail::anywhere::fetch_sub<order::release, scope::device>(word_, one)
                        : detail::update_together<order::release>(word_, lowered);
        if ((before & has_parked) != 0 && count_in(before) == update) detail::unpark(this);
        detail::platform::reconverge();
        return detail::expect(
            fits(before), misuse::count_out_of_range,
            "this would take the latch below zero; construct it with one count for each arriving lane",
            where);
    }

    mutable detail::u64 word_ = 0;  ///< The count, above `has_parked`.
};

}  // namespace hipthreads
