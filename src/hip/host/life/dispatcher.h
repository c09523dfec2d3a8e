// The dispatcher gets the host's threads to the scheduler, and brings the scheduler up and down.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <set>

#include "resources.h"

namespace hipthreads::detail {

/// from         | to     | when
/// down, paused | up     | a thread is posted, or something holds the scheduler
/// paused       | up     | it is time to look at the threads that stayed behind
/// up           | down   | the keeper asks to leave, and there is no thread and no group with a spawner
/// up           | paused | the keeper asks to leave, and there is one
/// down, paused | closed | hip::shutdown, or a reset
/// any of those | failed | a thread traps, a HIP call fails, or the device is reset behind our back
enum class phase { down, up, paused, closed, failed };

/// A request to leave is granted under the mutex that spawns take. So a thread is either seen by this launch
/// or starts the next.
///
/// While the scheduler is up, no HIP call is made under the mutex: a user's call can hold the driver's lock
/// while it waits for the scheduler to leave. Once the dispatcher is closed or has failed, it is *over*, and
/// does not touch the resources again.
class dispatcher {
public:
    dispatcher(int device, device_resources& resources) : device_(device), resources_(&resources) {}

    int device() const noexcept { return device_; }

    void post(thread_record& thread);
    /// Posts the thread only if that launches the scheduler.
    bool try_to_post_with_launch(thread_record& thread);
    /// The caller must hold the scheduler.
    void post_held(const std::vector<thread_record*>& threads);
    /// Returns how many threads were made after the first `count`.
    u64 made_after(u32 count);

    void start_if_down();
    /// Brings the scheduler up, and keeps it so until `let_go`.
    void hold();
    void let_go() noexcept;

    /// A kernel cannot launch the scheduler, so that only pauses while a group has given out a spawner.
    void count_group(int change) noexcept { groups_.fetch_add(change, std::memory_order_relaxed); }
    bool has_groups() const noexcept { return groups_.load(std::memory_order_relaxed) != 0; }

    /// The caller must hold the scheduler. There is no pause until that join's kernel has ended.
    void count_stream_join();
    /// This comes before count_stream_join. If many streams then wait for threads, it has the pool kept full
    /// until they go on, and returns true unless the pool was being kept so already.
    bool begins_to_need_full_pool(hipStream_t stream);

    phase now() const noexcept { return phase_.load(std::memory_order_acquire); }
    bool is_up() const noexcept { return now() == phase::up; }
    bool is_over() const noexcept { return now() >= phase::closed; }
    bool has_failed() const noexcept { return now() == phase::failed; }
    void throw_if_failed();
    void throw_if_over();

    /// Returns the number of the launch that is up, or else of the next.
    u32 launch() const noexcept { return launch_.load(std::memory_order_relaxed); }
    /// Returns true if that launch is told to leave within that time, or has been already.
    bool leaves_within(u32 number, std::chrono::milliseconds time) noexcept;

    /// A launch that is due leaves as soon as it may, so that a wait for the device is not starved.
    bool is_due() const noexcept { return due_launch_.load(std::memory_order_relaxed) == launch(); }
    void make_due() noexcept { due_launch_.store(launch(), std::memory_order_relaxed); }
    /// A caller uses this when the launch has threads that keep it up. The launch becomes due again later.
    void put_off_leaving() noexcept { due_launch_.store(0, std::memory_order_relaxed); }

    /// Tells the scheduler to leave. The first reason stands.
    void fail(const error& reason) noexcept;
    /// Works like `fail`, but does not touch the mailbox, which may be gone.
    void abandon(const error& reason) noexcept;
    /// Takes no more threads, if the scheduler is down within that time. Returns whether the dispatcher is
    /// over.
    bool try_to_close(bool drops_paused_threads, std::chrono::milliseconds time) noexcept;

    /// From now on only a post or a hold brings paused threads back. With `pauses`, they are paused whenever
    /// nothing holds the scheduler.
    void begin_exit(bool pauses) noexcept;
    bool is_exiting() const noexcept { return exit_.load(std::memory_order_relaxed) != exit_mode::not_begun; }

    // These are for the port's server.

    /// Fills in the part of an answer that is the dispatcher's.
    void fill_in(host_answer& answer);
    /// If the request holds, this fills in `given`, calls `answer` with it, and then tells the scheduler to
    /// leave. The mailbox may be gone after that.
    bool try_to_dismiss(const leave_request& request, host_answer given,
                        const std::function<void(const host_answer&)>& answer);

    // These are for the service thread.

    /// Waits that long, and then until the scheduler is up or paused threads are due for a look. Returns
    /// false once the dispatcher is over, or after `end`.
    bool rest(std::chrono::nanoseconds period);
    /// Brings paused threads back.
    void look_at_paused();
    /// Posts what had no room in the ring, and makes an old launch due.
    void tend();
    void end() noexcept;

private:
    using lock_type = std::unique_lock<std::mutex>;
    using clock = std::chrono::steady_clock;

    enum class exit_mode { not_begun, threads_run_on, threads_are_paused };

    void enter(phase next, const lock_type& lock) noexcept;
    void throw_if_over(const lock_type& lock) const;
    void post(thread_record& thread, const lock_type& lock);
    bool try_post(thread_record& thread, const lock_type& lock);
    void post_or_queue(thread_record& thread, const lock_type& lock);
    void bring_up(const lock_type& lock);
    void tell_to_leave(phase next, const lock_type& lock) noexcept;
    void fill_in(host_answer& answer, const lock_type& lock) const;

    const int device_;
    device_resources* const resources_;
    std::atomic<int> groups_{0};
    std::atomic<u32> due_launch_{0};

    // These change under the mutex.
    std::atomic<phase> phase_{phase::down};
    std::atomic<exit_mode> exit_{exit_mode::not_begun};
    std::atomic<u32> launch_{first_launch};

    std::mutex mutex_;
    std::condition_variable changed_;
    std::optional<error> reason_;  ///< It says why the dispatcher is over.
    bool is_service_ending_ = false;
    u32 posted_ = 0;
    std::deque<thread_record*> backlog_;  ///< The ring has no room for these threads yet.
    std::size_t holds_ = 0;

    u32 stream_joins_ = 0;
    u32 full_pool_until_ = 0;
    std::set<hipStream_t> joined_streams_;  ///< It is cleared whenever no stream waits for a thread.

    clock::time_point launched_at_;
    clock::time_point last_due_;
    clock::time_point first_pause_;  ///< Since then, each launch has only looked at the paused threads.
    clock::time_point next_look_;
};

}  // namespace hipthreads::detail
