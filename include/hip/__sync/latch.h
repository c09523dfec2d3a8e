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
        : count_(detail::initial_count(expected, max(), where)) {}
    latch(const latch&) = delete;
    latch& operator=(const latch&) = delete;

    __host__ __device__ static constexpr std::ptrdiff_t max() noexcept { return detail::largest_count; }

    __device__ void count_down(std::ptrdiff_t update = 1, place where = place::current()) {
        arrive(update, where);
    }

    __device__ bool try_wait() const noexcept {
        if (!is_open()) return false;
        detail::acquire_after<scope::device>(count_);
        return true;
    }

    __device__ HIPTHREADS_OUTLINED void wait(place where = place::current()) const {
        detail::wait_until({detail::wait_kind::latch, this, where}, detail::deadline::never(),
                           [this] { return detail::ready_if(is_open()); });
        detail::acquire_after<scope::device>(count_);
    }

    __device__ void arrive_and_wait(std::ptrdiff_t update = 1, place where = place::current()) {
        if (arrive(update, where)) wait(where);
    }

private:
    __device__ bool is_open() const {
        return detail::as_count(detail::load<order::relaxed, scope::device>(count_)) <= 0;
    }

    __device__ bool arrive(std::ptrdiff_t update, place where) {
        const auto fits = [update](detail::u64 count) {
            return update == 0 || (update > 0 && update <= detail::as_count(count));
        };
        const auto lowered = [&](detail::u64 count) {
            return fits(count) ? count - static_cast<detail::u64>(update) : count;
        };
        // One too many can only push an open latch below zero, where it is still open.
        const detail::u64 before = update == 1
                                       ? detail::fetch_sub<order::release, scope::device>(count_, 1)
                                       : detail::update<order::release, scope::device>(count_, lowered);
        detail::platform::reconverge();
        return detail::expect(
            fits(before), misuse::count_out_of_range,
            "this would take the latch below zero; construct it with one count for each arriving lane",
            where);
    }

    detail::u64 count_ = 0;
};

}  // namespace hipthreads
