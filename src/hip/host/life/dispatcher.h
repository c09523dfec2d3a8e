// Gets the host's threads to the scheduler, and the scheduler up and down.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <set>

#include "resources.h"

namespace hipthreads::detail {

/// The scheduler is launched by the spawn that finds it down. When it has been idle it asks to leave, and
/// that is granted under the mutex that spawns take, so a thread is either seen by this launch or starts the
/// next.
///
/// It may also pause: leave with threads that wait for the host. It is then launched now and then, to look at
/// them.
///
/// While it is up, no HIP call is made under the mutex: a user's call can hold the driver's lock while it
/// waits for the scheduler to leave. Once the dispatcher is over, the resources are not touched again.
class dispatcher {
public:
    dispatcher(int device, device_resources& resources) : device_(device), resources_(&resources) {}

    int device() const noexcept { return device_; }

    void post(thread_record& thread);
    /// Under a hold.
    void post_held(const std::vector<thread_record*>& threads);

    void start_if_down();
    /// Brings the scheduler up, and keeps it so until `let_go`.
    void hold();
    void let_go() noexcept;
    void ask_for_count();
    /// Returns its number.
    u32 ask_for_listing();
    /// False if there is sure to be none.
    bool has_threads();
    /// Under a hold. There is no pause until that join's kernel has ended.
    void count_stream_join();
    /// Under a hold, before that. If many streams then wait for threads, it has the pool kept full until they
    /// go on. True unless it was being kept so already.
    bool begins_to_need_full_pool(hipStream_t stream);

    bool is_up() const noexcept { return is_up_.load(std::memory_order_acquire); }
    /// Of the launch that is up, or else of the next.
    u32 launch() const noexcept { return launch_.load(std::memory_order_relaxed); }
    /// True once that launch has been told to leave.
    bool leaves_within(u32 number, std::chrono::milliseconds time) noexcept;

    /// Tells the scheduler to leave. The first reason stands.
    void fail(const error& reason) noexcept;
    /// As `fail`, when the mailbox may be gone.
    void abandon(const error& reason) noexcept;
    /// Takes no more threads, if the scheduler is down within that time. True if the dispatcher is over.
    bool try_to_close(bool drops_paused_threads, std::chrono::milliseconds time) noexcept;
    /// Failed or closed.
    bool is_over() const noexcept { return is_over_.load(std::memory_order_acquire); }
    bool has_failed() const noexcept { return has_failed_.load(std::memory_order_acquire); }
    void throw_if_failed();
    void throw_if_over();

    /// From now on only a post or a hold brings paused threads back. With `pauses`, they are paused whenever
    /// nothing holds the scheduler.
    void begin_exit(bool pauses) noexcept;
    bool is_exiting() const noexcept { return is_exiting_.load(std::memory_order_relaxed); }

    // For the service thread.

    /// Waits that long, and then until the scheduler is up or paused threads are due for a look. False once
    /// the dispatcher is over, or after `end`.
    bool rest(std::chrono::nanoseconds period);
    /// Brings paused threads back.
    void look_at_paused();
    /// Posts what had no room in the ring, and answers the scheduler's wishes to leave.
    void tend();
    /// How many threads were made after the first `count`.
    u64 made_after(u32 count);
    void end() noexcept;

private:
    using lock_type = std::unique_lock<std::mutex>;
    using clock = std::chrono::steady_clock;

    void throw_if_over(const lock_type& lock) const;
    bool try_post(thread_record& thread, const lock_type& lock);
    void post_or_queue(thread_record& thread, const lock_type& lock);
    void bring_up(const lock_type& lock);
    void tell_to_leave(const lock_type& lock) noexcept;
    void publish_requests(const lock_type& lock) noexcept;
    void set_over(const error& reason, bool is_failure, const lock_type& lock) noexcept;

    const int device_;
    device_resources* const resources_;

    // Changed under the mutex.
    std::atomic<bool> is_over_{false};
    std::atomic<bool> has_failed_{false};
    std::atomic<bool> is_up_{false};
    std::atomic<bool> is_exiting_{false};
    std::atomic<u32> launch_{first_launch};

    std::mutex mutex_;
    std::condition_variable changed_;
    u32 posted_ = 0;
    u32 listings_ = 0;
    std::size_t holds_ = 0;
    std::deque<thread_record*> backlog_;    ///< Threads for which the ring has no room yet.
    std::set<hipStream_t> joined_streams_;  ///< Since the last time that no stream waited for a thread.
    std::optional<error> reason_;           ///< Why it is over.
    bool wants_count_ = false;
    bool pauses_ = false;
    bool is_ending_ = false;

    u32 answered_pause_ = 0;
    bool is_paused_ = false;         ///< The last launch left threads behind.
    clock::time_point first_pause_;  ///< Of those that have followed each other closely.
    clock::time_point last_look_;
    clock::time_point next_look_;
};

}  // namespace hipthreads::detail
