#include "event_lines.h"

#include <algorithm>

#include "user_streams.h"

namespace hipthreads::detail {

void event_lines::add(thread_record& thread, hipStream_t stream, line_key key, held_since since,
                      bool is_in_burst) {
    constexpr u64 spawns_for_each_look = 512;
    thread.pass = gate_pass::already_open;
    std::unique_lock<std::mutex> in_order(recording_);
    if (events_at_hand_.empty()) events_at_hand_.emplace_back(hipEventDisableTiming);
    HIPTHREADS_CHECK(hipEventRecord(events_at_hand_.back().get(), stream));
    {
        const std::lock_guard<std::mutex> lock(mutex_);
        if (!holds_any()) dispatcher_.hold();
        holds_any_.store(true, std::memory_order_relaxed);
        lines_[key].held.push_back({&thread, std::move(events_at_hand_.back()), since});
        events_at_hand_.pop_back();
        if (events_at_hand_.empty()) events_at_hand_.swap(spare_events_);
    }
    // A look from the service thread, and the launch that follows, would slow the burst down.
    if (is_in_burst) is_tended_.store(true, std::memory_order_relaxed);
    if (++recorded_ % spawns_for_each_look != 0) return;
    in_order.unlock();
    release_due();
}

bool event_lines::has(line_key key) {
    if (!holds_any()) return false;
    const std::lock_guard<std::mutex> lock(mutex_);
    return lines_.count(key) != 0;
}

u64 event_lines::count() {
    const std::lock_guard<std::mutex> lock(mutex_);
    u64 count = 0;
    for (const auto& [key, waiting] : lines_) count += waiting.held.size();
    return count;
}

void event_lines::for_first_of_each(const std::function<void(const held_since&)>& visit) {
    const std::lock_guard<std::mutex> lock(mutex_);
    for (const auto& [key, waiting] : lines_) {
        if (!waiting.held.empty()) visit(waiting.held.front().since);
    }
}

bool event_lines::release_due_unless_tended() noexcept {
    if (!holds_any() || is_tended_.exchange(false, std::memory_order_relaxed)) return false;
    release_due();
    is_tended_.store(false, std::memory_order_relaxed);
    return holds_any();
}

// NOLINTNEXTLINE(bugprone-exception-escape): the settings were read when the runtime was made
void event_lines::release_due() noexcept {
    is_tended_.store(true, std::memory_order_relaxed);
    const relaxed_capture capture;
    const std::lock_guard<std::mutex> lock(mutex_);
    try {
        for (auto each = lines_.begin(); each != lines_.end();) {
            line& waiting = each->second;
            // Any other handle may have come to name a new stream.
            find_due(waiting, each->first == line_key());
            post_refreshed(waiting);
            each = waiting.held.empty() && waiting.due.empty() ? lines_.erase(each) : std::next(each);
        }
    } catch (const error& failure) {
        dispatcher_.fail(failure);
    }
    if (lines_.empty() && holds_any_.exchange(false, std::memory_order_relaxed)) dispatcher_.let_go();
}

void event_lines::find_due(line& waiting, bool is_in_order) {
    const auto is_due = [](const held_thread& held) {
        return is_ready(hipEventQuery(held.due.get()), "hipEventQuery");
    };
    std::deque<held_thread>& held = waiting.held;
    auto end = held.end();
    if (!is_in_order) {
        end = std::find_if_not(held.begin(), end, is_due);
    } else if (!held.empty() && !is_due(held.back())) {
        end = std::partition_point(held.begin(), end - 1, is_due);
    }
    if (end == held.begin()) return;
    const gate_pass refresh =
        backend::needs_launch_to_see_copies() ? calls_.ask_for_refresh() : gate_pass(gate_pass::none);
    batch& found = waiting.due.emplace_back(batch{{}, refresh, clock::now()});
    for (auto each = held.begin(); each != end; ++each) {
        found.records.push_back(each->record);
        spare_events_.push_back(std::move(each->due));
    }
    held.erase(held.begin(), end);
}

void event_lines::post_refreshed(line& waiting) {
    // While the user's cudaFree waits for these threads, no launch gets through. Without this limit the two
    // would wait for each other.
    constexpr std::chrono::milliseconds patience{100};
    for (; !waiting.due.empty(); waiting.due.pop_front()) {
        const batch& first = waiting.due.front();
        if (__atomic_load_n(&box_.opened[refreshing_gate], __ATOMIC_RELAXED) < first.refresh.word() &&
            clock::now() - first.asked_at < patience) {
            return;
        }
        dispatcher_.post_held(first.records);
    }
}

}  // namespace hipthreads::detail
