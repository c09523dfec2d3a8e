// What the standard says of other people's clocks, lockables and types.
#include <hip/condition_variable>
#include <hip/coordination>
#include <hip/future>
#include <hip/mutex>
#include <hip/shared_mutex>

#include <iomanip>
#include <sstream>

#include "support/device_test.h"
#include "support/threads.h"

namespace standard {

struct half_speed_clock {
    using duration = std::chrono::nanoseconds;
    using rep = duration::rep;
    using period = duration::period;
    using time_point = std::chrono::time_point<half_speed_clock>;
    static constexpr bool is_steady = false;

    __host__ __device__ static time_point now() {
        return time_point(hip::steady_clock::now().time_since_epoch() / 2);
    }
};

/// `wait(time)` returns whether it timed out.
template <class Wait> __device__ bool ends_on_time(Wait wait) {
    const half_speed_clock::time_point end = half_speed_clock::now() + 3ms;
    while (!wait(end)) {
    }
    return half_speed_clock::now() >= end;
}

struct locks {
    hip::mutex plain;
    hip::timed_mutex timed;
    hip::shared_timed_mutex shared;
    hip::condition_variable changed;
    signal_word is_over;
};

struct counts_readers : hip::shared_mutex {
    __device__ void lock_shared() {
        hip::shared_mutex::lock_shared();
        ++calls;
    }
    __device__ void unlock_shared() {
        ++calls;
        hip::shared_mutex::unlock_shared();
    }

    int calls = 0;
};

struct counts_tries : hip::timed_mutex {
    __device__ bool try_lock() { return ++calls != 0 && hip::timed_mutex::try_lock(); }
    __device__ bool try_lock_for(std::chrono::seconds /*unused*/) { return try_lock(); }

    int calls = 0;
};

class private_heir : hip::mutex {
public:
    using mutex::lock;
    using mutex::try_lock;
    using mutex::unlock;
};

/// BasicLockable and no more, save for members that must not be used.
struct bare_lockable {
    template <class... Args> __device__ void lock(Args... /*unused*/) { held += 1 + 100 * sizeof...(Args); }
    __device__ void unlock() { --held; }
    void owns_lock() = delete;
    void operator&() const = delete;  // NOLINT(google-runtime-operator)

    std::size_t held = 0;
};

struct only_shared {
    __device__ void lock_shared() { ++held; }
    __device__ void unlock_shared() { --held; }

    int held = 0;
};

struct tells_category {
    __device__ void operator()() & { *seen = 1; }
    __device__ void operator()() && { *seen = 2; }

    int* seen;
};

struct qualified_call {
    __device__ long operator()(int value) const& noexcept { return value; }
};

struct in_bytes {
    int passed;
    alignas(hip::barrier<>) unsigned char barrier[sizeof(hip::barrier<>)];
    alignas(hip::mutex) unsigned char mutex[sizeof(hip::mutex)];
};

__device__ inline void deduce_qualified_call() {
    hip::packaged_task task{qualified_call()};
    static_assert(std::is_same_v<decltype(task), hip::packaged_task<long(int)>>);
}

static_assert(noexcept(hip::wthread::hardware_concurrency()) &&
              noexcept(std::declval<hip::jthread&>().get_id()) &&
              noexcept(std::declval<hip::jthread&>().request_stop()));
static_assert(hip::operator==(hip::wthread::id(), hip::wthread::id()));
static_assert(std::uses_allocator_v<hip::promise<int>, std::allocator<int>>);
static_assert(!std::is_constructible_v<hip::stop_callback<tells_category>, hip::stop_token, int>);

}  // namespace standard

TEST_CASE("a wait until a time on another clock ends only when that clock has reached it", "[standard]") {
    using namespace standard;
    using time = half_speed_clock::time_point;
    const watch device;
    const on_device<locks> state;
    in_thread([s = state.get()] __device__ {
        DEVICE_CHECK(ends_on_time([](time end) { return hip::this_thread::sleep_until(end), true; }));
        hip::unique_lock lock(s->plain);
        const auto never = [] { return false; };
        const hip::stop_source source;
        DEVICE_CHECK(ends_on_time(
            [&](time end) { return s->changed.wait_until(lock, end) == hip::cv_status::timeout; }));
        DEVICE_CHECK(ends_on_time([&](time end) { return !s->changed.wait_until(lock, end, never); }));
        DEVICE_CHECK(ends_on_time(
            [&](time end) { return !s->changed.wait_until(lock, source.get_token(), end, never); }));
        DEVICE_CHECK(ends_on_time([](time end) { return !hip::binary_semaphore(0).try_acquire_until(end); }));
        hip::promise<int> unkept(std::allocator_arg, 0);
        const hip::future<int> future = unkept.get_future();
        DEVICE_CHECK(
            ends_on_time([&](time end) { return future.wait_until(end) == hip::future_status::timeout; }));

        const hip::scoped_lock both(s->timed, s->shared);
        hip::wthread([s] {
            DEVICE_CHECK(ends_on_time([s](time end) { return !s->timed.try_lock_until(end); }));
            DEVICE_CHECK(ends_on_time([s](time end) { return !s->shared.try_lock_until(end); }));
            DEVICE_CHECK(ends_on_time([s](time end) { return !hip::shared_lock(s->shared, end); }));
            DEVICE_CHECK(!s->timed.try_lock_until(time::min()));
        }).join();
    });

    const host_signals signals;
    const hip::future<void> held =
        hip::async([go = signals.to_device()] __device__() -> void { go->await(); });
    time end = half_speed_clock::now() + 5ms;
    CHECK(held.wait_until(end) == hip::future_status::timeout);
    CHECK(half_speed_clock::now() >= end);
    signals.to_device()->set();
    hip::this_thread::sleep_until(end += 5ms);
    CHECK(half_speed_clock::now() >= end);
    // On the host, its own clocks are fine.
    CHECK(held.wait_until(std::chrono::system_clock::now() + 1h) == hip::future_status::ready);
}

TEST_CASE("a timed lock gets its turn among holders that lock again at once", "[standard]") {
    const watch device;
    for (const int kind : {0, 1, 2}) {
        const on_device<standard::locks> state;
        in_threads(5, [kind, s = state.get()] __device__(unsigned index) {
            const auto hold = [](const auto& /*lock*/) { hip::this_thread::sleep_for(100us); };
            while (index != 0 && s->is_over.get() == 0) {
                if (kind == 0) hold(hip::shared_lock(s->shared));
                if (kind == 1) hold(hip::unique_lock(s->shared));
                if (kind == 2) hold(hip::unique_lock(s->timed));
            }
            for (int attempt = 0; index == 0 && attempt < 3; ++attempt) {
                hip::this_thread::sleep_for(5ms);
                if (kind == 0) DEVICE_CHECK(hip::unique_lock(s->shared, 20s).owns_lock());
                if (kind == 1) DEVICE_CHECK(hip::shared_lock(s->shared, 20s).owns_lock());
                if (kind == 2) DEVICE_CHECK(hip::unique_lock(s->timed, 20s).owns_lock());
            }
            s->is_over.set();
        });
    }
}

TEST_CASE("a lane's timed lock is not held up by a sibling's that has timed out", "[standard]") {
    const watch device;
    const on_device<standard::locks> state;
    in_kernel(2, 2, [s = state.get()] __device__ {
        if (blockIdx.x == 0 && threadIdx.x == 0) {
            const hip::lock_guard guard(s->timed);
            s->is_over.set();
            hip::this_thread::sleep_for(50ms);
        } else if (blockIdx.x == 1) {
            s->is_over.await();
            __syncthreads();
            const hip::unique_lock lock(s->timed, threadIdx.x == 0 ? 1ms : 30'000ms);
            DEVICE_CHECK(threadIdx.x == 0 || lock.owns_lock());
        }
    });
}

TEST_CASE("the lock objects call a user's own members, and no others", "[standard]") {
    using namespace standard;
    const watch device;
    in_one_lane([] __device__ {
        counts_readers readers;
        {
            const hip::shared_lock reading(readers);
        }
        DEVICE_CHECK(readers.calls == 2);

        counts_tries tries;
        private_heir heir;
        DEVICE_CHECK(hip::unique_lock(tries, hip::try_to_lock).owns_lock());
        DEVICE_CHECK(hip::unique_lock(tries, 1s).owns_lock());
        {
            const hip::scoped_lock both(heir, tries);
        }
        DEVICE_CHECK(tries.calls == 3);
        hip::with_lock(heir, [&] { DEVICE_CHECK(!heir.try_lock()); });

        bare_lockable bare;
        hip::condition_variable_any changed;
        {
            const hip::lock_guard first(bare);
            const hip::scoped_lock second(bare);
            hip::unique_lock third(bare);
            changed.wait_for(third, 1us);
            changed.wait_for(bare, 1us);
            hip::with_lock(bare, [&] { DEVICE_CHECK(bare.held == 4); });
        }
        only_shared shared;
        DEVICE_CHECK(hip::shared_lock(shared).mutex()->held == 1);
        DEVICE_CHECK(bare.held == 0 && shared.held == 0);
    });
}

TEST_CASE("a stop_callback on a reference calls the object itself, as an lvalue", "[standard]") {
    using standard::tells_category;
    const watch device;
    in_thread([] __device__ {
        int seen[2] = {};
        tells_category object{nullptr};
        const hip::stop_source source;
        const hip::stop_callback<tells_category&> by_reference(source.get_token(), object);
        const hip::stop_callback by_value(source.get_token(), tells_category{seen + 1});
        object.seen = seen;
        source.request_stop();
        DEVICE_CHECK(seen[0] == 1 && seen[1] == 2);
    });
}

TEST_CASE("the host's request_stop returns after the callbacks have run", "[standard]") {
    const watch device;
    for (int round = 0; round < 20; ++round) {
        const host_signals signals;
        hip::jthread thread([to_host = signals.to_host(), may_end = signals.to_device()]
                            __device__(const hip::stop_token& token) {
                                const hip::stop_callback callback(token, [to_host] { to_host->set(2); });
                                to_host->set(1);
                                may_end->await();
                            });
        signals.to_host()->await();
        CHECK(thread.request_stop());
        CHECK(signals.to_host()->get() == 2);
        signals.to_device()->set();
    }
}

TEST_CASE("a jthread is stopped while more are queued that will spin", "[standard]") {
    const watch device;
    std::vector<hip::jthread> threads(hip::wthread::hardware_concurrency() + 1);
    const host_signals signals;
    for (std::size_t index = 0; index < threads.size(); ++index) {
        threads[index] =
            hip::jthread([index, listens = signals.to_host()] __device__(const hip::stop_token& token) {
                const hip::stop_callback callback(index == 0 ? token : hip::stop_token(), [] {});
                if (index == 0) listens->set();
                while (!token.stop_requested()) hip::detail::platform::pause(20'000);
            });
    }
    signals.to_host()->await();
    for (hip::jthread& thread : threads) CHECK(thread.request_stop());
}

TEST_CASE("a stream's base does not change the text of an id, but its width does", "[standard]") {
    const hip::jthread thread([] __device__ {});
    std::ostringstream plain;
    std::ostringstream other;
    plain << thread.get_id();
    other << std::hex << std::showbase << thread.get_id() << std::setw(3) << hip::wthread::id();
    CHECK(other.str() == plain.str() + "  0");
}

TEST_CASE("a barrier and a mutex work in an array of bytes", "[standard]") {
    const watch device;
    on_device<standard::in_bytes> state;
    in_thread([s = state.get()] __device__ { ::new (s->barrier) hip::barrier<>(2); });
    in_threads(2, [s = state.get()] __device__(unsigned) {
        reinterpret_cast<hip::barrier<>*>(s->barrier)->arrive_and_wait();
        const hip::lock_guard guard(*reinterpret_cast<hip::mutex*>(s->mutex));
        ++s->passed;
    });
    CHECK(state->passed == 2);
}
