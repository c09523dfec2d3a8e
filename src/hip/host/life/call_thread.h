// The host thread that makes the HIP calls for which the scheduler asks: launches, and more storage.
#pragma once

#include <thread>

#include "dispatcher.h"

namespace hipthreads::detail {

/// Not the service thread, since a user's call can block these until the scheduler has left.
class call_thread {
public:
    call_thread(dispatcher& threads, device_resources& resources)
        : dispatcher_(threads), resources_(resources) {}

    void start(int device);
    void join() noexcept;
    /// Returns when no errand is under way or asked for, or after that time.
    void wait_until_idle(std::chrono::duration<double> time) noexcept;

    /// Cheap enough for each spawn and each poll of a join, which thus see an order before the service
    /// thread.
    void look_for_crew_orders() noexcept;
    void look_for_storage_order() noexcept;
    /// Has a kernel launched after this call. The refreshing gate then shows the pass that is returned.
    gate_pass ask_for_refresh() noexcept;

    /// Has a harmless call made. True if the last one has not returned.
    bool probe_driver() noexcept;

private:
    void call() noexcept;
    void make_calls();

    dispatcher& dispatcher_;
    device_resources& resources_;
    std::atomic<u32> seen_orders_{0};
    std::atomic<bool> is_probing_{false};
    std::atomic<u64> refreshes_{0};
    u64 launched_refreshes_ = 0;
    u32 launched_[most_crews + 1] = {};

    std::mutex mutex_;
    std::condition_variable changed_;
    bool is_called_ = false;
    bool is_busy_ = false;
    bool is_ending_ = false;
    std::thread thread_;
};

}  // namespace hipthreads::detail
