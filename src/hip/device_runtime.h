// The host's side of the scheduler on one device.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "device_resources.h"
#include "stall_watch.h"

namespace hipthreads::detail {

/// The kernel is launched by the spawn that finds it down. When it has been idle it asks to leave, and the
/// service thread grants that under the mutex that spawns take, so a thread is either seen by this launch or
/// starts the next.
///
/// The service thread makes no HIP call, and none that may block is made under the mutex: a user's hipFree
/// can hold the driver's lock while it waits for the scheduler to leave.
///
/// After a failure it is not used for new threads. It tells the scheduler to leave, and when the last handle
/// has gone it waits for that and releases its resources. The object itself is never destroyed.
class device_runtime {
public:
    /// For the current device, whose number is `device`. The caller must keep it for ever.
    explicit device_runtime(int device);
    device_runtime(const device_runtime&) = delete;
    device_runtime& operator=(const device_runtime&) = delete;

    /// Null if this runtime is no longer usable.
    thread_record* reserve(std::size_t task_size);
    void start(thread_record& thread, host::entry_point& entry, long long width, source_location where);
    bool await(const thread_record& thread, deadline limit);
    void release(thread_record& record) noexcept;
    void detach(thread_record& record) noexcept;

    /// Needs a reserved record, which keeps the resources alive.
    unsigned hardware_concurrency();

    bool has_failed() const noexcept { return has_failed_.load(std::memory_order_acquire); }
    void throw_if_failed();

    /// After a failure: waits for the scheduler to leave, and releases the resources if no handle is left.
    void retire() noexcept;

    int device() const noexcept { return device_; }
    bool has_handles() const noexcept { return users_.load(std::memory_order_acquire) > 1; }

    /// Waits for the scheduler to leave. One that a fault has stopped never asks to, and is retired.
    void settle() noexcept;

    /// CUDA holds back what threads printed until a stream is synchronised, and drops it at exit.
    void flush_output() noexcept;

    /// At the program's end. False if threads are still running.
    bool shut_down() noexcept;

private:
    using lock_type = std::unique_lock<std::mutex>;

    /// A place that makes threads, with what the device needs of it.
    struct spawn_site {
        const device_runtime* runtime;
        const host::entry_point* point;
        source_location where;
        thread_entry entry;
        source_location pinned;
    };

    const spawn_site& resolve(host::entry_point& point, source_location where);
    void bring_up(const lock_type& lock);
    bool try_post(thread_record& thread, const lock_type& lock);
    void tell_to_leave(const lock_type& lock) noexcept;
    void fail(const error& reason, const lock_type& lock) noexcept;
    bool leaves_shortly(lock_type& lock) noexcept;
    void check_kernel();
    bool was_device_reset();
    void drop_user() noexcept;
    void wait_until_gone() noexcept;

    void serve();
    void serve_once(const lock_type& lock);
    void deliver_fatal_report(const lock_type& lock);
    void watch_for_stall(const lock_type& lock);

    const int device_;
    std::unique_ptr<device_resources> resources_;
    const void* mailbox_address_;
    u64 context_ = 0;  ///< Of the mailbox. It changes if the device is reset.

    /// Reserved records, and one for the runtime itself until it fails.
    std::atomic<std::size_t> users_{1};
    std::atomic<bool> has_failed_{false};
    std::atomic<bool> is_up_{false};         ///< Changed under the mutex.
    std::atomic<bool> is_abandoned_{false};  ///< The device is lost or reset, so nothing can be released.
    std::atomic<unsigned> concurrency_{0};

    std::mutex mutex_;
    std::condition_variable changed_;
    u32 launch_ = 1;  ///< The one that is up, or else the next.
    u32 posted_ = 0;
    u64 last_id_ = before_first_id(0);
    unsigned holds_ = 0;                  ///< Callers that need the scheduler to stay up.
    std::deque<thread_record*> backlog_;  ///< Threads for which the ring has no room yet.
    std::optional<error> failure_;
    bool is_ending_ = false;
    stall_watch stalls_;

    std::mutex teardown_mutex_;
    bool is_gone_ = false;
    std::thread service_;
};

/// Each back end's hipDeviceReset calls this first. False, with a message, if the reset must be refused.
bool prepare_for_reset() noexcept;

}  // namespace hipthreads::detail
