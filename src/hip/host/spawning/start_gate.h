// The start gate has a thread from the host start in the order of a stream.
#pragma once

#include <hip/__thread/start_order.h>

#include <array>

#include "event_lines.h"

namespace hipthreads::detail {

/// The thread is posted by its spawn, with a pass for a gate that a kernel on its stream opens; gates.cpp has
/// the device's side. That launch also makes the workers read __constant__ memory and textures anew.
///
/// A launch for each thread of a burst would be slow, so those go through `event_lines`. So do threads that
/// find every gate in use.
class start_gate {
public:
    start_gate(dispatcher& threads, device_resources& resources, call_thread& calls)
        : dispatcher_(threads), resources_(resources), lines_(threads, resources.box(), calls) {}

    void admit(thread_record& thread, start_order order);

    event_lines& lines() noexcept { return lines_; }
    /// Returns how many threads wait for their stream.
    u64 count_held();
    /// Reports a thread that has been the oldest held one for the stall time.
    void watch();

private:
    struct gate_use {
        u64 pass;
        held_since since;
    };

    void admit_after_stream(thread_record& thread, hipStream_t stream);
    /// The threads that are given one `handle` start in the order made.
    void admit_after_event(thread_record& thread, hipEvent_t event, const void* handle);
    void admit_after_other_device(thread_record& thread, hipStream_t stream, int device);
    /// Posts a thread whose earlier work is done, where the workers need no launch to see what that wrote.
    void post_now(thread_record& thread);
    /// `stream` is the one to use, and `key` names the one that the user gave.
    void hold(thread_record& thread, hipStream_t stream, line_key key, bool is_in_burst);
    /// Returns false if every gate is in use.
    bool try_to_post_with_gate(thread_record& thread, hipStream_t stream, held_since since);
    /// The caller must hold `mutex_`.
    bool is_in_use(u32 gate) const;

    dispatcher& dispatcher_;
    device_resources& resources_;
    event_lines lines_;

    /// Its holder may be blocked in HIP.
    std::mutex relaying_;
    std::optional<unique_stream> stand_in_;
    /// Each stream waits for a user's event, which may be gone or recorded anew by the time that it is due.
    std::vector<std::pair<const void*, unique_stream>> relays_;

    std::mutex mutex_;
    std::array<gate_use, gate_count> gates_{};
    u32 last_gate_ = 0;
    u64 passes_ = 0;

    // Only the service thread uses these.
    std::chrono::steady_clock::time_point last_report_;
    std::chrono::steady_clock::time_point oldest_made_;
    std::chrono::steady_clock::time_point oldest_since_;
};

}  // namespace hipthreads::detail
