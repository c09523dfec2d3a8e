#include "start_gate.h"

#include <algorithm>

#include "capture.h"
#include "report_output.h"
#include "settings.h"
#include "stall_report.h"
#include "watchdog.h"

namespace hipthreads::detail {
namespace {

bool is_ready(hipError_t code, const char* call) {
    if (code != hipErrorNotReady) check(code, call);
    return code == hipSuccess;
}

bool is_idle(hipStream_t stream) {
    const relaxed_capture capture;
    return is_ready(hipStreamQuery(stream), "hipStreamQuery");
}

/// The spawns that a host thread makes in quick succession. Where a query costs several times what an event
/// does, they share one query among many events.
struct spawn_loop {
    static spawn_loop& own() {
        thread_local spawn_loop loop{};
        return loop;
    }

    void add(start_gate::clock::time_point now) {
        constexpr std::chrono::microseconds longest_turn{5};
        const bool goes_on = now - std::exchange(last, now) < longest_turn && backend::has_slow_queries();
        length = goes_on ? length + 1 : 0;
    }
    bool is_long() const { return length >= 4; }
    bool is_query_due() const { return length % 64 == 63; }

    start_gate::clock::time_point last;
    u64 length;
};

}  // namespace

void start_gate::admit(thread_record& thread, start_order order) {
    switch (order.what) {
        case start_order::kind::after_stream: return admit_after_stream(thread, order.stream);
        case start_order::kind::after_event: return admit_after_event(thread, order.event);
        case start_order::kind::at_once: return threads_.post(thread);
    }
}

void start_gate::admit_after_stream(thread_record& thread, hipStream_t stream) {
    const clock::time_point now = clock::now();
    spawn_loop& loop = spawn_loop::own();
    loop.add(now);
    const line_key own_key(stream, std::this_thread::get_id());
    if (is_captured(stream)) {
        if (stream != nullptr) throw capture_error("hip::after");
        // Any use of the default stream would break the capture. A blocking stream waits for its work too.
        const watched_call call;
        const std::lock_guard<std::mutex> lock(recording_);
        if (!stand_in_) stand_in_.emplace(hipStreamDefault);
        return hold(thread, own_key, stand_in_->get(), now);
    }
    if (!loop.is_long()) {
        if (stream == nullptr && !holds_any() && backend::has_slow_queries()) return post_tentatively(thread);
        if (is_idle(stream)) return post_now(thread);
    }
    {
        const watched_time call;
        const std::lock_guard<std::mutex> lock(recording_);
        hold(thread, stream != nullptr ? own_key : line_key(), stream, now);
    }
    if (!loop.is_query_due()) return;
    release_due();
    loop.last = clock::now();
}

void start_gate::admit_after_event(thread_record& thread, hipEvent_t event) {
    const watched_call call;
    if (is_ready(hipEventQuery(event), "hipEventQuery")) return post_now(thread);
    const std::lock_guard<std::mutex> lock(recording_);
    auto relay =
        std::find_if(relays_.begin(), relays_.end(), [&](const auto& each) { return each.first == event; });
    if (relay == relays_.end()) {
        relay = std::find_if(relays_.begin(), relays_.end(),
                             [](const auto& each) { return is_idle(each.second.get()); });
    }
    if (relay == relays_.end()) relay = relays_.emplace(relay, event, unique_stream(hipStreamNonBlocking));
    relay->first = event;
    HIPTHREADS_CHECK(hipStreamWaitEvent(relay->second.get(), event, 0));
    hold(thread, {relay->second.get(), {}}, relay->second.get(), clock::now());
}

void start_gate::post_now(thread_record& thread) {
    if (holds_any()) release_due();  // Those that were made before it go first.
    threads_.post(thread);
}

void start_gate::post_tentatively(thread_record& thread) {
    thread.state = tentative::undecided;
    threads_.post(thread);
    try {
        bool may_start = false;
        {
            const scope_exit decide([&] {
                __atomic_store_n(&thread.state, may_start ? tentative::confirmed : tentative::withdrawn,
                                 __ATOMIC_RELEASE);
            });
            may_start = is_idle(nullptr);
        }
        if (may_start) return;
        const watched_time call;
        const std::lock_guard<std::mutex> lock(recording_);
        hold(thread, line_key(), nullptr, clock::now());
    } catch (const error& failure) {
        threads_.fail(failure);  // Or the record could be used again while a worker reads it.
        throw;
    }
}

void start_gate::hold(thread_record& thread, line_key key, hipStream_t stream, clock::time_point now) {
    if (events_at_hand_.empty()) events_at_hand_.emplace_back(hipEventDisableTiming);
    HIPTHREADS_CHECK(hipEventRecord(events_at_hand_.back().get(), stream));
    const std::lock_guard<std::mutex> lock(mutex_);
    if (!holds_any()) threads_.hold();
    holds_any_.store(true, std::memory_order_relaxed);
    lines_[key].threads.push_back({&thread, std::move(events_at_hand_.back()), now});
    events_at_hand_.pop_back();
    if (events_at_hand_.empty()) events_at_hand_.swap(spare_events_);
}

bool start_gate::release_due_unless_tended() noexcept {
    if (!holds_any() || is_tended_.exchange(false, std::memory_order_relaxed)) return false;
    release_due();
    is_tended_.store(false, std::memory_order_relaxed);
    return holds_any();
}

void start_gate::release_due() noexcept {
    is_tended_.store(true, std::memory_order_relaxed);
    const relaxed_capture capture;
    const std::lock_guard<std::mutex> lock(mutex_);
    try {
        for (auto each = lines_.begin(); each != lines_.end();) {
            // Any other handle may have come to name a new stream.
            release_due(each->second, each->first == line_key());
            each = each->second.threads.empty() ? lines_.erase(each) : std::next(each);
        }
    } catch (const error& failure) {
        threads_.fail(failure);
    }
    if (lines_.empty() && holds_any_.exchange(false, std::memory_order_relaxed)) threads_.let_go();
}

void start_gate::release_due(line& waiting, bool is_in_order) {
    const auto is_due = [](const held_thread& held) {
        return is_ready(hipEventQuery(held.due.get()), "hipEventQuery");
    };
    std::deque<held_thread>& threads = waiting.threads;
    auto end = threads.end();
    if (!is_in_order) {
        end = std::find_if_not(threads.begin(), end, is_due);
    } else if (!threads.empty() && !is_due(threads.back())) {
        end = std::partition_point(threads.begin(), end - 1, is_due);
    }
    end = std::find_if(threads.begin(), end, [](const held_thread& held) { return held.is_still_posted(); });
    if (end == threads.begin()) return;
    due_.clear();
    for (auto each = threads.begin(); each != end; ++each) {
        due_.push_back(each->record);
        spare_events_.push_back(std::move(each->due));
    }
    threads.erase(threads.begin(), end);
    waiting.is_reported = false;
    threads_.post_held(due_);
}

u64 start_gate::count_held() {
    const std::lock_guard<std::mutex> lock(mutex_);
    u64 count = 0;
    for (const auto& [key, waiting] : lines_) count += waiting.threads.size();
    return count;
}

void start_gate::watch() {
    const std::chrono::duration<double> stall_time(settings::get().stall_seconds);
    const std::lock_guard<std::mutex> lock(mutex_);
    for (auto& [key, waiting] : lines_) {
        if (waiting.threads.empty() || waiting.is_reported) continue;
        const held_thread& oldest = waiting.threads.front();
        waiting.is_reported = clock::now() - oldest.since >= stall_time && !oldest.is_still_posted();
        if (waiting.is_reported)
            report_stall(describe_held_thread(oldest.record->made_at, key.first == nullptr));
    }
}

}  // namespace hipthreads::detail
