#pragma once

#include <hip/__base/back_off.h>
#include <hip/__base/clock.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "../../../backend/host_interface.h"

namespace hipthreads::detail {

inline std::chrono::nanoseconds back_off(std::chrono::nanoseconds waited, std::chrono::nanoseconds shortest,
                                         std::chrono::nanoseconds longest, u64 share = 8) {
    const auto count = [](std::chrono::nanoseconds time) { return static_cast<u64>(time.count()); };
    return std::chrono::nanoseconds(back_off(count(waited), count(shortest), count(longest), share));
}

/// Passes the host's time between two polls: it spins at first, and then sleeps by the age of the wait.
class poll_pace {
public:
    std::chrono::nanoseconds so_far() const { return std::chrono::steady_clock::now() - start_; }

    void rest(deadline limit) const {
        constexpr std::chrono::microseconds longest_spin{200};
        constexpr std::chrono::milliseconds longest_sleep{1};
        constexpr u64 share_of_age = 64;
        const std::chrono::nanoseconds age = so_far();
        if (age <= longest_spin) return backend::relax();
        const std::chrono::nanoseconds left(smaller(limit.left(), longest_wait));
        std::this_thread::sleep_for(std::min(back_off(age, {}, longest_sleep, share_of_age), left));
    }

private:
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace hipthreads::detail
