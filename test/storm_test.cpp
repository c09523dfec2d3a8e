// Every lane of a large kernel changes one object at once. A retry by each lane would take minutes.
#include <hip/condition_variable>
#include <hip/coordination>

#include "support/device_test.h"
#include "support/threads.h"

namespace storm {

constexpr unsigned lanes = 128;

inline unsigned blocks() { return is_large_gpu() ? 2048 : 4; }

struct permits {
    hip::counting_semaphore<PTRDIFF_MAX> of[2];
    unsigned taken[2] = {};
};

struct sleepers : guarded<hip::mutex> {
    hip::condition_variable changed;
};

}  // namespace storm

TEST_CASE("lanes take exactly the permits that there are, and give them back", "[storm]") {
    using namespace storm;
    const watch device;
    on_device<permits> state;
    const unsigned all = blocks() * lanes;
    // One lane in four names the second semaphore. The first runs out in the middle of a wave.
    in_kernel(blocks(), lanes, [s = state.get()] __device__ {
        if (threadIdx.x % 4 == 0) s->of[1].release(2);
        if (threadIdx.x % 2 == 0 && blockIdx.x + threadIdx.x != 0) s->of[0].release();
    });
    in_kernel(blocks(), lanes, [s = state.get()] __device__ {
        const unsigned which = threadIdx.x % 4 == 1 ? 1 : 0;
        if (s->of[which].try_acquire()) atomicAdd(&s->taken[which], 1U);
    });
    CHECK(state->taken[0] == all / 2 - 1);
    CHECK(state->taken[1] == all / 4);
    in_kernel(blocks(), lanes, [s = state.get()] __device__ {
        DEVICE_CHECK(!s->of[0].try_acquire());
        if (s->of[1].try_acquire()) atomicAdd(&s->taken[1], 1U);
    });
    CHECK(state->taken[1] == all / 2);
}

TEST_CASE("lanes that try in vain hide no permit from a thread that waits", "[storm]") {
    using namespace storm;
    const watch device;
    on_device<guarded<hip::binary_semaphore>> state;
    in_one_lane([s = state.get()] __device__ { s->mutex.release(); });
    const auto take_turns = [s = state.get()] __device__(unsigned index) {
        for (int round = 0; round < 20; ++round) {
            if (index % 2 == 0 ? !s->mutex.try_acquire() : threadIdx.x != 0) continue;
            if (index % 2 != 0) s->mutex.acquire();
            slow_increment(s->value);
            s->step.add();
            s->mutex.release();
        }
    };
    in_threads(20, take_turns, 8);
    CHECK(state->value >= 10 * 20);
    CHECK(static_cast<unsigned>(state->value) == state->step.get());
    in_kernel(1, 8, [s = state.get()] __device__ {
        if (s->mutex.try_acquire()) s->step.add();
    });
    CHECK(static_cast<unsigned>(state->value) + 1 == state->step.get());
}

TEST_CASE("lanes arrive with counts of their own", "[storm]") {
    using namespace storm;
    const watch device;
    const std::ptrdiff_t total = std::ptrdiff_t{blocks()} * lanes / 2 * 5;
    const on_device<hip::latch> latch{hip::latch(total + 1)};
    const on_device<hip::barrier<>> barrier{hip::barrier<>(total + 1)};
    in_kernel(blocks(), lanes, [l = latch.get(), b = barrier.get()] __device__ {
        l->count_down(2 + threadIdx.x % 2);
        static_cast<void>(b->arrive(2 + threadIdx.x % 2));
    });
    in_one_lane([l = latch.get(), b = barrier.get()] __device__ {
        DEVICE_CHECK(!l->try_wait());
        l->arrive_and_wait();
        b->arrive_and_wait();
    });
}

TEST_CASE("each lane's notify_one wakes a thread", "[storm]") {
    using namespace storm;
    const watch device;
    on_device<sleepers> state;
    constexpr unsigned count = 40;
    std::vector<hip::wthread> threads;
    threads.reserve(count);
    const auto wait = [s = state.get()] __device__ {
        hip::unique_lock lock(s->mutex);
        s->step.add();
        s->changed.wait(lock, [s] { return s->value == 1; });
    };
    for (unsigned index = 0; index < count; ++index) threads.emplace_back(wait);
    in_thread([s = state.get()] __device__ {
        s->step.await(count);
        hip::with_lock(s->mutex, [s] { s->value = 1; });
    });
    launch(1, count, [s = state.get()] __device__ { s->changed.notify_one(); });
    for (hip::wthread& thread : threads) thread.join();
}

TEST_CASE("a fiber that wakes others does not wait for its siblings", "[storm]") {
    const watch device;
    const on_device<hip::barrier<>> barrier(hip::barrier<>(3 * 4));
    const auto pass_phases = [all = barrier.get()] __device__(unsigned index) {
        for (unsigned phase = 0; phase < 6; ++phase) {
            if (phase % 3 == index) hip::this_thread::sleep_for(500us);
            all->arrive_and_wait();
        }
    };
    in_threads(3, pass_phases, 4);
}

TEST_CASE("lanes that come to one place with one key act as a group", "[storm]") {
    const watch device;
    on_device<unsigned> largest;
    in_kernel(2, wave_size(), [size = largest.get()] __device__ {
        const unsigned key = threadIdx.x % 4 == 3 ? 1 : 0;
        const hip::detail::lane_group group(std::uint64_t{key});
        DEVICE_CHECK(group.once([key] { return key; }) == key);
        atomicMax(size, group.size());
    });
    CHECK(*largest == wave_size() / 4 * 3);
}

TEST_CASE("the lanes that name one object act as one group", "[storm]") {
    using namespace storm;
    const watch device;
    on_device<permits> state;
    const unsigned in_wave = wave_size();
    in_kernel(blocks(), lanes, [s = state.get(), in_wave] __device__ {
        const bool is_odd = threadIdx.x % 2 != 0;
        const hip::detail::lane_group group(&s->of[is_odd ? 1 : 0]);
        // Those whose object is not the first lane's are each by themselves.
        DEVICE_CHECK(group.size() == (is_odd ? 1 : in_wave / 2));
        group.once([&] { return atomicAdd(&s->taken[is_odd ? 1 : 0], 1U); });
    });
    CHECK(state->taken[0] == blocks() * lanes / in_wave);
    CHECK(state->taken[1] == blocks() * lanes / 2);
}
