// This is the device's end of the port. protocol/port.h has the rules.
#pragma once

#include "../protocol/port.h"

namespace hipthreads::detail {

/// A view holds what one user of the port last learnt from it.
struct port_view {
    host_answer answer;
    bool is_answered;  ///< The host had answered all that was asked.
    u32 asked;
    u32 calls;
};

/// Any lane may use the port, since a kernel that makes threads needs storage even while it leaves the keeper
/// no room.
class host_port {
public:
    __device__ void set_up(port_words* words) {
        *this = host_port();
        words_ = words;
    }

    /// Calls `change(request)`. If that returns true, the request goes to the host as soon as the port is
    /// free.
    template <class Change> __device__ void ask(Change change) {
        spin_locked<scope::device>(is_locked_, [&] {
            has_news_ |= change(request_);
            exchange_messages();
        });
    }

    /// Keeps the messages moving, and brings the view up to date. If nothing has happened, that takes no
    /// fence.
    __device__ HIPTHREADS_OUTLINED void tend(port_view& view) {
        if (view.is_answered && all_of(load<order::relaxed, scope::device>(asked_) == view.asked,
                                       load<order::relaxed, scope::system>(words_->calls) == view.calls)) {
            return;
        }
        spin_locked<scope::device>(is_locked_, [&] {
            exchange_messages();
            view = {answer_, !is_open_, asked_, calls_};
        });
    }

private:
    __device__ HIPTHREADS_OUTLINED void exchange_messages() {
        const u32 calls = load<order::relaxed, scope::system>(words_->calls);
        if (is_open_) {
            if (load<order::acquire, scope::system>(words_->answered) != asked_) return;
            for_each_word(answer_, words_->answer,
                          [](u32& to, const u32& from) { to = platform::peek(&from); });
        }
        is_open_ = replace(calls_, calls) != calls || has_news_;
        if (!is_open_) return;
        has_news_ = false;
        words_->request = request_;
        // If a request to leave were sent again after a refusal, it could be granted with the pool open.
        request_.leave = {};
        store<order::relaxed, scope::device>(asked_, asked_ + 1);
        store<order::release, scope::system>(words_->asked, asked_);
    }

    alignas(128) u32 is_locked_;
    port_words* words_;
    u32 asked_;
    u32 calls_;
    bool is_open_;  ///< A request is out, and its answer has not been read.
    bool has_news_;
    device_request request_;
    host_answer answer_;
};

}  // namespace hipthreads::detail
