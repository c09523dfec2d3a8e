// Users get these names from <hip/coordination>.
#pragma once

#include <hip/__sync/count.h>

#include <utility>

namespace hipthreads {
namespace detail {

struct no_completion {
    __host__ __device__ void operator()() const noexcept {}
};

/// A phase_counter is a barrier without its completion function.
///
/// state_ bits | meaning
/// 63..32      | arrivals still to come; 0 or less while the last one completes the phase
/// 31..0       | the phase
///
/// Waiters poll a copy of the phase in another cache line, where they do not hold up the arrivals. That copy
/// is a wait_word, whose lowest bit is the mark.
class phase_counter {
public:
    struct arrival {
        u32 phase;
        bool is_counted;  ///< This is false if the arrival was skipped as misuse.
        bool is_last;
    };

    constexpr phase_counter() = default;
    __host__ __device__ constexpr explicit phase_counter(u64 expected)
        : state_(expected << 32 | first_phase), expected_(static_cast<u32>(expected)) {}

    __device__ arrival arrive(std::ptrdiff_t count, source_location where) {
        const auto fits = [count](u64 state) { return count > 0 && count <= pending(state); };
        const auto lowered = [&](u64 state) {
            return fits(state) ? state - (static_cast<u64>(count) << 32) : state;
        };
        // A single arrival is too many only when none is pending, and the next phase then overwrites it.
        const u64 before = count == 1 ? anywhere::fetch_sub<order::release, scope::device>(state_, bit(32))
                                      : update_together<order::release>(state_, lowered);
        const bool is_counted = expect(
            fits(before), misuse::count_out_of_range,
            "more arrivals than the barrier expects in this phase; each arriving lane counts as one", where);
        const bool is_last = is_counted && count == pending(before);
        if (is_last) anywhere::acquire_after<scope::device>(state_);
        return {static_cast<u32>(before), is_counted, is_last};
    }

    __device__ void change_expected(int change) {
        anywhere::fetch_add<order::relaxed, scope::device>(expected_, static_cast<u32>(change));
    }

    __device__ void end_phase(u32 phase) {
        const u64 expected = anywhere::load<order::relaxed, scope::device>(expected_);
        anywhere::store<order::relaxed, scope::device>(state_,
                                                       expected << 32 | static_cast<u32>(phase + one_phase));
        phase_word::wake(published_phase_.add<order::release>(one_phase), key_of(phase));
    }

    __device__ void wait(u32 phase, source_location where) const {
        if (!holds_shortly(200, [&] { return has_ended(phase); })) wait_long(phase, where);
        published_phase_.acquire();
    }

private:
    using phase_word = wait_word<u32>;

    /// The phase starts just below its wrap, so that every test reaches the wrap, not only an hour's run.
    static constexpr u32 first_phase = ~0U - 5;
    static constexpr u32 one_phase = 2;

    __device__ static int pending(u64 state) { return static_cast<int>(state >> 32); }

    __device__ bool has_ended(u32 phase) const {
        return static_cast<int>(published_phase_.load() - phase) > int{phase_word::mark};
    }

    /// The key alternates, since the first threads to wake park for the next phase while others still wake.
    __device__ const void* key_of(u32 phase) const { return rest_of_line_ + (phase & one_phase); }

    __device__ HIPTHREADS_OUTLINED void wait_long(u32 phase, source_location where) const {
        const watch ended =
            watch::within(published_phase_.bits(), phase + one_phase, phase + bit(31), ~phase_word::mark);
        published_phase_.wait({wait_kind::barrier, this, where}, deadline::never(), {key_of(phase), ended},
                              [&] { return has_ended(phase); });
    }

    u64 state_ = first_phase;
    u32 expected_ = 0;
    char rest_of_line_[116] = {};
    phase_word published_phase_{first_phase};
};

}  // namespace detail

/// A meeting point for a number of lanes, which can be used for one phase after another.
///
/// Threads and kernels may use it, from any set of lanes, and each lane counts as one arrival. The last
/// arrival of a phase calls the completion function, and then the waiters go on. More arrivals than a phase
/// expects are misuse::count_out_of_range.
///
/// It may be in the same kinds of memory as a hip::mutex. The lanes of a kernel must not wait for a block
/// that is not resident.
template <class Completion = detail::no_completion> class barrier {
    using place = detail::source_location;

public:
    /// Stands for one call of arrive(), and is passed to wait().
    class arrival_token {
        friend barrier;
        __device__ explicit arrival_token(detail::phase_counter::arrival arrival) : arrival_(arrival) {}
        detail::phase_counter::arrival arrival_;
    };

    /// Makes a barrier that expects no arrivals.
    constexpr barrier() = default;

    /// Makes a barrier that expects that many arrivals in each phase.
    ///
    /// The host may call this too. A count outside 0 to max() is misuse::count_out_of_range on the device,
    /// and throws `std::system_error` on the host.
    HIPTHREADS_EITHER_SIDE
    __host__
    __device__ constexpr explicit barrier(std::ptrdiff_t expected, Completion completion = Completion(),
                                          place where = place::current())
        : counter_(detail::initial_count(expected, (max)(), where)), completion_(std::move(completion)) {}
    barrier(const barrier&) = delete;
    barrier& operator=(const barrier&) = delete;

    /// Returns the largest number of arrivals that a barrier can expect. The host may call this too.
    __host__ __device__ static constexpr std::ptrdiff_t(max)() noexcept { return 0x7fff'ffff; }

    /// Counts `update` arrivals, which must be at least one, and does not wait.
    [[nodiscard]] __device__ arrival_token arrive(std::ptrdiff_t update = 1, place where = place::current()) {
        static_cast<void>(&barrier::move_on_device);
        const detail::phase_counter::arrival arrival = counter_.arrive(update, where);
        if (arrival.is_last) {
            completion_();
            counter_.end_phase(arrival.phase);
        }
        // The last lane must be done before its siblings start to wait for it.
        detail::platform::reconverge();
        return arrival_token(arrival);
    }

    /// Waits for the end of the phase in which `token` arrived.
    __device__ void wait(arrival_token&& token, place where = place::current()) const {
        if (token.arrival_.is_counted && !token.arrival_.is_last) counter_.wait(token.arrival_.phase, where);
    }

    /// Counts one arrival, and waits for the end of the phase.
    __device__ void arrive_and_wait(place where = place::current()) { wait(arrive(1, where), where); }

    /// Counts one arrival, and makes all later phases expect one fewer. It does not wait.
    __device__ void arrive_and_drop(place where = place::current()) {
        counter_.change_expected(-1);
        if (!arrive(1, where).arrival_.is_counted) counter_.change_expected(+1);
    }

private:
    /// Makes nvcc check that the device can move a Completion, which it does not check in the constructor.
    __device__ static void move_on_device(Completion& completion) {
        [[maybe_unused]] const Completion moved(std::move(completion));
    }

    detail::phase_counter counter_;
    Completion completion_{};
};

HIPTHREADS_GUIDE barrier(std::ptrdiff_t) -> barrier<>;
template <class Completion> HIPTHREADS_GUIDE barrier(std::ptrdiff_t, Completion) -> barrier<Completion>;

}  // namespace hipthreads
