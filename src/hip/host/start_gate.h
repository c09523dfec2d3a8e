// Holds a thread from the host back until the work before it is done.
#pragma once

#include <hip/__thread/start_order.h>

#include <map>
#include <thread>

#include "dispatcher.h"

namespace hipthreads::detail {

/// A thread whose stream is idle is posted at once. Otherwise an event is recorded for it, and it is posted
/// by whoever finds that event complete: a later spawn, a join or the service thread. Meanwhile it holds the
/// scheduler up, so that a wait for the device waits for it too.
///
/// The event must be recorded by the spawn itself. A later one would cover later work too, which may be
/// waiting for the thread.
class start_gate {
public:
    using clock = std::chrono::steady_clock;

    explicit start_gate(dispatcher& threads) : threads_(threads) {}

    void admit(thread_record& thread, start_order order);

    bool holds_any() const noexcept { return holds_any_.load(std::memory_order_relaxed); }
    u64 count_held();
    /// Posts the threads that may start. It only makes HIP calls that no other host thread can block.
    void release_due() noexcept;
    /// For the service thread, which would otherwise get in the way of a loop of spawns. True if it had to,
    /// and some are still held.
    bool release_due_unless_tended() noexcept;
    /// Reports those that have been held for the stall time.
    void watch();

private:
    struct held_thread {
        bool is_still_posted() const {
            return __atomic_load_n(&record->state, __ATOMIC_ACQUIRE) == tentative::withdrawn;
        }

        thread_record* record;
        unique_event due;
        clock::time_point since;
    };

    /// The threads behind one stream or event, oldest first.
    struct line {
        std::deque<held_thread> threads;
        bool is_reported = false;
    };

    /// With the host thread, as one handle may name a stream for each. The default stream's is all zero.
    using line_key = std::pair<const void*, std::thread::id>;

    void admit_after_stream(thread_record& thread, hipStream_t stream);
    void admit_after_event(thread_record& thread, hipEvent_t event);
    void post_now(thread_record& thread);
    /// After the default stream.
    void post_tentatively(thread_record& thread);
    /// With `recording_` held.
    void hold(thread_record& thread, line_key key, hipStream_t stream, clock::time_point now);
    void release_due(line& waiting, bool is_in_order);

    dispatcher& threads_;
    std::atomic<bool> holds_any_{false};
    std::atomic<bool> is_tended_{false};  ///< By another host thread, since the service thread last looked.

    /// Keeps the default stream's line in the order of its events. Its holder may be blocked in HIP.
    std::mutex recording_;
    std::vector<unique_event> events_at_hand_;
    std::optional<unique_stream> stand_in_;
    /// Each waits for a user's event, which may be gone or recorded anew by the time that it is due.
    std::vector<std::pair<hipEvent_t, unique_stream>> relays_;

    std::mutex mutex_;
    std::map<line_key, line> lines_;
    std::vector<unique_event> spare_events_;
    std::vector<thread_record*> due_;
};

}  // namespace hipthreads::detail
