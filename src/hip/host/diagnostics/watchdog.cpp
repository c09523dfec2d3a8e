#include "watchdog.h"

#include <hip/__host/settings.h>

#include <atomic>
#include <chrono>
#include <future>
#include <thread>

#include "report_output.h"
#include "stall_report.h"
#include "trace_buffer.h"
#include "trace_file.h"

namespace hipthreads::detail {
namespace {

/// The low half counts the calls in progress, and the high half those that have returned.
std::atomic<u64> watched_calls{0};

/// On a thread of its own, as the call may hold any of the runtime's locks.
void watch_calls(const std::shared_future<void>& end) {
    constexpr unsigned looks = 8;
    const std::chrono::duration<double> period(settings::get().seconds_for_hip() / looks);
    u64 returned = 0;
    for (u64 in_vain = 0; end.wait_for(period) == std::future_status::timeout;) {
        const u64 calls = watched_calls.load(std::memory_order_relaxed);
        const bool is_blocked =
            std::exchange(returned, calls >> 32) == calls >> 32 && static_cast<u32>(calls) != 0;
        in_vain = is_blocked ? in_vain + 1 : 0;
        if (in_vain == looks + 1) report_stall(describe_blocked_call());
    }
}

/// An ordinary kernel may be about to trap while the scheduler is down, and its service thread asleep.
void watch_for_traps(const std::shared_future<void>& end) {
    while (end.wait_for(std::chrono::milliseconds(10)) == std::future_status::timeout)
        trace_buffer::answer_requests();
    trace_file::stop_answering();
}

struct watchdog {
    std::promise<void> end;
    std::shared_future<void> has_ended = end.get_future();
    std::thread for_calls{watch_calls, has_ended};
    std::thread for_traps =
        settings::get().is_traced() ? std::thread(watch_for_traps, has_ended) : std::thread();
};

/// Not destroyed with the static objects, whose destructors may spawn.
watchdog* running_watchdog = nullptr;

}  // namespace

void start_watchdog() { running_watchdog = new watchdog; }

void stop_watchdog() noexcept {
    const std::unique_ptr<watchdog> stopped(std::exchange(running_watchdog, nullptr));
    if (stopped == nullptr) return;
    stopped->end.set_value();
    stopped->for_calls.join();
    if (stopped->for_traps.joinable()) stopped->for_traps.join();
}

watched_time::watched_time() noexcept { watched_calls.fetch_add(1, std::memory_order_relaxed); }
watched_time::~watched_time() { watched_calls.fetch_add(bit(32) - 1, std::memory_order_relaxed); }

}  // namespace hipthreads::detail
