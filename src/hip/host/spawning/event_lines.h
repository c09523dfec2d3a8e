// Ordered threads share one launch by waiting in these lines.
#pragma once

#include <functional>
#include <map>
#include <thread>

#include "../life/call_thread.h"

namespace hipthreads::detail {

/// A report says this of a thread that waits for its stream.
struct held_since {
    source_location made_at;
    std::chrono::steady_clock::time_point time;
    bool is_by_default;
};

/// A key is a stream with a host thread, as one handle may name another stream in each host thread. The
/// default stream's key is all zero.
using line_key = std::pair<const void*, std::thread::id>;

/// An event is recorded for each thread, and the thread stays on the host. Whoever finds that event complete,
/// a later spawn, a join or the service thread, asks for a launch that refreshes the workers' caches, where
/// the platform needs that. Once that has run, the thread is posted. Meanwhile it holds the scheduler up, so
/// that a wait for the device waits for it too.
///
/// The event must be recorded by the spawn itself. A later one would cover later work too, which may be
/// waiting for the thread.
class event_lines {
public:
    event_lines(dispatcher& threads, const mailbox& box, call_thread& calls)
        : dispatcher_(threads), box_(box), calls_(calls) {}

    void add(thread_record& thread, hipStream_t stream, line_key key, held_since since, bool is_in_burst);

    bool holds_any() const noexcept { return holds_any_.load(std::memory_order_relaxed); }
    bool has(line_key key);
    u64 count();
    void for_first_of_each(const std::function<void(const held_since&)>& visit);

    /// Posts the threads that may start. It only makes HIP calls that no other host thread can block.
    void release_due() noexcept;
    /// The service thread calls this, so as not to get in the way of a loop of spawns. It returns true if it
    /// had to look, and some threads are still held.
    bool release_due_unless_tended() noexcept;

private:
    using clock = std::chrono::steady_clock;

    struct held_thread {
        thread_record* record;
        unique_event due;
        held_since since;
    };

    /// A batch holds threads whose events are complete, and the refresh that they wait for.
    struct batch {
        std::vector<thread_record*> records;
        gate_pass refresh;
        clock::time_point asked_at;
    };

    /// A line holds the threads behind one stream or event, oldest first.
    struct line {
        std::deque<batch> due;
        std::deque<held_thread> held;
    };

    void find_due(line& waiting, bool is_in_order);
    void post_refreshed(line& waiting);

    dispatcher& dispatcher_;
    const mailbox& box_;
    call_thread& calls_;
    std::atomic<bool> holds_any_{false};
    /// Another host thread has tended the lines since the service thread last looked.
    std::atomic<bool> is_tended_{false};

    /// Keeps the default stream's line in the order of its events. Its holder may be blocked in HIP.
    std::mutex recording_;
    std::vector<unique_event> events_at_hand_;
    u64 recorded_ = 0;

    std::mutex mutex_;
    std::map<line_key, line> lines_;
    std::vector<unique_event> spare_events_;
};

}  // namespace hipthreads::detail
