// This is the host's end of the port. protocol/port.h has the rules.
#pragma once

#include <memory>

#include "call_thread.h"

namespace hipthreads::detail {

/// The service thread serves the port. So does any host thread that waits for the scheduler, since that is
/// quicker.
class port_server {
public:
    port_server(dispatcher& dispatch, device_resources& resources, call_thread& calls)
        : dispatcher_(dispatch), resources_(resources), calls_(calls) {}

    /// Answers a request, or calls for one if there is news. It makes no HIP call that can block. Returns
    /// true while the device waits for storage.
    bool serve();
    /// Works like `serve`, but costs only a load if there is no request.
    void serve_if_asked();

    /// Returns 0 until the keeper has counted the workers, which the first call asks for.
    u32 concurrency();

    /// Returns a number for `listing_since`.
    u32 ask_for_listing();
    /// Returns null until there is a listing that the keeper began after `ask_for_listing` gave that number.
    std::shared_ptr<const thread_listing> listing_since(u32 number);

    /// Returns a word of the host's that a paused thread waits for, or null.
    const void* word_of_paused() const noexcept { return word_of_paused_.load(std::memory_order_relaxed); }

private:
    host_answer own_part();
    bool is_news(host_answer answer) const;
    void read(const device_request& request);
    void answer_questions();
    void send(const host_answer& answer);

    dispatcher& dispatcher_;
    device_resources& resources_;
    call_thread& calls_;
    std::atomic<const void*> word_of_paused_{nullptr};
    std::atomic<bool> wants_count_{false};
    std::atomic<u32> concurrency_{0};
    std::atomic<u32> answered_{0};

    std::mutex mutex_;
    host_answer given_{};
    u32 wanted_slabs_ = 0;
    u32 questions_ = 0;
    bool has_called_ = false;
    u32 wanted_listing_ = 0;
    u32 done_listing_ = 0;
    std::shared_ptr<const thread_listing> listing_;
};

}  // namespace hipthreads::detail
