#include <hip/coordination>
#include <hip/shared_mutex>

#include "support/device_test.h"
#include "support/threads.h"

namespace all_or_none {

template <class Mutex> struct bank {
    static constexpr unsigned size = 13;

    __device__ guarded<Mutex>& at(unsigned number) { return accounts[number * 2654435761U / 65536 % size]; }

    int total() const {
        int sum = 0;
        for (const guarded<Mutex>& each : accounts) sum += each.value;
        return sum;
    }

    guarded<Mutex> accounts[size];
};

template <class Mutex> __device__ void add_to_both(guarded<Mutex>& first, guarded<Mutex>& second) {
    hip::atomically(first.mutex, second.mutex, [&] {
        slow_increment(first.value);
        slow_increment(second.value);
    });
}

template <class Mutex> __device__ bool is_free(Mutex& mutex) {
    return hip::unique_lock(mutex, hip::try_to_lock).owns_lock();
}

struct table {
    __device__ void write() {
        slow_increment(first);
        slow_increment(second);
    }
    __device__ void read() const { DEVICE_CHECK(first == second); }

    hip::shared_mutex mutex;
    int first = 0;
    int second = 0;
};

struct two_mutexes {
    hip::mutex of[2];
    hip::shared_mutex shared;
    signal_word step;
    signal_word is_over;
    int value = 0;
};

template <class Mutex> void check_divergent_lanes() {
    const watch device;
    on_device<bank<Mutex>> state;
    const unsigned blocks = is_large_gpu() ? 64 : 3;
    // Some name one mutex twice, and some pairs come in both orders.
    in_kernel(blocks, 96, [s = state.get()] __device__ {
        const unsigned lane = blockIdx.x * blockDim.x + threadIdx.x;
        if (threadIdx.x % 3 == 0) return;
        if (threadIdx.x % 3 == 1) return add_to_both(s->at(lane), s->at(7 * lane));
        for (unsigned round = 0; round < 1 + threadIdx.x % 2; ++round) add_to_both(s->at(round), s->at(lane));
    });
    CHECK(state->total() == static_cast<int>(blocks * 2 * (32 + 48)));
}

}  // namespace all_or_none

TEST_CASE("atomically excludes, for divergent lanes and each kind of mutex", "[atomically]") {
    all_or_none::check_divergent_lanes<hip::mutex>();
    all_or_none::check_divergent_lanes<hip::recursive_timed_mutex>();
    all_or_none::check_divergent_lanes<hip::shared_mutex>();
}

TEST_CASE("atomically holds all its mutexes, each once, and returns the result", "[atomically]") {
    using namespace all_or_none;
    const watch device;
    const on_device<int> global;
    in_kernel(1, 5, [value = global.get()] __device__ {
        hip::mutex a;
        hip::timed_mutex b;
        hip::shared_mutex c;
        hip::recursive_mutex d;
        const auto can_read = [&] { return hip::shared_lock(c, hip::try_to_lock).owns_lock(); };
        DEVICE_CHECK(
            hip::atomically(a, b, a, c, b, [&] { return !is_free(a) && !is_free(b) && !can_read(); }));
        DEVICE_CHECK(
            hip::atomically(hip::shared(c), hip::shared(c), [&] { return can_read() && !is_free(c); }));
        DEVICE_CHECK(!hip::atomically(hip::shared(c), a, c, can_read));
        DEVICE_CHECK(!hip::atomically(c, hip::shared(c), can_read));
        DEVICE_CHECK(&hip::atomically(a, [=]() -> int& { return *value; }) == value);
        DEVICE_CHECK(hip::atomically(d, [&] {
                         return hip::atomically(d, a, [] { return move_only(7); });
                     }).value == 7);
        DEVICE_CHECK(is_free(a) && is_free(b) && is_free(c));
        hip::atomically(d, [&] { d.lock(); });
        d.unlock();
    });
}

TEST_CASE("lanes whose mutexes differ, or that only read, run together", "[atomically]") {
    using namespace all_or_none;
    const watch device;
    const on_device<bank<hip::mutex>> state;
    const on_device<table> shared;
    in_kernel(1, 13, [s = state.get(), t = shared.get()] __device__ {
        using namespace hip::detail;
        platform::sync_lanes(low_bits(13));
        hip::atomically(s->accounts[threadIdx.x].mutex, hip::shared(t->mutex),
                        [&] { DEVICE_CHECK(count_bits(active_lanes(source_location::current())) == 13); });
    });
}

TEST_CASE("lanes that each want their neighbour's mutex all finish", "[atomically]") {
    using namespace all_or_none;
    const watch device;
    on_device<bank<hip::mutex>> state;
    in_kernel(2, 64, [s = state.get()] __device__ {
        constexpr unsigned size = bank<hip::mutex>::size;
        add_to_both(s->accounts[threadIdx.x % size], s->accounts[(threadIdx.x + 1) % size]);
    });
    CHECK(state->total() == 2 * 2 * 64);
}

TEST_CASE("readers see no write half done, whichever way each side locks", "[atomically]") {
    using namespace all_or_none;
    const watch device;
    on_device<table> state;
    in_kernel(4, 64, [t = state.get()] __device__ {
        for (unsigned round = 0; round < 4; ++round) {
            if ((threadIdx.x + round) % 16 == 0) hip::atomically(t->mutex, [&] { t->write(); });
            hip::atomically(hip::shared(t->mutex), [&] { t->read(); });
            if (threadIdx.x == 1) {
                hip::with_lock(t->mutex, [&] { t->write(); });
                const hip::shared_lock reading(t->mutex);
                t->read();
            }
        }
    });
    CHECK(state->second == 4 * 4 * (4 + 1));
}

TEST_CASE("atomically in threads and kernels excludes threads that park with the same mutexes",
          "[atomically]") {
    using namespace all_or_none;
    const watch device;
    on_device<bank<hip::mutex>> state;
    on_device<table> shared;
    const unsigned threads = std::min(more_than_workers(), 300U);
    const hip::unique_stream stream(hipStreamNonBlocking);
    const auto use_both = [s = state.get(), t = shared.get()] __device__(unsigned number) {
        guarded<hip::mutex>& own = s->at(number + threadIdx.x);
        add_to_both(own, s->at(number));
        hip::atomically(own.mutex, hip::shared(t->mutex), [&] { t->read(); });
        if (threadIdx.x % 4 == 0) hip::atomically(t->mutex, [&] { t->write(); });
    };
    hip::wthread sleepers([s = state.get(), t = shared.get()] __device__ {
        for (unsigned round = 0; round < 20; ++round) {
            const hip::lock_guard guard(s->at(round).mutex);
            const hip::shared_lock reading(t->mutex);
            const int before = s->at(round).value;
            hip::this_thread::sleep_for(700us);
            s->at(round).value = before + 1;
        }
    });
    launch(2, 32, [use_both] __device__ { use_both(blockIdx.x); }, stream.get());
    in_threads(threads, use_both, 4);
    in_threads(threads, use_both);
    sleepers.join();
    HIPTHREADS_CHECK(hipStreamSynchronize(stream.get()));
    CHECK(state->total() == static_cast<int>(20 + 2 * (64 + 5 * threads)));
    CHECK(shared->second == static_cast<int>(16 + 2 * threads));
}

TEST_CASE("atomically holds nothing while it waits", "[atomically]") {
    using namespace all_or_none;
    const watch device;
    on_device<two_mutexes> state;
    for (const unsigned held : {0U, 1U}) {
        in_thread([s = state.get(), held] __device__ {
            hip::unique_lock lock(s->of[held]);
            hip::wthread both([s] { hip::atomically(s->of[0], s->of[1], [s] { ++s->value; }); });
            for (int round = 0; round < 10; ++round) {
                hip::this_thread::sleep_for(300us);
                hip::with_lock(s->of[1 - held], [] {});
                hip::atomically(s->of[1 - held], [] {});
            }
            DEVICE_CHECK(s->value == static_cast<int>(held));
            lock.unlock();
            both.join();
        });
    }
    CHECK(state->value == 2);
}

TEST_CASE("a call that is woken for one mutex, and lacks another, passes the wake-up on", "[atomically]") {
    const watch device;
    on_device<all_or_none::two_mutexes> state;
    in_thread([s = state.get()] __device__ {
        s->of[0].lock();
        hip::wthread wants_both([s] { hip::atomically(s->of[0], s->of[1], [s] { s->value *= 2; }); });
        // The sleeps let the two threads park in this order.
        hip::this_thread::sleep_for(20ms);
        hip::wthread wants_one([s] { hip::with_lock(s->of[0], [s] { s->value = 7; }); });
        hip::this_thread::sleep_for(20ms);
        s->of[1].lock();
        s->of[0].unlock();
        wants_one.join();
        s->of[1].unlock();
        wants_both.join();
    });
    CHECK(state->value == 14);
}

TEST_CASE("calls of atomically that always overlap do not starve another", "[atomically]") {
    using namespace all_or_none;
    const watch device;
    for (const bool are_readers : {false, true}) {
        const on_device<two_mutexes> state;
        in_kernel(3, 1, [s = state.get(), are_readers] __device__ {
            if (blockIdx.x == 2) {
                s->step.spin_until(4);
                hip::atomically(s->of[0], s->of[1], s->shared, [s] { s->is_over.set(); });
                return;
            }
            // Each stays until the other has come in again, or it is plain that it will not.
            const auto hold = [s] {
                const unsigned own = s->step.add();
                const auto end = hip::steady_clock::now() + 20ms;
                while (s->step.get() == own + 1 && hip::steady_clock::now() < end)
                    hip::detail::platform::pause(1000);
            };
            while (s->is_over.get() == 0) {
                if (are_readers) {
                    hip::atomically(hip::shared(s->shared), hold);
                } else {
                    hip::atomically(s->of[blockIdx.x], hold);
                }
            }
        });
    }
}

TEST_CASE("writers that never pause do not starve lock_shared", "[atomically]") {
    using namespace all_or_none;
    const watch device;
    const on_device<two_mutexes> state;
    in_kernel(4, 1, [s = state.get()] __device__ {
        while (blockIdx.x != 0 && s->is_over.get() == 0) {
            hip::atomically(s->shared, [s] {
                s->step.add();
                hip::detail::platform::pause(20'000);
            });
        }
        if (blockIdx.x != 0) return;
        s->step.spin_until(10);
        const hip::shared_lock reading(s->shared);
        s->is_over.set();
    });
}

TEST_CASE("a call that lock keeps passing leaves its worker to the holder", "[atomically]") {
    using namespace all_or_none;
    const watch device;
    on_device<two_mutexes> state;
    in_thread([s = state.get()] __device__ {
        hip::unique_lock lock(s->of[0]);
        const hip::jthread passed([s] { hip::atomically(s->of[0], [s] { ++s->value; }); });
        for (int round = 0; round < 200; ++round) {
            hip::this_thread::sleep_for(700us);
            lock.unlock();
            lock.lock();
        }
        lock.unlock();
    });
    CHECK(state->value == 1);
}

TEST_CASE("misuse of atomically is reported at its line, and leaves the mutexes free", "[atomically]") {
    using namespace all_or_none;
    watch device;
    on_device<two_mutexes> state;
    in_kernel(1, 4, [s = state.get()] __device__ {
        if (threadIdx.x != 2) return;
        const hip::lock_guard guard(s->of[1]);
        hip::atomically(s->of[0], s->of[1], [s] { ++s->value; });
    });
    CHECK(device.expect(misuse::recursive_lock).line == __LINE__ - 2);
    in_thread([s = state.get()]
              __device__ { hip::atomically(s->of[0], s->of[1], [s] { s->of[1].unlock(); }); });
    device.expect(misuse::unlock_not_owned);
    in_one_lane([s = state.get()] __device__ { DEVICE_CHECK(is_free(s->of[0]) && is_free(s->of[1])); });
    CHECK(state->value == 0);
}

TEST_CASE("functions of atomically that wait for each other are reported", "[atomically]") {
    using namespace all_or_none;
    watch device;
    on_device<two_mutexes> state;
    in_kernel(2, 1, [s = state.get()] __device__ {
        hip::atomically(s->of[blockIdx.x], [s] {
            s->step.add();
            s->step.spin_until(2);
            hip::atomically(s->of[1 - blockIdx.x], [s] { ++s->value; });
        });
    });
    CHECK(device.expect(misuse::deadlock).line == __LINE__ - 3);
    CHECK(state->value == 1);
}

TEST_CASE("atomically orders its mutexes after those that are held, and not among themselves",
          "[atomically]") {
    using namespace all_or_none;
    const watch device;
    const on_device<two_mutexes> state;
    hip::misuse_recorder recorder(hip::check::lock_order);
    in_thread([s = state.get()] __device__ {
        hip::atomically(s->of[0], s->of[1], hip::shared(s->shared), [] {});
        hip::with_lock(s->of[1], [s] { hip::with_lock(s->of[0], [] {}); });
        hip::with_lock(s->shared, [s] { hip::with_lock(s->of[1], [] {}); });
    });
    CHECK_THAT(recorder, hip::reported_nothing());
    in_thread([s = state.get()]
              __device__ { hip::with_lock(s->of[0], [s] { hip::atomically(s->of[1], [] {}); }); });
    CHECK_THAT(recorder, hip::reported_only(misuse::lock_order));
}
