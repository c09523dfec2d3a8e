#include <hip/coordination>

#include "support/device_test.h"
#include "support/threads.h"
#include "support/timeouts.h"

struct gate {
    hip::latch latch;
    int arrived[200] = {};
};

struct count_phase {
    __device__ void operator()() const { ++*phases; }

    int* phases = nullptr;
};

template <class Semaphore> struct limited {
    Semaphore semaphore;
    int inside = 0;
    int value = 0;
};

// A __device__ variable needs a constant initialiser.
__device__ hip::latch constant_latch{1};
__device__ hip::barrier<> constant_barrier{1};
__device__ hip::binary_semaphore constant_semaphore{1};

TEST_CASE("coordination types can be __device__ variables", "[coordination]") {
    const watch device;
    in_one_lane([] __device__ {
        constant_latch.arrive_and_wait();
        constant_barrier.arrive_and_wait();
        DEVICE_CHECK(constant_latch.try_wait() && constant_semaphore.try_acquire());
    });
}

TEST_CASE("a latch opens when every lane has arrived", "[coordination]") {
    const watch device;
    on_device<gate> state(gate{hip::latch(200)});
    in_kernel(2, 100, [s = state.get()] __device__ {
        const unsigned lane = blockIdx.x * blockDim.x + threadIdx.x;
        DEVICE_CHECK(!s->latch.try_wait());
        s->arrived[lane] = 1;
        s->latch.arrive_and_wait();
        DEVICE_CHECK(s->latch.try_wait() && s->arrived[199 - lane] == 1);
    });
}

TEST_CASE("a latch does not go below zero", "[coordination]") {
    watch device;
    in_one_lane([] __device__ {
        hip::latch latch(3);
        latch.count_down(0);
        latch.count_down(4);
        latch.count_down(-1);
        latch.count_down(2);
        DEVICE_CHECK(!latch.try_wait());
        latch.count_down();
        latch.count_down();
        latch.wait();
        DEVICE_CHECK(hip::latch(0).try_wait());
    });
    device.expect(misuse::count_out_of_range, 3);
}

TEST_CASE("a bad initial count is reported on the device, and throws on the host", "[coordination]") {
    watch device;
    in_one_lane([] __device__ {
        const hip::latch latch(-1);
        const hip::barrier<> barrier(hip::barrier<>::max() + 1);
        const hip::binary_semaphore semaphore(2);
    });
    device.expect(misuse::count_out_of_range, 3);
    CHECK_THROWS_AS(hip::latch(-1), std::system_error);
}

TEST_CASE("a barrier runs its completion once a phase, before any lane goes on", "[coordination]") {
    const watch device;
    on_device<int> phases;
    using barrier = hip::barrier<count_phase>;
    const on_device<barrier> state(barrier(3 * 40, count_phase{phases.get()}));
    in_kernel(3, 40, [b = state.get(), done = phases.get()] __device__ {
        for (int phase = 1; phase <= 10; ++phase) {
            b->arrive_and_wait();
            DEVICE_CHECK(*done == phase);
        }
    });
    CHECK(*phases == 10);
}

TEST_CASE("members leave a barrier with arrive_and_drop, and its phase wraps", "[coordination]") {
    const watch device;
    on_device<int> phases;
    using barrier = hip::barrier<count_phase>;
    const on_device<barrier> state(barrier(6, count_phase{phases.get()}));
    in_kernel(6, 1, [b = state.get(), done = phases.get()] __device__ {
        for (unsigned phase = 1; phase <= blockIdx.x; ++phase) {
            b->wait(b->arrive());
            DEVICE_CHECK(*done == static_cast<int>(phase));
        }
        b->arrive_and_drop();
    });
    CHECK(*phases == 6);
}

TEST_CASE("too many arrivals at a barrier are reported and not counted", "[coordination]") {
    watch device;
    in_one_lane([] __device__ {
        int phases = 0;
        hip::barrier barrier(2, count_phase{&phases});
        barrier.wait(barrier.arrive(3));
        barrier.wait(barrier.arrive(0));
        barrier.wait(barrier.arrive(2));
        barrier.arrive_and_drop();
        barrier.arrive_and_drop();
        barrier.arrive_and_wait();
        DEVICE_CHECK(phases == 2);
    });
    device.expect(misuse::count_out_of_range, 3);
}

TEST_CASE("a semaphore lets in no more than its count", "[coordination]") {
    const watch device;
    using state_type = limited<hip::counting_semaphore<>>;
    on_device<state_type> state(state_type{hip::counting_semaphore<>(3)});
    in_threads(12, [s = state.get()] __device__(unsigned) {
        for (int round = 0; round < 5; ++round) {
            s->semaphore.acquire();
            DEVICE_CHECK(atomicAdd(&s->inside, 1) < 3);
            hip::this_thread::sleep_for(20us);
            atomicSub(&s->inside, 1);
            s->semaphore.release();
        }
    });
    in_kernel(1, 32, [s = state.get()] __device__ {
        if (s->semaphore.try_acquire()) atomicAdd(&s->value, 1);
    });
    CHECK(state->value == 3);
}

TEST_CASE("a binary semaphore orders memory like a mutex", "[coordination]") {
    const watch device;
    using state_type = limited<hip::binary_semaphore>;
    on_device<state_type> state(state_type{hip::binary_semaphore(1)});
    in_kernel(6, 1, [s = state.get()] __device__ {
        for (int round = 0; round < 20; ++round) {
            if (round % 2 == 0) {
                s->semaphore.acquire();
            } else {
                DEVICE_CHECK(s->semaphore.try_acquire_for(std::chrono::hours::max()));
            }
            slow_increment(s->value);
            s->semaphore.release();
        }
    });
    CHECK(state->value == 120);
}

TEST_CASE("a timed acquire gives up no sooner than its limit", "[coordination]") {
    const watch device;
    in_one_lane([] __device__ {
        hip::counting_semaphore<5> semaphore(0);
        DEVICE_CHECK(!semaphore.try_acquire());
        check_times_out([&](auto duration) { return semaphore.try_acquire_for(duration); },
                        [&](auto time) { return semaphore.try_acquire_until(time); });
        semaphore.release(2);
        DEVICE_CHECK(semaphore.try_acquire_for(-1s) && semaphore.try_acquire() && !semaphore.try_acquire());
    });
}

TEST_CASE("misuse of a semaphore is reported, and its count kept", "[coordination]") {
    watch device;
    using state_type = limited<hip::counting_semaphore<2>>;
    on_device<state_type> state(state_type{hip::counting_semaphore<2>(2)});
    in_one_lane([s = state.get()] __device__ {
        s->semaphore.release();
        s->semaphore.release(-1);
    });
    device.expect(misuse::count_out_of_range, 2);
    in_kernel(1, 8, [s = state.get()] __device__ { s->semaphore.acquire(); });
    device.expect(misuse::same_wave_wait);
    in_kernel(1, 8, [s = state.get()] __device__ {
        if (s->semaphore.try_acquire()) atomicAdd(&s->value, 1);
    });
    CHECK(state->value == 2);
}
