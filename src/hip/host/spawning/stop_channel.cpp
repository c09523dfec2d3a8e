// How a jthread on the host stops its thread.
#include <hip/__thread/spawn.h>
#include <hip/__thread/stop_state.h>

#include <cstdio>

#include "../life/runtime.h"

namespace hipthreads::detail {

/// A short thread that runs the stop callbacks.
struct callback_runner {
    __device__ void operator()() const { stop_state::pass_on_request(*channel); }

    thread_record* channel;
};

namespace {

thread_record* run_callbacks(thread_record& channel) {
    return spawn<false>({unordered, &channel}, plain_role{}, 1, callback_runner{&channel});
}

}  // namespace

thread_record& host::open_stop_channel() {
    thread_record& channel = reserve(sizeof(stop_channel));
    ::new (channel.task) stop_channel{stop_channel::open, 0, run_callbacks};
    return channel;
}

void host::close_stop_channel(thread_record& channel, bool requests_stop) noexcept {
    if (is_forked_child()) return;
    auto& words = *static_cast<stop_channel*>(channel.task);
    device_runtime& runtime = device_runtime::of(channel);
    __atomic_store_n(&words.status, requests_stop ? stop_channel::requested : stop_channel::closed,
                     __ATOMIC_SEQ_CST);
    thread_record* runner = nullptr;
    try {
        if (requests_stop && __atomic_load_n(&words.listening_state, __ATOMIC_SEQ_CST) != 0 &&
            !runtime.dispatch().is_over()) {
            runner = words.run_callbacks(channel);
            // Once the stop state has gone, no callback is left, and the runner may be far back in the queue.
            while (!await(*runner, deadline::after(std::chrono::milliseconds(1))) &&
                   __atomic_load_n(&words.listening_state, __ATOMIC_ACQUIRE) != 0) {
            }
        }
    } catch (const std::exception& failure) {
        std::fprintf(stderr, "hipThreads: a jthread's stop callbacks were not run: %s\n", failure.what());
    }
    runtime.detach(channel, runner);
}

}  // namespace hipthreads::detail
