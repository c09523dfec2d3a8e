// wthread and this_thread.
#include <hip/future>
#include <hip/mutex>
#include <hip/thread>

#include <functional>
#include <set>
#include <sstream>
#include <unordered_set>

#include "support/device_test.h"
#include "support/threads.h"

struct fiber_ids {
    hip::wthread::id of[64];
};

struct large_argument {
    int values[5000];
};

struct alignas(64) aligned_argument {
    int value;
};

struct adder {
    __device__ void add(int amount) { total += amount; }

    int total = 0;
};

/// Lets a thread reach its own handle.
struct published_handle {
    alignas(hip::wthread) unsigned char storage[sizeof(hip::wthread)] = {};
    signal_word step;
};

struct do_nothing {
    __device__ void operator()() const {}
};

namespace {

__device__ void store_value(int* to, int value) { *to = value; }

}  // namespace

TEST_CASE("the host passes arguments of any size by value", "[thread]") {
    const watch device;
    on_device<int> sum;
    auto large = std::make_unique<large_argument>();
    for (int index = 0; index < 5000; ++index) large->values[index] = index;
    hip::wthread thread(
        [] __device__(int* out, char small, const large_argument& many, const aligned_argument& aligned) {
            DEVICE_CHECK(reinterpret_cast<std::uintptr_t>(&aligned) % 64 == 0);
            *out = small + many.values[1] + many.values[4999] + aligned.value;
        },
        sum.get(), char{10}, *large, aligned_argument{100});
    large.reset();
    thread.join();
    CHECK(*sum == 5110);
}

TEST_CASE("a thread of each width has that many fibers, each with its own id", "[thread]") {
    const watch device;
    CHECK(hip::wthread::native_width() == wave_size());
    std::set<hip::wthread::id> all;
    for (const unsigned width : {1U, 2U, 31U, 32U, wave_size()}) {
        on_device<fiber_ids> ids;
        hip::wthread thread(width, [seen = ids.get(), width] __device__ {
            DEVICE_CHECK(hip::this_thread::get_width() == width && hip::wthread::native_width() >= width);
            DEVICE_CHECK(hip::this_thread::get_fiber_id() == threadIdx.x);
            seen->of[threadIdx.x] = hip::this_thread::get_id();
        });
        fiber_ids expected{};
        for (unsigned fiber = 0; fiber < width; ++fiber) {
            expected.of[fiber] = thread.get_id(fiber);
            CHECK(all.insert(expected.of[fiber]).second);
        }
        CHECK_THROWS_AS(thread.get_id(width), std::out_of_range);
        thread.join();
        const fiber_ids seen = *ids;
        CHECK(std::equal(std::begin(seen.of), std::end(seen.of), std::begin(expected.of)));
    }
}

TEST_CASE("an id compares, hashes and prints", "[thread]") {
    hip::wthread thread{do_nothing()};
    const hip::wthread::id some = thread.get_id();
    thread.join();
    const hip::wthread::id none = thread.get_id();
    CHECK((none == hip::wthread::id() && none != some && none < some && none <= some && some > none &&
           some >= none));
    CHECK(std::unordered_set<hip::wthread::id>{none, some, some}.size() == 2);
    std::ostringstream text;
    text << none;
    CHECK(text.str() == "0");
}

TEST_CASE("a handle on the host moves and swaps, and throws on misuse", "[thread]") {
    hip::wthread first{do_nothing()};
    const hip::wthread::id id = first.get_id();
    hip::wthread second(std::move(first));
    hip::thread third;
    swap(second, third);
    CHECK((!second.joinable() && third.get_id() == id));
    first = std::move(third);
    first.join();

    CHECK_THROWS_AS(first.detach(), std::system_error);
    try {
        first.join();
        FAIL("join did not throw");
    } catch (const std::system_error& error) {
        CHECK(error.code().value() == EINVAL);
    }
    CHECK_THROWS_AS(hip::wthread(wave_size() + 1, do_nothing()), std::length_error);
    CHECK_THROWS_AS(hip::wthread(0, do_nothing()), std::length_error);
}

TEST_CASE("a thread starts functions, member functions and move-only arguments", "[thread]") {
    const watch device;
    on_device<adder> state;
    in_thread([s = state.get()] __device__ {
        hip::wthread(store_value, &s->total, 1).join();
        hip::wthread(&adder::add, s, 10).join();
        hip::wthread([s](move_only given) { s->add(given.value); }, move_only(100)).join();
        hip::wthread([s, own = move_only(1000)]() mutable { s->add(own.value); }).join();
    });
    CHECK(state->total == 1111);
}

TEST_CASE("the callable and its arguments are destroyed before join returns", "[thread]") {
    const watch device;
    const on_device<int> live;
    in_thread([count = live.get()] __device__ {
        for (const unsigned width : {1U, 7U}) {
            hip::wthread thread(width, [captured = counted(count)](const counted&) {}, counted(count));
            thread.join();
            DEVICE_CHECK(atomicAdd(count, 0) == 0);
        }
    });
}

TEST_CASE("every fiber of a thread may make threads", "[thread]") {
    const watch device;
    on_device<int> total;
    in_threads(
        1,
        [sum = total.get()] __device__(unsigned) {
            hip::wthread child([sum](int fiber) { atomicAdd(sum, fiber); }, static_cast<int>(threadIdx.x));
            child.join();
        },
        32);
    CHECK(*total == 31 * 32 / 2);
}

TEST_CASE("a sleep is never short, on the device or the host", "[thread]") {
    const watch device;
    const auto check_sleeps = [] __host__ __device__ {
        using clock = hip::steady_clock;
        hip::this_thread::sleep_for(0s);
        hip::this_thread::sleep_for(-1h);
        hip::this_thread::sleep_until(clock::time_point::min());
        const clock::time_point start = clock::now();
        hip::this_thread::sleep_for(2ms);
        const bool was_long_enough = clock::now() - start >= 2ms;
        const clock::time_point end = clock::now() + 1ms;
        hip::this_thread::sleep_until(end);
        return was_long_enough && clock::now() >= end;
    };
    CHECK(check_sleeps());
    in_thread([check_sleeps] __device__ { DEVICE_CHECK(check_sleeps()); });

    // The device's clock runs no faster than the host's.
    const auto start = std::chrono::steady_clock::now();
    in_thread([] __device__ { hip::this_thread::sleep_for(50ms); });
    CHECK(std::chrono::steady_clock::now() - start >= 49ms);
}

TEST_CASE("a joinable thread that is destroyed is reported where it was made, and detached", "[thread]") {
    watch device;
    on_device<int> value;
    const unsigned line = __LINE__ + 1;
    in_thread([out = value.get()] __device__ { const hip::wthread forgotten(store_value, out, 5); });
    HIPTHREADS_CHECK(hipDeviceSynchronize());
    CHECK(device.expect(misuse::destroyed_joinable).line == line);
    CHECK(*value == 5);
}

TEST_CASE("assigning to a joinable thread changes neither handle", "[thread]") {
    watch device;
    in_thread([] __device__ {
        hip::wthread first{do_nothing()};
        hip::wthread second{do_nothing()};
        const hip::wthread::id id = first.get_id();
        first = std::move(second);
        DEVICE_CHECK(first.get_id() == id);
        first.join();
        second.join();  // NOLINT(bugprone-use-after-move)
    });
    device.expect(misuse::assigned_joinable);
}

TEST_CASE("join and detach need a joinable thread", "[thread]") {
    watch device;
    in_thread([] __device__ {
        hip::wthread thread{do_nothing()};
        thread.join();
        thread.join();
        thread.detach();
    });
    device.expect(misuse::not_joinable, 2);
}

TEST_CASE("a thread that joins itself is reported, and stays joinable", "[thread]") {
    watch device;
    const on_device<published_handle> state;
    in_thread([s = state.get()] __device__ {
        auto* const handle = reinterpret_cast<hip::wthread*>(s->storage);
        ::new (handle) hip::wthread([s, handle] {
            s->step.await();
            handle->join();
            s->step.add();
        });
        s->step.add();
        while (s->step.get() < 2) hip::this_thread::yield();
        DEVICE_CHECK(handle->joinable());
        handle->join();
    });
    device.expect(misuse::self_join);
}

TEST_CASE("a wrong width makes no thread", "[thread]") {
    watch device;
    in_thread([] __device__ {
        DEVICE_CHECK(!hip::wthread(0, do_nothing()).joinable());
        DEVICE_CHECK(!hip::wthread(hip::wthread::native_width() + 1, do_nothing()).joinable());
        DEVICE_CHECK(!hip::wthread(2, [](move_only) {}, move_only(1)).joinable());
        hip::wthread narrow{do_nothing()};
        DEVICE_CHECK(narrow.get_id(1) == hip::wthread::id());
        narrow.join();
    });
    device.expect(misuse::invalid_width, 4);
}

TEST_CASE("a thread that ends with a lock is reported where it was made", "[thread]") {
    watch device;
    const on_device<guarded<hip::mutex>> state;
    // Named, because nvcc misnumbers the rest of a host's line that defines a __device__ lambda.
    const auto keep_the_lock = [s = state.get()] __device__ { s->mutex.lock(); };
    const unsigned line = __LINE__ + 1;
    hip::wthread(keep_the_lock).join();
    CHECK(device.expect(misuse::exit_holding_lock).line == line);
    in_thread([] __device__ {
        hip::wthread([] {
            hip::mutex own;
            own.lock();
        }).join();
    });
    device.expect(misuse::exit_holding_lock);
}

TEST_CASE("an ordinary kernel cannot make threads, also while the scheduler runs", "[thread]") {
    watch device;
    const host_signals signals;
    hip::wthread keeper([release = signals.to_device()] __device__ { release->await(); });
    launch(1, 1, [] __device__ {
        DEVICE_CHECK(!hip::wthread(do_nothing()).joinable());
        DEVICE_CHECK(hip::this_thread::get_width() == 1 && hip::this_thread::get_id() != hip::wthread::id());
    });
    HIPTHREADS_CHECK(hipStreamSynchronize(nullptr));
    signals.to_device()->set();
    keeper.join();
    device.expect(misuse::no_runtime);
}

template <std::size_t Size> struct bulk {
    unsigned char bytes[Size];
};

struct check_ends {
    __device__ void operator()(const bulk<32768>& data) const {
        DEVICE_CHECK(data.bytes[0] == 1 && data.bytes[sizeof data - 1] == 2);
    }
};

TEST_CASE("a large argument that is taken by reference needs no stack", "[thread]") {
    const watch device;
    bulk<32768> data{{1}};
    data.bytes[sizeof data - 1] = 2;
    hip::wthread(check_ends(), data).join();
    hip::wthread(3, check_ends(), data).join();
}

TEST_CASE("a thread makes others with tasks of 13 KiB", "[thread]") {
    const watch device;
    const on_device<bulk<13312>> data(bulk<13312>{{7}});
    in_thread([given = data.get()] __device__ {
        for (int round = 0; round < 3; ++round)
            hip::wthread([](const bulk<13312>& copy) { DEVICE_CHECK(copy.bytes[0] == 7); }, *given).join();
    });
}
