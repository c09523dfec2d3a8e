// Users get these names from <hip/coordination>.
#pragma once

#include <hip/__sync/count.h>
#include <hip/__sync/host_memory.h>

namespace hipthreads {

/// A count of permits, which is at most `Max`.
///
/// Threads and kernels may use it. Only one lane of a wave may call acquire() at a time, and any set of lanes
/// may call the other members. It may be in the same kinds of memory as a hip::mutex, and reports
/// misuse::host_memory as that does.
template <std::ptrdiff_t Max = detail::largest_count> class counting_semaphore {
    static_assert(Max >= 0, "a semaphore's maximum cannot be negative");

    using place = detail::source_location;
    using order = detail::order;
    using u64 = detail::u64;
    using count_word = detail::wait_word<u64>;

public:
    /// Makes a semaphore with no permits.
    constexpr counting_semaphore() = default;

    /// Makes a semaphore with `desired` permits.
    ///
    /// The host may call this too. A count outside 0 to max() is misuse::count_out_of_range on the device,
    /// and throws `std::system_error` on the host.
    __host__
    __device__ constexpr explicit counting_semaphore(std::ptrdiff_t desired, place where = place::current())
        : word_(one * detail::initial_count(desired, detail::smaller(Max, detail::largest_count), where)) {}
    counting_semaphore(const counting_semaphore&) = delete;
    counting_semaphore& operator=(const counting_semaphore&) = delete;

    /// Returns the largest number of permits. The host may call this too.
    __host__ __device__ static constexpr std::ptrdiff_t(max)() noexcept { return Max; }

    /// Adds `update` permits, and wakes waiters for them. Reports misuse::count_out_of_range if `update` is
    /// negative or would take the count past max().
    __device__ void release(std::ptrdiff_t update = 1, place where = place::current()) {
        const auto fits = [update](u64 word) { return update >= 0 && update <= room_in(word); };
        const auto raised = [&](u64 word) {
            return fits(word) ? word + one * static_cast<u64>(update) : word;
        };
        u64 before = 0;
        // Far below the maximum, a plain add spares thousands of lanes a contest of compare-exchanges.
        if (update == 1 && room_in(word_.load()) > all_lanes) {
            before = word_.add<order::release>(one);
        } else {
            before = detail::update_together<order::release>(word_.bits(), raised);
        }
        if (fits(before))
            count_word::wake(before, this,
                             static_cast<detail::u32>(detail::smaller<u64>(static_cast<u64>(update), ~0U)));
        detail::expect(
            fits(before), misuse::count_out_of_range,
            "this would take the semaphore past max(); release only what was acquired, or raise its maximum",
            where);
    }

    /// Waits for a permit, and takes it. Reports misuse::same_wave_wait if several lanes of a wave call
    /// together.
    __device__ void acquire(place where = place::current()) {
        if (detail::expect_one_lane(this, where)) try_acquire_by(detail::deadline::never(), where);
    }

    /// Takes a permit if there is one, and returns whether it did.
    __device__ bool try_acquire(place where = place::current()) noexcept {
        const detail::lane_group group(this);
        // The lane that takes the permits also acquires, and the group's sync passes that on to the others.
        const u64 before = group.once([&] {
            const u64 taken = take(group.size());
            return count_in(taken) <= 0 || settle(taken, where) ? taken : taken & has_repaid;
        });
        if (group.rank() == 0 && (before & has_repaid) != 0) wake_for_what_is_left();
        return count_in(before) > group.rank();
    }

    /// \{
    /// Takes a permit unless the time runs out first, and returns whether it did.
    template <class Duration>
    __device__ bool try_acquire_for(const Duration& duration, place where = place::current()) {
        return try_acquire_by(detail::deadline::after(duration), where);
    }

    template <class TimePoint>
    __device__ bool try_acquire_until(const TimePoint& time, place where = place::current()) {
        return detail::try_on_device_until(
            time, [&](detail::deadline limit) { return try_acquire_by(limit, where); });
    }
    /// \}

private:
    static constexpr std::ptrdiff_t all_lanes = 1 << 24;  // No GPU runs this many lanes at once.

    static constexpr u64 has_repaid = count_word::mark;  ///< `take` returns this in place of the mark.
    /// A taker sets this bit to check that atomics have an effect on this memory.
    static constexpr u64 was_taken = 2;
    static constexpr u64 one = 4;
    static constexpr u64 most_owed = u64{1} << 32;

    __device__ static std::ptrdiff_t count_in(u64 word) {
        return detail::as_count((word + most_owed * one) / one - most_owed);
    }
    __device__ static std::ptrdiff_t room_in(u64 word) {
        return detail::smaller(Max, detail::largest_count) -
               detail::larger<std::ptrdiff_t>(count_in(word), 0);
    }

    /// Takes as many of the `wanted` permits as there are, and returns what the word held. No lane has to try
    /// again: it subtracts all that it wants, and gives back what was not there.
    __device__ u64 take(detail::u32 wanted) {
        const u64 seen = word_.load();
        if (count_in(seen) <= 0) return 0;
        const u64 before = word_.add<order::relaxed>(0 - one * wanted);
        return count_in(before) >= wanted ? before & ~count_word::mark : repay(before, wanted);
    }

    /// Gives back what `take` overdrew. That debt may have hidden a release from this caller and from others.
    __device__ HIPTHREADS_OUTLINED u64 repay(u64 before, detail::u32 wanted) {
        std::ptrdiff_t got = detail::larger<std::ptrdiff_t>(count_in(before), 0);
        while (got < wanted) {
            const u64 owed = one * static_cast<u64>(wanted - got);
            if (count_in(word_.add<order::relaxed>(owed) + owed) <= 0) break;
            const std::ptrdiff_t found = count_in(word_.add<order::relaxed>(0 - owed));
            got += detail::larger<std::ptrdiff_t>(found, 0);
        }
        return one * static_cast<u64>(got) | (before & was_taken) | has_repaid;
    }

    __device__ bool settle(u64 before, place where) {
        if (detail::platform::may_drop_atomics && (before & was_taken) == 0) {
            word_.set<order::relaxed>(was_taken);
            if (!detail::expect_effect(detail::has_any(word_.bits(), was_taken), where)) return false;
        }
        word_.acquire();
        return true;
    }

    __device__ bool try_acquire_by(detail::deadline limit, place where) {
        if (try_acquire(where)) return true;
        const bool has_taken = wait_for_one(limit, where);
        wake_for_what_is_left();
        return has_taken && settle(0, where);
    }

    __device__ HIPTHREADS_OUTLINED bool wait_for_one(detail::deadline limit, place where) {
        const detail::watch has_permits =
            detail::watch::within(word_.bits(), one, one * detail::largest_count, ~(one - 1));
        const bool has_taken =
            word_.wait({detail::wait_style(detail::wait_kind::semaphore).one_at_a_time(), this, where}, limit,
                       {this, has_permits}, [this] { return count_in(take(1)) > 0; });
        detail::platform::reconverge();
        return has_taken;
    }

    /// Wakes a waiter if permits are left, since the sweep wakes only one and a debt may have hidden some.
    __device__ void wake_for_what_is_left() {
        const u64 word = word_.load();
        if (count_in(word) > 0) count_word::wake(word, this, 1);
    }

    count_word word_;  ///< The count is above the two flags, and is negative while takers owe permits.
};

/// A counting_semaphore with at most one permit.
using binary_semaphore = counting_semaphore<1>;

}  // namespace hipthreads
