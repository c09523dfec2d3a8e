// Users get these names from <hip/coordination>.
#pragma once

#include <hip/__sync/count.h>

namespace hipthreads {

/// A counter that only goes down, and on which lanes wait until it is zero.
///
/// Threads and kernels may use it, from any set of lanes, and each lane's call counts. It may be in the same
/// kinds of memory as a hip::mutex. The lanes of a kernel must not wait for a block that is not resident.
class latch {
    using place = detail::source_location;
    using order = detail::order;
    using word = detail::wait_word<detail::u64>;

public:
    /// Makes a latch whose count is zero.
    constexpr latch() = default;

    /// Makes a latch with that count.
    ///
    /// The host may call this too. A count outside 0 to max() is misuse::count_out_of_range on the device,
    /// and throws `std::system_error` on the host.
    __host__ __device__ constexpr explicit latch(std::ptrdiff_t expected, place where = place::current())
        : word_(one * detail::initial_count(expected, (max)(), where)) {}
    latch(const latch&) = delete;
    latch& operator=(const latch&) = delete;

    /// Returns the largest count. The host may call this too.
    __host__ __device__ static constexpr std::ptrdiff_t(max)() noexcept { return detail::largest_count; }

    /// Lowers the count by `update`, and does not wait. Reports misuse::count_out_of_range if `update` is
    /// negative or more than the count.
    __device__ void count_down(std::ptrdiff_t update = 1, place where = place::current()) {
        arrive(update, where);
    }

    /// Returns whether the count is zero.
    __device__ bool try_wait() const noexcept {
        if (!open().holds()) return false;
        word_.acquire();
        return true;
    }

    /// Waits until the count is zero.
    __device__ HIPTHREADS_OUTLINED void wait(place where = place::current()) const {
        word_.wait({detail::wait_kind::latch, this, where}, detail::deadline::never(), {this, open()});
        word_.acquire();
    }

    /// Calls count_down() and then wait().
    __device__ void arrive_and_wait(std::ptrdiff_t update = 1, place where = place::current()) {
        if (arrive(update, where)) wait(where);
    }

private:
    static constexpr detail::u64 one = 2;

    __device__ static std::ptrdiff_t count_in(detail::u64 bits) { return detail::as_count(bits) >> 1; }
    __device__ detail::watch open() const {
        return detail::watch::within(word_.bits(), detail::bit(63), 0, ~word::mark);
    }

    __device__ bool arrive(std::ptrdiff_t update, place where) {
        const auto fits = [update](detail::u64 bits) {
            return update == 0 || (update > 0 && update <= count_in(bits));
        };
        const auto lowered = [&](detail::u64 bits) {
            return fits(bits) ? bits - one * static_cast<detail::u64>(update) : bits;
        };
        // A single arrival too many can only push an open latch below zero, where it is still open.
        const detail::u64 before = update == 1
                                       ? word_.add<order::release>(0 - one)
                                       : detail::update_together<order::release>(word_.bits(), lowered);
        if (count_in(before) == update) word::wake(before, this);
        detail::platform::reconverge();
        return detail::expect(
            fits(before), misuse::count_out_of_range,
            "this would take the latch below zero; construct it with one count for each arriving lane",
            where);
    }

    word word_;  ///< The count is in the bits above the mark.
};

}  // namespace hipthreads
