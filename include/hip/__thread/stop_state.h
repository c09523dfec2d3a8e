// The sources, tokens and callbacks of one stop request share this state.
#pragma once

#include <hip/__base/invoke.h>
#include <hip/__sync/with_lock.h>
#include <hip/__thread/scheduler.h>

namespace hipthreads::detail {

/// A stop_listener is a registered callback. It is allocated, since the thread that calls it cannot reach the
/// owner's stack.
struct stop_listener {
    enum : u32 { listed, running, done, abandoned };

    stop_listener* next;
    stop_listener* previous;
    void (*call)(signature<2>, stop_listener&);
    void (*destroy)(signature<3>, stop_listener&);
    u32 status;
};

/// A jthread on the host stops its thread through these pinned words. Tokens just read them, so only
/// callbacks need more: each side writes its word, fences and reads the other's. Then either a new callback
/// sees the request, or the host makes a thread to run the callback.
struct stop_channel {
    enum : u32 { open, requested, closed };

    u32 status;           ///< The host writes this.
    u32 is_left;          ///< The device sets this when the thread's tokens have gone.
    u32 is_passing_on;    ///< The host sets this for the thread that runs the callbacks, which clears it.
    u64 listening_state;  ///< The device writes the address of the stop_state here, once that has a callback.

    // Only the host uses these. They are stored here because the handle may be in another module.
    device_runtime* runtime;
    thread_record* (*run_callbacks)(stop_channel& channel);
};

class stop_state {
public:
    /// Returns a state with one reference and one source, which is the host if there is a channel.
    __device__ static stop_state* make(source_location where, stop_channel* channel = nullptr) {
        return ::new (device::allocate(sizeof(stop_state), where)) stop_state(channel);
    }

    /// Runs the callbacks for a stop request from the host, if the state still exists.
    __device__ static void pass_on_request(stop_channel& channel) {
        stop_state* state = nullptr;
        spin_locked<scope::device>(channel_lock(), [&] {
            // Relaxed is enough: the host has acquired this word before it made the calling thread.
            state =
                reinterpret_cast<stop_state*>(load<order::relaxed, scope::system>(channel.listening_state));
            const auto retain_if_alive = [](u32 count) { return count != 0 ? count + 1 : 0; };
            if (state != nullptr &&
                update<order::relaxed, scope::device>(state->references_, retain_if_alive) == 0)
                state = nullptr;
        });
        if (state == nullptr) return;
        state->request(this_worker_thread().made_at);
        state->release();
    }

    __device__ void retain() { fetch_add<order::relaxed, scope::device>(references_, 1); }

    __device__ void release() {
        if (fetch_sub<order::acq_rel, scope::device>(references_, 1) != 1) return;
        if (channel_ != nullptr) leave_channel();
        device::deallocate(this, sizeof(stop_state));
    }

    __device__ void add_source() { fetch_add<order::relaxed, scope::device>(sources_, 1); }
    __device__ void remove_source() { fetch_sub<order::release, scope::device>(sources_, 1); }

    /// Reads the host's word too, so that a thread sees a request even when no worker is free to pass it on.
    __device__ bool is_requested() const {
        if (load<order::relaxed, scope::device>(is_requested_) != 0) {
            acquire_after<scope::device>(is_requested_);
            return true;
        }
        if (channel_ == nullptr) return false;
        const u32& by_host = channel_->status;
        if (load<order::relaxed, scope::system>(by_host) != stop_channel::requested) return false;
        acquire_after<scope::system>(by_host);
        return true;
    }

    __device__ watch requested() const {
        return channel_ != nullptr ? watch::equals(channel_->status, stop_channel::requested)
                                   : watch::differs(is_requested_, 0);
    }

    __device__ bool is_possible() const {
        if (channel_ != nullptr)
            return load<order::relaxed, scope::system>(channel_->status) != stop_channel::closed;
        return load<order::acquire, scope::device>(sources_) != 0 || is_requested();
    }

    /// The first request runs the callbacks, and returns true.
    __device__ HIPTHREADS_OUTLINED bool request(source_location where) {
        if (compare_exchange<order::release, scope::device>(is_requested_, 0, 1) != 0) return false;
        retain();  // A callback may destroy the last source.
        while (stop_listener* const listener = take_listener(where)) {
            listener->call({}, *listener);
            if (compare_exchange<order::release, scope::device>(listener->status, stop_listener::running,
                                                                stop_listener::done) ==
                stop_listener::abandoned) {
                listener->destroy({}, *listener);
            } else {
                unpark(listener);
            }
        }
        release();
        return true;
    }

    /// Returns false if stop was already requested.
    __device__ bool add(stop_listener& listener, source_location where) {
        bool is_added = false;
        const auto link = [&] {
            if (channel_ != nullptr && !detail::replace(is_known_to_host_, true)) {
                store<order::release, scope::system>(channel_->listening_state, reinterpret_cast<u64>(this));
                platform::system_fence();
                platform::reconverge();
            }
            if (is_requested()) return;
            listener.next = detail::replace(listeners_, &listener);
            if (listener.next != nullptr) listener.next->previous = &listener;
            is_added = true;
        };
        run_locked(lock_, link, where);
        return is_added;
    }

    /// Destroys the listener. If its callback is running, that happens after the callback has returned.
    __device__ HIPTHREADS_OUTLINED void remove(stop_listener& listener, source_location where) {
        u32 status = stop_listener::done;
        const auto unlink_if_listed = [&] {
            status = load<order::acquire, scope::device>(listener.status);
            if (status == stop_listener::listed) unlink(listener);
        };
        run_locked(lock_, unlink_if_listed, where);
        if (status == stop_listener::running) {
            if (requester_ == caller().id) {  // The callback is destroying itself.
                store<order::relaxed, scope::device>(listener.status, stop_listener::abandoned);
                return;
            }
            const wait_result result =
                wait_until({wait_kind::stop_callback, this, where}, deadline::never(),
                           {&listener, watch::equals(listener.status, stop_listener::done)}, needs_no_mark());
            // If the wait was skipped as misuse, the callback still runs, so the listener must stay.
            if (result == wait_result::skipped) return;
            acquire_after<scope::device>(listener.status);
        }
        listener.destroy({}, listener);
    }

private:
    __device__ explicit stop_state(stop_channel* channel) : channel_(channel) {}

    /// Keeps a state from being freed while the host's request looks for it.
    __device__ static u32& channel_lock() {
        struct channel_lock_word {
            u32 is_locked;
        };
        return platform::device_state<channel_lock_word>().is_locked;
    }

    __device__ HIPTHREADS_OUTLINED void leave_channel() {
        if (is_known_to_host_) {
            spin_locked<scope::device>(channel_lock(), [this] {
                store<order::release, scope::system>(channel_->listening_state, 0);
            });
        }
        store<order::release, scope::system>(channel_->is_left, 1);
    }

    __device__ void unlink(stop_listener& listener) {
        (listener.previous != nullptr ? listener.previous->next : listeners_) = listener.next;
        if (listener.next != nullptr) listener.next->previous = listener.previous;
    }

    __device__ stop_listener* take_listener(source_location where) {
        stop_listener* listener = nullptr;
        const auto take_first = [&] {
            if (requester_ == 0) requester_ = caller().id;
            listener = listeners_;
            if (listener == nullptr) return;
            unlink(*listener);
            store<order::relaxed, scope::device>(listener->status, stop_listener::running);
        };
        run_locked(lock_, take_first, where);
        return listener;
    }

    lock_word lock_;
    u32 references_ = 1;
    u32 sources_ = 1;
    u32 is_requested_ = 0;
    bool is_known_to_host_ = false;
    lane_id requester_ = 0;
    stop_listener* listeners_ = nullptr;
    stop_channel* channel_;
};

}  // namespace hipthreads::detail
