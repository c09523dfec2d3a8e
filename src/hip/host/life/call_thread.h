// The call thread makes the HIP calls for which the scheduler asks: launches, and more storage.
#pragma once

#include <thread>

#include "dispatcher.h"

namespace hipthreads::detail {

/// The service thread cannot make these calls, as a user's call can block them until the scheduler has left.
class call_thread {
public:
    call_thread(dispatcher& threads, device_resources& resources)
        : dispatcher_(threads), resources_(resources) {}

    void start(int device);
    void join() noexcept;
    /// Returns when no call is under way or asked for, or after that time.
    void wait_until_idle(std::chrono::duration<double> time) noexcept;

    /// Has the launches made and the storage added that the request has ordered since the last one.
    void order(const device_request& request);
    /// Takes up again what was ordered just as the last launch left.
    void resume_orders() noexcept;
    /// Has a kernel launched after this call. The refreshing gate then shows the pass that is returned.
    gate_pass ask_for_refresh() noexcept;

    /// Has a harmless HIP call made. Returns true if the previous one has not returned.
    bool probe_driver() noexcept;

private:
    void call() noexcept;
    void make_calls(const device_request& ordered);

    dispatcher& dispatcher_;
    device_resources& resources_;
    std::atomic<bool> is_probing_{false};
    std::atomic<u64> refreshes_{0};
    u64 launched_refreshes_ = 0;
    u32 launched_[most_extra_launches + 1] = {};

    std::mutex mutex_;
    std::condition_variable changed_;
    device_request ordered_{};
    bool has_left_orders_ = false;  ///< The call thread was called while the scheduler was down.
    bool is_called_ = false;
    bool is_busy_ = false;
    bool is_ending_ = false;
    std::thread thread_;
};

}  // namespace hipthreads::detail
