// Waiting until a time on any clock. A wait is timed on steady_clock, so the other one is then asked again.
#pragma once

#include <hip/__base/clock.h>

namespace hipthreads::detail {

HIPTHREADS_EITHER_SIDE
template <class Clock> __host__ __device__ auto read_clock() {
    HIPTHREADS_BY_SIDE((platform::refuse_host_clock<Clock>();), ())
    return Clock::now();
}

/// Returns the deadline for a time_point of any library.
template <class TimePoint> __host__ __device__ deadline deadline_at(const TimePoint& time) {
    const double then = detail::nanoseconds_in(time.time_since_epoch());
    const double now =
        detail::nanoseconds_in(detail::read_clock<typename TimePoint::clock>().time_since_epoch());
    // A double cannot hold an epoch to the nanosecond, and a wait must not end early.
    const double rounding = larger(now, -now) * 0x1p-50;
    return deadline::after_nanoseconds(then - now + rounding);
}

template <class TimePoint> __host__ __device__ bool has_come(const TimePoint& time) {
    const auto now = detail::read_clock<typename TimePoint::clock>();
    const double left =
        detail::nanoseconds_in(time.time_since_epoch()) - detail::nanoseconds_in(now.time_since_epoch());
    // The exact comparison would overflow for a time that is far away.
    return larger(left, -left) < 1e6 ? !(now < time) : !(left > 0);
}

/// Calls `attempt(deadline)` until it succeeds or the time has come. One that fails early was skipped as
/// misuse.
HIPTHREADS_EITHER_SIDE
template <class TimePoint, class Attempt>
__host__ __device__ bool try_until(const TimePoint& time, Attempt attempt) {
    for (;;) {
        const deadline limit = detail::deadline_at(time);
        if (attempt(limit)) return true;
        if (std::is_same_v<typename TimePoint::clock, steady_clock> || limit.left() != 0 ||
            detail::has_come(time))
            return false;
    }
}

/// This is for a call that is only device code. There nvcc's error for a clock of the host's can name the
/// user's line.
template <class TimePoint, class Attempt>
__device__ bool try_on_device_until(const TimePoint& time, Attempt attempt) {
    static_cast<void>(false && (static_cast<void>(TimePoint::clock::now()), true));
    return detail::try_until(time, attempt);
}

}  // namespace hipthreads::detail
