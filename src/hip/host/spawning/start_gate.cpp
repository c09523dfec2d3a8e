#include "start_gate.h"

#include <hip/__host/settings.h>

#include <algorithm>

#include "../diagnostics/report_output.h"
#include "../diagnostics/stall_report.h"
#include "../diagnostics/watchdog.h"
#include "../life/launch.h"
#include "user_streams.h"

namespace hipthreads::detail {
namespace {

bool is_idle(hipStream_t stream) {
    const relaxed_capture capture;
    return is_ready(hipStreamQuery(stream), "hipStreamQuery");
}

/// A burst is the ordered spawns that a host thread makes with less than a launch's time between them.
class spawn_burst {
public:
    static spawn_burst& own() {
        thread_local spawn_burst burst;
        return burst;
    }

    /// Returns true if the burst is so long that sharing launches makes up for the wait for one.
    bool begin_spawn() {
        constexpr std::chrono::microseconds longest_gap{2};
        constexpr u64 shortest = 16;
        length_ = std::chrono::steady_clock::now() - last_end_ < longest_gap ? length_ + 1 : 0;
        return length_ >= shortest;
    }
    void end_spawn() { last_end_ = std::chrono::steady_clock::now(); }

private:
    std::chrono::steady_clock::time_point last_end_;
    u64 length_ = 0;
};

}  // namespace

void start_gate::admit(thread_record& thread, start_order order) {
    switch (order.what) {
        case start_order::kind::after_stream: return admit_after_stream(thread, order.stream);
        case start_order::kind::after_event: return admit_after_event(thread, order.event, order.event);
        case start_order::kind::at_once: return dispatcher_.post(thread);
    }
}

void start_gate::admit_after_stream(thread_record& thread, hipStream_t stream) {
    const watched_time call;
    const line_key key(stream, std::this_thread::get_id());
    if (is_captured(stream)) {
        if (stream != nullptr) throw capture_error("hip::after");
        // Any use of the default stream would break the capture. A blocking stream waits for its work too.
        const relaxed_capture capture;
        const std::lock_guard<std::mutex> lock(relaying_);
        if (!stand_in_) stand_in_.emplace(hipStreamDefault);
        return hold(thread, stand_in_->get(), key, false);
    }
    if (const int device = device_of(stream, dispatcher_.device()); device != dispatcher_.device())
        return admit_after_other_device(thread, stream, device);
    const line_key shared_key = stream != nullptr ? key : line_key();
    // AMD's streams share their queues, so there a launch on an idle one could wait for another stream.
    if (!backend::needs_launch_to_see_copies())
        return is_idle(stream) ? post_now(thread) : hold(thread, stream, shared_key, false);
    // The scheduler's own launch does as well as the gate's, if it comes after the stream's work.
    if (!dispatcher_.is_up() && !lines_.holds_any() && is_idle(stream)) {
        thread.pass = gate_pass::already_open;
        if (dispatcher_.try_to_post_with_launch(thread)) return;
    }
    spawn_burst& burst = spawn_burst::own();
    hold(thread, stream, shared_key, burst.begin_spawn());
    burst.end_spawn();
}

void start_gate::admit_after_other_device(thread_record& thread, hipStream_t stream, int device) {
    const unique_event event = [&] {
        const relaxed_capture capture;
        const on_device scope(device);
        unique_event recorded(hipEventDisableTiming);
        HIPTHREADS_CHECK(hipEventRecord(recorded.get(), stream));
        return recorded;
    }();
    admit_after_event(thread, event.get(), stream);
}

void start_gate::admit_after_event(thread_record& thread, hipEvent_t event, const void* handle) {
    const watched_call call;
    // This also refuses an event that was recorded during a capture.
    if (is_ready(hipEventQuery(event), "hipEventQuery")) {
        if (!backend::needs_launch_to_see_copies()) return post_now(thread);
        handle = nullptr;  // The handle's relay may still wait for what it stood for earlier.
    }
    const std::lock_guard<std::mutex> lock(relaying_);
    auto relay = std::find_if(relays_.begin(), relays_.end(),
                              [&](const auto& each) { return handle != nullptr && each.first == handle; });
    if (relay == relays_.end()) {
        relay = std::find_if(relays_.begin(), relays_.end(),
                             [](const auto& each) { return is_idle(each.second.get()); });
    }
    if (relay == relays_.end()) relay = relays_.emplace(relay, handle, unique_stream(hipStreamNonBlocking));
    relay->first = handle;
    HIPTHREADS_CHECK(hipStreamWaitEvent(relay->second.get(), event, 0));
    hold(thread, relay->second.get(), {relay->second.get(), {}}, false);
}

void start_gate::post_now(thread_record& thread) {
    if (lines_.holds_any()) lines_.release_due();  // The threads that were made earlier go first.
    thread.pass = gate_pass::already_open;
    dispatcher_.post(thread);
}

void start_gate::hold(thread_record& thread, hipStream_t stream, line_key key, bool is_in_burst) {
    const held_since since{thread.made_at, std::chrono::steady_clock::now(), key.first == nullptr};
    // A thread must not pass those of its stream that are in a line.
    if (is_in_burst || lines_.has(key) || !try_to_post_with_gate(thread, stream, since))
        lines_.add(thread, stream, key, since, is_in_burst);
}

bool start_gate::try_to_post_with_gate(thread_record& thread, hipStream_t stream, held_since since) {
    std::unique_lock<std::mutex> lock(mutex_);
    u32 gate = last_gate_;
    for (u32 tries = 0; (gate = (gate + 1) % gate_count) == refreshing_gate || is_in_use(gate);) {
        if (++tries == gate_count) return false;
    }
    const gate_pass pass(last_gate_ = gate, ++passes_);
    gates_[gate] = {pass.word(), since};
    lock.unlock();
    scope_exit give_back([&] {
        lock.lock();
        gates_[gate].pass = gate_pass::none;
    });
    // The gate's kernel may block the last hardware queue, so the scheduler is launched before it.
    dispatcher_.start_if_down();
    // The posting comes last. It keeps the scheduler up, and another host thread's cudaFree lets no launch
    // through until the scheduler has left.
    resources_.launch_opening(pass, stream);
    give_back.release();
    thread.pass = pass.word();
    dispatcher_.post(thread);
    return true;
}

/// The acquire keeps a gate's next thread from finding an old word there. No test sees it, since in the CPU's
/// model whatever the host writes comes after all that the device has done.
bool start_gate::is_in_use(u32 gate) const {
    return __atomic_load_n(&resources_.box().opened[gate], __ATOMIC_ACQUIRE) < gates_[gate].pass;
}

u64 start_gate::count_held() {
    u64 count = lines_.count();
    const std::lock_guard<std::mutex> lock(mutex_);
    for (u32 gate = 0; gate < gate_count; ++gate) count += is_in_use(gate) ? 1 : 0;
    return count;
}

void start_gate::watch() {
    std::optional<held_since> oldest;
    // The threads that were already held at the last report are most likely behind the one that it named.
    const auto consider = [&](const held_since& each) {
        if (each.time > last_report_ && (!oldest || each.time < oldest->time)) oldest = each;
    };
    lines_.for_first_of_each(consider);
    {
        const std::lock_guard<std::mutex> lock(mutex_);
        for (u32 gate = 0; gate < gate_count; ++gate) {
            if (is_in_use(gate)) consider(gates_[gate].since);
        }
    }
    if (!oldest) return;
    // A thread is not stuck while those before it start, so its time counts from when it became the oldest.
    const auto now = std::chrono::steady_clock::now();
    if (std::exchange(oldest_made_, oldest->time) != oldest->time) oldest_since_ = now;
    if (now - oldest_since_ < std::chrono::duration<double>(settings::get().stall_seconds)) return;
    last_report_ = now;
    report_stall(describe_held_thread(oldest->made_at, oldest->is_by_default));
}

}  // namespace hipthreads::detail
