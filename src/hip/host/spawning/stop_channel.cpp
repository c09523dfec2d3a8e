// A jthread on the host stops its thread through a stop channel.
#include <hip/__thread/spawn.h>
#include <hip/__thread/stop_state.h>

#include <cstdio>

#include "records.h"

namespace hipthreads::detail {

/// This short thread runs the stop callbacks.
struct callback_runner {
    __device__ void operator()() const {
        stop_state::pass_on_request(*channel);
        store<order::release, scope::system>(channel->is_passing_on, 0);
    }

    stop_channel* channel;
};

namespace {

thread_record* run_callbacks(stop_channel& channel) {
    __atomic_store_n(&channel.is_passing_on, 1, __ATOMIC_RELAXED);
    scope_exit undo([&] { __atomic_store_n(&channel.is_passing_on, 0, __ATOMIC_RELAXED); });
    thread_record* const runner =
        spawn<false>({unordered, channel.runtime}, plain_role{}, 1, callback_runner{&channel});
    undo.release();
    return runner;
}

bool is_unused(const void* block) {
    const auto& channel = *static_cast<const stop_channel*>(block);
    return __atomic_load_n(&channel.is_left, __ATOMIC_ACQUIRE) != 0 &&
           __atomic_load_n(&channel.is_passing_on, __ATOMIC_ACQUIRE) == 0;
}

}  // namespace

stop_channel& host::open_stop_channel() {
    device_runtime* runtime = nullptr;
    void* const memory = allocate(sizeof(stop_channel), runtime);
    return *::new (memory) stop_channel{stop_channel::open, 0, 0, 0, runtime, run_callbacks};
}

void host::release(stop_channel& channel) noexcept { deallocate(&channel, sizeof channel, *channel.runtime); }

void host::close_stop_channel(stop_channel& channel, bool requests_stop) noexcept {
    if (is_forked_child()) return;
    __atomic_store_n(&channel.status, requests_stop ? stop_channel::requested : stop_channel::closed,
                     __ATOMIC_SEQ_CST);
    try {
        if (requests_stop && __atomic_load_n(&channel.listening_state, __ATOMIC_SEQ_CST) != 0 &&
            !channel.runtime->dispatch().is_over()) {
            thread_record& runner = *channel.run_callbacks(channel);
            const scope_exit let_go([&] { detach(runner); });
            // Once the stop state has gone, no callback is left, and the runner may be far back in the queue.
            while (!await(runner, deadline::after(std::chrono::milliseconds(1))) &&
                   __atomic_load_n(&channel.listening_state, __ATOMIC_ACQUIRE) != 0) {
            }
        }
    } catch (const std::exception& failure) {
        std::fprintf(stderr, "hipThreads: a jthread's stop callbacks were not run: %s\n", failure.what());
    }
    deallocate_when(&channel, sizeof channel, *channel.runtime, is_unused);
}

}  // namespace hipthreads::detail
