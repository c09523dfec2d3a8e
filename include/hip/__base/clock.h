// Users get these names from <hip/thread>.
#pragma once

#include <hip/__base/bits.h>

#include <chrono>

namespace hipthreads {

/// A monotonic clock for the host and the device.
///
/// The two sides have different epochs, so pass durations between them, and not time points.
struct steady_clock {
    /// \{
    /// The clock counts in nanoseconds, and these are the types that the standard asks of a clock.
    using duration = std::chrono::nanoseconds;
    using rep = duration::rep;
    using period = duration::period;
    using time_point = std::chrono::time_point<steady_clock>;
    /// \}

    /// The clock never goes back.
    static constexpr bool is_steady = true;

    /// Returns the time. The host, threads and kernels may call it, from any set of lanes.
    __host__ __device__ static time_point now() noexcept {
        HIPTHREADS_BY_SIDE((return time_point(duration(detail::platform::nanoseconds()));),
                           (return time_point(std::chrono::steady_clock::now().time_since_epoch());))
    }
};

namespace detail {

inline constexpr u64 microsecond = 1000;
inline constexpr u64 millisecond = 1000 * microsecond;

/// Later than any time.
inline constexpr u64 no_time = ~u64{0};

/// A century and a half: as good as for ever, and safe to add to any clock.
inline constexpr u64 longest_wait = bit(62);

/// Returns the nanoseconds in any library's duration, in a type that cannot overflow.
template <class Duration> __host__ __device__ constexpr double nanoseconds_in(const Duration& duration) {
    using period = typename Duration::period;
    return static_cast<double>(duration.count()) * (1e9 * period::num / period::den);
}

__host__ __device__ inline u64 steady_nanoseconds() {
    return static_cast<u64>(steady_clock::now().time_since_epoch().count());
}

/// When a wait gives up, on steady_clock.
class deadline {
public:
    __host__ __device__ static constexpr deadline never() { return deadline(no_time); }

    template <class Duration> __host__ __device__ static deadline after(const Duration& duration) {
        return after_nanoseconds(detail::nanoseconds_in(duration));
    }

    __host__ __device__ static deadline after_nanoseconds(double wait) {
        if (!(wait > 0)) return deadline(0);
        const u64 rounded_up = static_cast<u64>(smaller(wait, static_cast<double>(longest_wait))) + 1;
        return deadline(steady_nanoseconds() + rounded_up);
    }

    __host__ __device__ constexpr bool is_set() const { return time_ != never().time_; }
    __host__ __device__ constexpr u64 time() const { return time_; }
    __host__ __device__ constexpr u64 left_at(u64 now) const { return now < time_ ? time_ - now : 0; }
    __host__ __device__ u64 left() const { return left_at(steady_nanoseconds()); }

private:
    __host__ __device__ constexpr explicit deadline(u64 time) : time_(time) {}

    u64 time_;
};

}  // namespace detail
}  // namespace hipthreads
