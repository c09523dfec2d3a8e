#pragma once

#include <hip/__sync/count.h>

namespace hipthreads {

/// acquire() is for one lane of a wave at a time; the other members take any set of lanes.
template <std::ptrdiff_t Max = detail::largest_count> class counting_semaphore {
    static_assert(Max >= 0, "a semaphore's maximum cannot be negative");

    using place = detail::source_location;
    using order = detail::order;
    using scope = detail::scope;
    using u64 = detail::u64;

public:
    constexpr counting_semaphore() = default;
    __host__
    __device__ constexpr explicit counting_semaphore(std::ptrdiff_t desired, place where = place::current())
        : count_(detail::initial_count(desired, max(), where)) {}
    counting_semaphore(const counting_semaphore&) = delete;
    counting_semaphore& operator=(const counting_semaphore&) = delete;

    __host__ __device__ static constexpr std::ptrdiff_t max() noexcept { return Max; }

    __device__ void release(std::ptrdiff_t update = 1, place where = place::current()) {
        const auto fits = [update](u64 count) {
            return update >= 0 && update <= Max - detail::as_count(count);
        };
        const auto raised = [&](u64 count) { return fits(count) ? count + static_cast<u64>(update) : count; };
        u64 before = 0;
        // Far below the maximum, a plain add spares thousands of lanes a contest of compare-exchanges.
        if (update == 1 && Max - detail::as_count(current()) > all_lanes) {
            before = detail::fetch_add<order::release, scope::device>(count_, 1);
        } else {
            before = detail::update<order::release, scope::device>(count_, raised);
        }
        detail::expect(
            fits(before), misuse::count_out_of_range,
            "this would take the semaphore past max(); release only what was acquired, or raise its maximum",
            where);
    }

    __device__ void acquire(place where = place::current()) {
        if (!detail::expect_one_lane(this, where)) return;
        detail::wait_until(site(where), detail::deadline::never(),
                           [this] { return detail::ready_if(take_one()); });
        settle();
    }

    __device__ bool try_acquire() noexcept { return take_one() && settle(); }

    template <class Duration>
    __device__ bool try_acquire_for(const Duration& duration, place where = place::current()) {
        return try_acquire_by(detail::deadline::after(duration), where);
    }

    template <class TimePoint>
    __device__ bool try_acquire_until(const TimePoint& time, place where = place::current()) {
        return try_acquire_by(detail::deadline::at(time), where);
    }

private:
    static constexpr std::ptrdiff_t all_lanes = 1 << 24;  // More than any GPU runs at once.

    __device__ detail::wait_site site(place where) const {
        return {detail::wait_kind::semaphore, this, where};
    }
    __device__ u64 current() const { return detail::load<order::relaxed, scope::device>(count_); }

    __device__ bool take_one() {
        const auto lowered = [](u64 count) { return count == 0 ? count : count - 1; };
        return detail::update<order::relaxed, scope::device>(count_, lowered) != 0;
    }

    __device__ bool settle() {
        detail::acquire_after<scope::device>(count_);
        return true;
    }

    __device__ bool try_acquire_by(detail::deadline limit, place where) {
        const auto poll = [this] { return detail::ready_if(take_one()); };
        return detail::wait_in_line(site(where), limit, poll) == detail::wait_result::satisfied && settle();
    }

    u64 count_ = 0;
};

using binary_semaphore = counting_semaphore<1>;

}  // namespace hipthreads
