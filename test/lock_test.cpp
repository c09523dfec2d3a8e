// Guards, several locks at once, with_lock and call_once.
#include <hip/mutex>

#include "support/device_test.h"
#include "support/threads.h"

struct accounts {
    guarded<hip::mutex> of[5];
};

struct initialised_once {
    hip::once_flag flag;
    int value = 0;
};

/// A Lockable that is not ours.
struct counting_lockable {
    __device__ void lock() { inner.lock(); }
    __device__ bool try_lock() { return inner.try_lock(); }
    __device__ void unlock() {
        ++unlocks;
        inner.unlock();
    }

    hip::mutex inner;
    int unlocks = 0;
};

namespace {

__device__ bool is_free(hip::mutex& mutex) { return hip::unique_lock(mutex, hip::try_to_lock).owns_lock(); }

}  // namespace

TEST_CASE("guards hold a mutex for their scope", "[lock]") {
    const watch device;
    in_one_lane([] __device__ {
        hip::mutex a;
        hip::mutex b;
        {
            const hip::lock_guard guard(a);
            const hip::scoped_lock one(b);
            [[maybe_unused]] const hip::scoped_lock<> none;
            DEVICE_CHECK(!is_free(a) && !is_free(b));
        }
        {
            hip::lock(a, b);
            const hip::scoped_lock both(hip::adopt_lock, a, b);
        }
        {
            a.lock();
            const hip::lock_guard adopted(a, hip::adopt_lock);
        }
        DEVICE_CHECK(is_free(a) && is_free(b));
    });
}

TEST_CASE("unique_lock has the standard's members", "[lock]") {
    const watch device;
    in_one_lane([] __device__ {
        hip::timed_mutex a;
        hip::timed_mutex b;
        hip::unique_lock<hip::timed_mutex> none;
        DEVICE_CHECK(!none && none.mutex() == nullptr);

        hip::unique_lock first(a, hip::defer_lock);
        DEVICE_CHECK(!first.owns_lock() && first.mutex() == &a && first.try_lock());
        first.unlock();
        DEVICE_CHECK(first.try_lock_for(1ms));
        first.unlock();
        DEVICE_CHECK(first.try_lock_until(hip::steady_clock::now()));

        hip::unique_lock second(b, hip::steady_clock::now() + 1ms);
        hip::swap(first, second);
        DEVICE_CHECK(first.mutex() == &b && second.mutex() == &a && first && second);

        first = std::move(second);  // Unlocks b.
        hip::unique_lock third(std::move(first));
        DEVICE_CHECK(hip::unique_lock(b, 0s).owns_lock());
        DEVICE_CHECK(third.release() == &a && !third && !a.try_lock());
        a.unlock();
    });
}

TEST_CASE("a lock object in the wrong state is reported and unchanged", "[lock]") {
    watch device;
    in_one_lane([] __device__ {
        hip::unique_lock<hip::mutex> none;
        none.lock();
        DEVICE_CHECK(!none.try_lock() && !none);

        hip::mutex mutex;
        hip::unique_lock lock(mutex);
        lock.lock();
        DEVICE_CHECK(lock.owns_lock());
        lock.unlock();
        lock.unlock();
        DEVICE_CHECK(is_free(mutex));
    });
    device.expect(misuse::invalid_lock_state, 4);
}

TEST_CASE("a timed lock object that is unlocked behind its back is reported", "[lock]") {
    watch device;
    in_one_lane([] __device__ {
        hip::timed_mutex mutex;
        const hip::unique_lock lock(mutex, 1ms);
        mutex.unlock();
    });
    device.expect(misuse::unlock_not_owned);
}

TEST_CASE("a guard whose lock was skipped does not unlock", "[lock]") {
    watch device;
    in_one_lane([] __device__ {
        hip::mutex mutex;
        const hip::lock_guard outer(mutex);
        {
            const hip::lock_guard again(mutex);
        }
        {
            const hip::unique_lock again(mutex);
        }
        {
            const hip::scoped_lock again(mutex);
        }
        DEVICE_CHECK(!is_free(mutex));
    });
    device.expect(misuse::recursive_lock, 3);
}

TEST_CASE("a guard's failed unlock is reported where the guard was made", "[lock]") {
    watch device;
    const unsigned line = __LINE__ + 3;
    in_one_lane([] __device__ {
        hip::mutex mutex;
        const hip::lock_guard guard(mutex);
        mutex.unlock();
    });
    CHECK(device.expect(misuse::unlock_not_owned).line == line);
}

TEST_CASE("try_lock takes all or none, and names the first that failed", "[lock]") {
    const watch device;
    in_one_lane([] __device__ {
        hip::mutex a;
        counting_lockable b;
        hip::mutex c;
        c.lock();
        DEVICE_CHECK(hip::try_lock(a, b, c) == 2 && is_free(a) && b.unlocks == 1);
        DEVICE_CHECK(hip::try_lock(c, a) == 0);
        c.unlock();
        DEVICE_CHECK(hip::try_lock(a, b, c) == -1);
        const hip::scoped_lock all(hip::adopt_lock, a, b, c);
    });
}

TEST_CASE("scoped_lock does not deadlock, whatever the order", "[lock]") {
    const watch device;
    on_device<accounts> state;
    in_kernel(6, 1, [s = state.get()] __device__ {
        for (unsigned round = 0; round < 10; ++round) {
            const unsigned step = 1 + blockIdx.x % 2;
            auto& first = s->of[(blockIdx.x + round) % 3];
            auto& second = s->of[(blockIdx.x + round + step) % 3];
            const hip::scoped_lock both(first.mutex, second.mutex);
            slow_increment(first.value);
            slow_increment(second.value);
        }
    });
    for (int index = 0; index < 3; ++index) CHECK(state->of[index].value == 40);
}

TEST_CASE("one mutex given twice is reported, not retried for ever", "[lock]") {
    watch device;
    in_one_lane([] __device__ {
        hip::mutex mutex;
        {
            const hip::scoped_lock twice(mutex, mutex);
        }
        DEVICE_CHECK(is_free(mutex));
    });
    device.expect(misuse::recursive_lock);
}

TEMPLATE_TEST_CASE("with_lock serves every lane of every wave", "[lock]", hip::mutex, hip::recursive_mutex,
                   counting_lockable) {
    const watch device;
    on_device<guarded<TestType>> state;
    // The last wave of each block is not full.
    in_kernel(3, 100,
              [s = state.get()] __device__ { hip::with_lock(s->mutex, [s] { slow_increment(s->value); }); });
    CHECK(state->value == 300);
}

TEST_CASE("with_lock serves divergent lanes on different mutexes, each with its own result", "[lock]") {
    const watch device;
    on_device<accounts> state;
    in_kernel(4, 60, [s = state.get()] __device__ {
        const unsigned lane = threadIdx.x;
        // Neighbouring blocks want the mutexes in opposite orders.
        auto& account = s->of[blockIdx.x % 2 == 0 ? lane % 5 : 4 - lane % 5];
        const auto deposit = [&] {
            slow_increment(account.value);
            return lane;
        };
        if (lane % 3 == 0) {
            for (unsigned round = 0; round < 2; ++round)
                DEVICE_CHECK(hip::with_lock(account.mutex, deposit) == lane);
        } else if (lane % 3 == 1) {
            DEVICE_CHECK(hip::with_lock(account.mutex, deposit) == lane);
        }
    });
    for (int index = 0; index < 5; ++index) CHECK(state->of[index].value == 4 * 12);
}

TEST_CASE("a lane may lock as soon as its with_lock has returned", "[lock]") {
    const watch device;
    const on_device<guarded<hip::mutex>> state;
    in_kernel(1, 3, [s = state.get()] __device__ {
        hip::with_lock(s->mutex, [s] { ++s->value; });
        if (threadIdx.x == 2) DEVICE_CHECK(is_free(s->mutex));
    });
}

TEST_CASE("with_lock nests, and returns references and move-only values", "[lock]") {
    const watch device;
    on_device<accounts> state;
    in_threads(
        2,
        [s = state.get()] __device__(unsigned) {
            const move_only result = hip::with_lock(s->of[0].mutex, [s] {
                int& inner = hip::with_lock(s->of[1].mutex, [s]() -> int& { return s->of[0].value; });
                slow_increment(inner);
                return move_only(7);
            });
            DEVICE_CHECK(result.value == 7);
            hip::mutex own;
            DEVICE_CHECK(hip::with_lock(own, [&] { return !own.try_lock(); }));
        },
        20);
    CHECK(state->of[0].value == 40);
}

TEST_CASE("with_lock reports a lane that holds the mutex, or that unlocks it", "[lock]") {
    watch device;
    on_device<guarded<hip::mutex>> state;
    in_kernel(1, 4, [s = state.get()] __device__ {
        hip::with_lock(s->mutex, [s] {
            ++s->value;
            if (threadIdx.x == 1) hip::with_lock(s->mutex, [s] { s->value += 100; });
        });
    });
    device.expect(misuse::recursive_lock);
    in_kernel(1, 4, [s = state.get()] __device__ {
        hip::with_lock(s->mutex, [s] {
            ++s->value;
            if (threadIdx.x == 1) s->mutex.unlock();
        });
    });
    device.expect(misuse::unlock_not_owned);
    CHECK(state->value == 8);
}

TEST_CASE("call_once runs once, and every lane sees its effect", "[lock]") {
    const watch device;
    on_device<initialised_once> state;
    in_kernel(4, 70, [s = state.get()] __device__ {
        const auto initialise = [s](int amount) {
            hip::this_thread::sleep_for(1ms);
            s->value += amount;
        };
        hip::call_once(s->flag, initialise, 5);
        DEVICE_CHECK(s->value == 5);
    });
}

TEST_CASE("call_once inside its own call is reported", "[lock]") {
    watch device;
    in_one_lane([] __device__ {
        hip::once_flag flag;
        int calls = 0;
        hip::call_once(flag, [&] { hip::call_once(flag, [&] { ++calls; }); });
        DEVICE_CHECK(calls == 0);
    });
    device.expect(misuse::recursive_lock);
}
