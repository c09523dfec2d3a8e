#include "watchdog.h"

#include <hip/__host/settings.h>

#include <atomic>
#include <chrono>
#include <future>
#include <thread>

#include "report_output.h"
#include "stall_report.h"
#include "trace_buffer.h"

namespace hipthreads::detail {
namespace {

/// The low half counts the calls in progress, and the high half those that have returned.
std::atomic<u64> watched_calls{0};

/// The watchdog has a thread of its own, since a blocked call may hold any of the runtime's locks. And an
/// ordinary kernel may be about to trap while the scheduler is down and its service thread asleep.
void watch_calls(std::future<void> end) {
    using seconds = std::chrono::duration<double>;
    u64 returned = 0;
    seconds blocked{0};
    for (;;) {
        const settings& given = settings::get();
        const seconds period(given.is_traced() ? 0.01 : 0.25);
        if (end.wait_for(period) != std::future_status::timeout) return;
        trace_buffer::answer_requests();
        const u64 calls = watched_calls.load(std::memory_order_relaxed);
        const bool is_blocked =
            std::exchange(returned, calls >> 32) == calls >> 32 && static_cast<u32>(calls) != 0;
        const seconds before = std::exchange(blocked, is_blocked ? blocked + period : seconds(0));
        const seconds limit(given.seconds_for_hip());
        if (before <= limit && blocked > limit) report_stall(describe_blocked_call());
    }
}

struct watchdog {
    std::promise<void> end;
    std::thread thread{watch_calls, end.get_future()};
};

/// It is not destroyed with the static objects, whose destructors may spawn.
watchdog* running_watchdog = nullptr;

}  // namespace

void start_watchdog() { running_watchdog = new watchdog; }

void stop_watchdog() noexcept {
    const std::unique_ptr<watchdog> stopped(std::exchange(running_watchdog, nullptr));
    if (stopped == nullptr) return;
    stopped->end.set_value();
    stopped->thread.join();
}

watched_time::watched_time() noexcept { watched_calls.fetch_add(1, std::memory_order_relaxed); }
watched_time::~watched_time() { watched_calls.fetch_add(bit(32) - 1, std::memory_order_relaxed); }

}  // namespace hipthreads::detail
