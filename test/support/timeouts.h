#pragma once

#include <hip/thread>

#include "device_check.h"

namespace test {

/// For a wait that cannot succeed, in its two timed forms, each of which returns whether it did. They must
/// fail at a limit that is zero, negative or past, and not before one that is to come.
template <class WaitFor, class WaitUntil>
__device__ void check_times_out(WaitFor wait_for, WaitUntil wait_until) {
    using clock = hip::steady_clock;
    using std::chrono::nanoseconds;
    DEVICE_CHECK(!wait_for(0ns) && !wait_for(nanoseconds(-1s)) && !wait_for(nanoseconds::min()));
    DEVICE_CHECK(!wait_until(clock::now() - 1s) && !wait_until(clock::time_point::min()));

    const clock::time_point start = clock::now();
    DEVICE_CHECK(!wait_for(std::chrono::duration<double, std::milli>(1.5)));
    DEVICE_CHECK(clock::now() - start >= 1500us);

    const clock::time_point limit = clock::now() + 1ms;
    DEVICE_CHECK(!wait_until(limit));
    DEVICE_CHECK(clock::now() >= limit);
}

}  // namespace test
