// Programs whose traces trace_test.cpp reads.
#include <hip/condition_variable>
#include <hip/coordination>
#include <hip/mutex>
#include <hip/parallel>

#include "../../src/hip/host/diagnostics/trace_timeline.h"
#include "plugin.h"
#include "scenario.h"

namespace {

constexpr int traced_listeners = 40;  // More than a key's home bucket holds.

/// The sweep could find a latch's waiters before their waker does, but not those of a condition variable.
struct concert {
    __device__ void wait_for_music() {
        hip::unique_lock lock(mutex);
        begins.wait(lock, [this] { return has_begun; });
    }

    __device__ void begin() {
        hip::with_lock(mutex, [this] { has_begun = true; });
        begins.notify_all();
    }

    hip::latch has_audience{traced_listeners};
    hip::mutex mutex;
    hip::condition_variable begins;
    bool has_begun = false;
};

__device__ void conduct(concert* all) {
    hip::this_thread::set_name("conductor");
    hip::thread_group audience;
    for (int index = 0; index < traced_listeners; ++index) {
        audience.run([all] {
            hip::this_thread::set_name("listener");
            all->has_audience.count_down();
            all->wait_for_music();
        });
    }
    all->has_audience.wait();
    hip::this_thread::sleep_for(500ms);
    all->begin();
    audience.wait();
    hip::wthread([] { hip::this_thread::set_name("a \"\\\n\xff\xed\xa0\x80 é 🧵 \xe2\x82"); }).join();
}

}  // namespace

SCENARIO(traced_concert) {
    const on_device<concert> state;
    in_thread([all = state.get()] __device__ { conduct(all); });
}

SCENARIO(traced_kernel) {
    const on_device<concert> state;
    hip::thread_group group;
    const host_signals signals;
    launch(1, 1, [more = group.spawner(), all = state.get(), started = signals.to_host()] __device__ {
        more.run([=] {
            hip::this_thread::set_name("of a kernel");
            started->set();
            all->wait_for_music();
        });
    });
    signals.to_host()->await();
    std::this_thread::sleep_for(500ms);
    launch(1, 1, [all = state.get()] __device__ { all->begin(); });
    group.wait();
}

/// It skips the handlers of `exit`.
SCENARIO(traced_shutdowns) {
    in_thread([] __device__ { hip::this_thread::set_name("before"); });
    hip::shutdown();
    in_thread([] __device__ { hip::this_thread::set_name("after"); });
    hip::shutdown();
    std::_Exit(EXIT_SUCCESS);
}

/// The device's clock stands still, and is ahead of the host's.
SCENARIO(traced_in_no_time) {
    using hip::detail::trace_event;
    hip::detail::recorded_trace recorded{0, 0, 1000, 0, {}, {"file.cpp"}};
    for (const trace_event::kind what : {trace_event::resumed, trace_event::ended, trace_event::resumed,
                                         trace_event::ended, trace_event::resumed}) {
        trace_event& event = recorded.events.emplace_back();
        event.time = 2000;
        event.what = what;
    }
    hip::detail::trace_file::open();
    hip::detail::trace_file::section section;
    hip::detail::write_timeline(recorded, section);
    section.finish();
}

SCENARIO(traced_hundred) {
    in_thread([] __device__ {
        for (int index = 0; index < 100; ++index) hip::this_thread::set_name(index < 99 ? "early" : "last");
    });
    in_thread([] __device__ { hip::this_thread::set_name("newest"); });
}

SCENARIO(traced_thread_at_exit) {
    static const host_signals* volatile signals = new host_signals;  // Never released, as that would wait.
    hip::wthread([started = signals->to_host()] __device__ {
        hip::this_thread::set_name("sleeper");
        started->set();
        hip::this_thread::sleep_for(1h);
    }).detach();
    signals->to_host()->await();
    std::this_thread::sleep_for(300ms);
}

SCENARIO(traced_misuse_in_a_thread) {
    plugin_7.multiply(1);
    in_thread([] __device__ {
        hip::this_thread::set_name("culprit");
        hip::mutex().unlock();
    });
}

/// It ends as AMD's runtime may end it.
SCENARIO(traced_misuse_in_a_kernel) {
    in_thread([] __device__ { hip::this_thread::set_name("bystander"); });
    launch(1, 1, [] __device__ { hip::mutex().unlock(); });
    static_cast<void>(hipDeviceSynchronize());
    std::abort();
}

SCENARIO(traced_stall) {
    plugin_7.multiply(1);
    const on_device<concert> state;
    in_thread([all = state.get()] __device__ { all->has_audience.wait(); });
}
