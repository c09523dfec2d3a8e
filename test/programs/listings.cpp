// Programs that call print_threads.
#include <hip/coordination>

#include "scenario.h"

namespace {

struct crowd {
    hip::latch has_gathered;
    hip::latch may_leave;
};

}  // namespace

SCENARIO(listing_of_no_threads) {
    hip::print_threads();
    in_thread([] __device__ {});
    hip::print_threads();
    hip::shutdown();
    hip::print_threads();
}

/// One thread is busy, on top of its joiner if that can be, so no stall is reported.
SCENARIO(listing_beside_a_busy_thread) {
    const int parked = is_large_gpu() ? 1'000'000 : 20;
    const on_device<crowd> state(crowd{hip::latch(parked + 1), hip::latch(1)});
    const host_signals signals;
    const auto run = [s = state.get(), parked, ready = signals.to_host(), done = signals.to_device()]
        __device__ {
            for (int index = 0; index < parked; ++index) {
                hip::wthread([s, index] {
                    if (index == 7) hip::this_thread::set_name("seventh");
                    s->has_gathered.count_down();
                    if (index % 2 != 0) return s->may_leave.wait();
                    hip::this_thread::sleep_for(1h);
                }).detach();
            }
            s->has_gathered.arrive_and_wait();
            hip::this_thread::sleep_for(300ms);
            hip::this_thread::set_name("first name");
            hip::this_thread::set_name("spinner");
            hip::wthread([] { hip::this_thread::set_name("gone"); }).join();
            ready->set();
            done->spin_until();
        };
    const hip::jthread busy(run);
    signals.to_host()->await();
    const auto start = std::chrono::steady_clock::now();
    hip::print_threads();
    std::printf("%d each, in %.3f s\n", parked / 2,
                std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    std::fflush(stdout);
    std::_Exit(EXIT_SUCCESS);  // The sleepers would hold up the release of the buffers.
}

/// While threads start, name themselves, wait and end.
SCENARIO(listings_of_threads_that_move) {
    const auto churn = [] __device__(const hip::stop_token& stop) {
        while (!stop.stop_requested()) {
            hip::jthread children[3];
            for (hip::jthread& child : children) {
                child = hip::jthread([] {
                    hip::this_thread::set_name("child");
                    hip::this_thread::sleep_for(300us);
                });
            }
        }
    };
    const hip::jthread first(churn);
    const hip::jthread second(churn);
    for (int round = 0; round < 10; ++round) hip::print_threads();
}
