// Threads by the million. On the CPU each parked thread is an OS thread, so there the numbers are smaller.
#include <hip/coordination>
#include <hip/mutex>
#include <hip/parallel>

#include <algorithm>

#include "support/device_test.h"
#include "support/threads.h"

struct crowd {
    hip::barrier<> phase;
    hip::latch has_gathered;
    hip::latch may_leave{1};
    int arrivals = 0;
    int asleep = 0;
    int most_asleep = 0;
};

namespace {

/// A sanitizer takes megabytes for each OS thread.
int crowd_size() {
    if (is_large_gpu()) return 1'000'000;
    return HIPTHREADS_TEST_IS_SANITIZED ? 300 : 20'000;
}

template <class Member> void in_crowd(int size, Member member) {
    in_thread([size, member] __device__ {
        for (int index = 0; index < size; ++index) hip::wthread(member).detach();
    });
}

__device__ void join_chain(int* deepest, int left) {
    atomicAdd(deepest, 1);
    if (left > 1) hip::wthread(join_chain, deepest, left - 1).join();
}

}  // namespace

TEST_CASE("a million threads pass the phases of one barrier", "[crowd][large]") {
    const watch device;
    const int size = crowd_size();
    on_device<crowd> state(crowd{hip::barrier<>(size), hip::latch(size)});
    in_crowd(size, [s = state.get(), size] __device__ {
        for (int phase = 1; phase <= 3; ++phase) {
            atomicAdd(&s->arrivals, 1);
            s->phase.arrive_and_wait();
            DEVICE_CHECK(atomicAdd(&s->arrivals, 0) >= phase * size);
        }
        s->has_gathered.count_down();
        s->may_leave.wait();
    });
    in_thread([s = state.get()] __device__ { s->has_gathered.wait(); });
    in_thread([s = state.get()] __device__ { s->may_leave.count_down(); });
    HIPTHREADS_CHECK(hipDeviceSynchronize());
    CHECK(state->arrivals == 3 * size);
}

TEST_CASE("a million threads sleep at once", "[crowd][large]") {
    const watch device;
    const int size = is_large_gpu() ? crowd_size() : std::min(2000, crowd_size());
    on_device<crowd> state(crowd{hip::barrier<>(size), hip::latch(size)});
    in_crowd(size, [s = state.get()] __device__ {
        s->phase.arrive_and_wait();
        const hip::steady_clock::time_point end = hip::steady_clock::now() + 3s;
        atomicMax(&s->most_asleep, atomicAdd(&s->asleep, 1) + 1);
        hip::this_thread::sleep_until(end);
        atomicSub(&s->asleep, 1);
        DEVICE_CHECK(hip::steady_clock::now() >= end);
    });
    HIPTHREADS_CHECK(hipDeviceSynchronize());
    CHECK(state->most_asleep == size);
}

TEST_CASE("a chain of 100,000 nested joins ends", "[crowd][large]") {
    const watch device;
    on_device<int> depth;
    constexpr int length = HIPTHREADS_TEST_IS_SANITIZED ? 2000 : 100'000;
    in_thread([deepest = depth.get()] __device__ { join_chain(deepest, length); });
    CHECK(*depth == length);
}

TEST_CASE("65,536 threads finish on one mutex whose holder sleeps", "[crowd][large]") {
    const watch device;
    on_device<guarded<hip::mutex>> state;
    const unsigned count = is_large_gpu() ? 65'536 : std::min(8192U, static_cast<unsigned>(crowd_size()));
    in_threads(count, [s = state.get()] __device__(unsigned index) {
        const hip::lock_guard guard(s->mutex);
        if (index % 4096 == 0) hip::this_thread::sleep_for(index == 0 ? 300ms : 5ms);
        ++s->value;
    });
    CHECK(state->value == static_cast<int>(count));
}

TEST_CASE("a million threads can be queued", "[crowd][large]") {
    const watch device;
    on_device<guarded<hip::mutex>> state;
    constexpr int count = HIPTHREADS_TEST_IS_SANITIZED ? 3000 : 1'000'000;
    const auto count_one = [s = state.get()] __device__ {
        s->step.spin_until();
        atomicAdd(&s->value, 1);
    };
    SECTION("by a thread") {
        in_thread([s = state.get(), count_one] __device__ {
            for (int index = 0; index < count; ++index) hip::wthread(count_one).detach();
            s->step.add();
        });
    }
    SECTION("by the host") {
        for (int index = 0; index < count; ++index) hip::wthread(count_one).detach();
        launch(1, 1, [s = state.get()] __device__ { s->step.add(); });
    }
    HIPTHREADS_CHECK(hipDeviceSynchronize());
    CHECK(state->value == count);
}

TEST_CASE("a kernel makes more threads than the run queue holds", "[crowd][large]") {
    const watch device;
    const unsigned lanes = is_large_gpu() ? 1'000'000 : 10;
    const unsigned each = is_large_gpu() ? 30 : HIPTHREADS_TEST_IS_SANITIZED ? 300 : 220'000;
    const on_device<signal_word> may_end;
    on_device<unsigned> runs;
    hip::thread_group group;
    const hip::spawner more = group.spawner();
    // No thread can end, and so make room, until the kernel has.
    launch(lanes / 10, 10, [more, each, count = runs.get(), go = may_end.get()] __device__ {
        for (unsigned index = 0; index < each; ++index) {
            more.run([count, go] {
                if (atomicAdd(count, 1U) < 20'000) go->spin_until();
            });
        }
    });
    launch(1, 1, [go = may_end.get()] __device__ { go->add(); });
    group.wait();
    CHECK(*runs == lanes * each);
}
