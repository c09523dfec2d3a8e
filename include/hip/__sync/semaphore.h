#pragma once

#include <hip/__sync/count.h>
#include <hip/__sync/lock_word.h>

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
        : word_(detail::initial_count(desired, max(), where)) {}
    counting_semaphore(const counting_semaphore&) = delete;
    counting_semaphore& operator=(const counting_semaphore&) = delete;

    __host__ __device__ static constexpr std::ptrdiff_t max() noexcept { return Max; }

    __device__ void release(std::ptrdiff_t update = 1, place where = place::current()) {
        const auto fits = [update](u64 word) { return update >= 0 && update <= Max - count_in(word); };
        const auto raised = [&](u64 word) { return fits(word) ? word + static_cast<u64>(update) : word; };
        u64 before = 0;
        // Far below the maximum, a plain add spares thousands of lanes a contest of compare-exchanges.
        if (update == 1 && Max - count_in(current()) > all_lanes) {
            before = detail::anywhere::fetch_add<order::release, scope::device>(word_, 1);
        } else {
            before = detail::anywhere::update<order::release, scope::device>(word_, raised);
        }
        if ((before & has_parked) != 0 && fits(before))
            detail::unpark(this,
                           static_cast<detail::u32>(detail::smaller<u64>(static_cast<u64>(update), ~0U)));
        detail::expect(
            fits(before), misuse::count_out_of_range,
            "this would take the semaphore past max(); release only what was acquired, or raise its maximum",
            where);
    }

    __device__ void acquire(place where = place::current()) {
        if (detail::expect_one_lane(this, where)) try_acquire_by(detail::deadline::never(), where);
    }

    __device__ bool try_acquire(place where = place::current()) noexcept {
        return take_one() && settle(where);
    }

    template <class Duration>
    __device__ bool try_acquire_for(const Duration& duration, place where = place::current()) {
        return try_acquire_by(detail::deadline::after(duration), where);
    }

    template <class TimePoint>
    __device__ bool try_acquire_until(const TimePoint& time, place where = place::current()) {
        return detail::try_on_device_until(
            time, [&](detail::deadline limit) { return try_acquire_by(limit, where); });
    }

private:
    static constexpr std::ptrdiff_t all_lanes = 1 << 24;  // More than any GPU runs at once.

    static constexpr u64 has_parked = detail::bit(63);
    /// Shows that a take has had effect.
    static constexpr u64 was_taken = detail::platform::may_drop_atomics ? detail::bit(62) : 0;
    static constexpr u64 count_bits = ~(has_parked | was_taken);

    __device__ static std::ptrdiff_t count_in(u64 word) { return detail::as_count(word & count_bits); }
    __device__ u64 current() const { return detail::anywhere::load<order::relaxed, scope::device>(word_); }

    __device__ bool take_one() {
        const auto lowered = [](u64 word) { return count_in(word) == 0 ? word : (word - 1) | was_taken; };
        return count_in(detail::anywhere::update<order::relaxed, scope::device>(word_, lowered)) != 0;
    }

    __device__ bool settle(place where) {
        if (was_taken != 0 && (detail::anywhere::load<order::relaxed, scope::wave>(word_) & was_taken) == 0 &&
            !detail::expect_effect(word_, was_taken, where))
            return false;
        detail::anywhere::acquire_after<scope::device>(word_);
        return true;
    }

    __device__ bool try_acquire_by(detail::deadline limit, place where) {
        return (take_one() || wait_for_one(limit, where)) && settle(where);
    }

    __device__ HIPTHREADS_OUTLINED bool wait_for_one(detail::deadline limit, place where) {
        bool has_marked = false;
        const auto mark = [&] {
            detail::anywhere::fetch_or<order::relaxed, scope::device>(word_, has_parked);
            has_marked = true;
        };
        const detail::wait_result result = detail::wait_until(
            {detail::wait_kind::semaphore, this, where}, limit,
            {this, detail::watch::differs(word_, 0, count_bits)}, [this] { return take_one(); }, mark);
        // The sweep wakes one waiter, however many permits there are.
        if (has_marked && count_in(current()) != 0) detail::unpark(this, 1);
        detail::platform::reconverge();
        return result == detail::wait_result::satisfied;
    }

    u64 word_ = 0;  ///< The count, under the two flags.
};

using binary_semaphore = counting_semaphore<1>;

}  // namespace hipthreads
