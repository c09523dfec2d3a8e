// These helpers line up many threads, and time them from a common start.
#pragma once

#include <hip/coordination>
#include <hip/thread>

#include "measure.h"

namespace bench {

template <class T, class... Args> hip::device_buffer<T> built(Args... args) {
    hip::device_buffer<T> memory(1);
    const T value(args...);
    HIPTHREADS_CHECK(
        hipMemcpy(static_cast<void*>(memory.data()), &value, sizeof value, hipMemcpyHostToDevice));
    wait_for_device();
    return memory;
}

/// Runs `work(index)` in each of `count` detached threads.
template <class Work> void spawn_detached(unsigned count, unsigned width, Work work) {
    constexpr unsigned makers = 256;
    const auto make_share = [count, width, work] __device__(unsigned maker) {
        for (unsigned index = maker; index < count; index += makers) {
            width == 1 ? hip::wthread(work, index).detach() : hip::wthread(width, work, index).detach();
        }
    };
    for (unsigned maker = 0; maker < makers; ++maker) hip::wthread(make_share, maker).detach();
}

struct race {
    explicit race(unsigned count) : is_lined_up(count), has_finished(count) {}

    hipthreads::latch is_lined_up;
    hipthreads::latch may_go{1};
    hipthreads::latch has_finished;
};

/// Seconds from the moment that `count` threads are ready to call `work(index)`, until all have done so.
template <class Work> double time_parked_threads(unsigned count, Work work, unsigned width = 1) {
    const auto shared = built<race>(count * width);
    race* const own = shared.data();
    spawn_detached(count, width, [own, work] __device__(unsigned index) {
        own->is_lined_up.count_down();
        own->may_go.wait();
        work(index);
        own->has_finished.count_down();
    });
    hip::wthread([own] __device__ { own->is_lined_up.wait(); }).join();
    const auto run = [own] __device__ {
        own->may_go.count_down();
        own->has_finished.wait();
    };
    const double seconds = seconds_for([&] { hip::wthread(run).join(); });
    wait_for_device();
    return seconds;
}

}  // namespace bench
