// jthread, stop tokens and callbacks.
#include <hip/stop_token>
#include <hip/thread>

#include "support/device_test.h"
#include "support/threads.h"

struct progress {
    signal_word step;
    int value = 0;
};

/// Destroys the stop_callback that holds it.
struct remove_self {
    __device__ void operator()() const;

    hip::stop_callback<remove_self>** holder;
};

__device__ void remove_self::operator()() const {
    hip::stop_callback<remove_self>** const own = holder;
    delete *own;
    *own = nullptr;
}

namespace {

__device__ void run_until_stopped(const hip::stop_token& token) {
    while (!token.stop_requested()) hip::this_thread::sleep_for(20us);
}

}  // namespace

TEST_CASE("sources and tokens share one request", "[stop]") {
    const watch device;
    const auto check = [] __device__ {
        DEVICE_CHECK(!hip::stop_token().stop_possible() && !hip::stop_token().stop_requested());
        const hip::stop_source none{hip::nostopstate_t()};
        DEVICE_CHECK(!none.stop_possible() && !none.request_stop());

        hip::stop_source source;
        const hip::stop_source copy = source;  // NOLINT(performance-unnecessary-copy-initialization)
        const hip::stop_token token = source.get_token();
        DEVICE_CHECK(copy == source && token == copy.get_token() && source != hip::stop_source());
        DEVICE_CHECK(token.stop_possible() && !token.stop_requested());
        DEVICE_CHECK(copy.request_stop() && !source.request_stop() && token.stop_requested());

        const hip::stop_token orphan = hip::stop_source().get_token();
        DEVICE_CHECK(!orphan.stop_possible());
    };
    in_thread(check);
    in_one_lane(check);
}

TEST_CASE("a callback runs once, unless it was destroyed first", "[stop]") {
    const watch device;
    in_thread([] __device__ {
        int calls = 0;
        const hip::stop_source source;
        const hip::stop_callback first(source.get_token(), [&] { calls += 1; });
        {
            const hip::stop_callback removed(source.get_token(), [&] { calls += 10; });
        }
        const hip::stop_callback second(source.get_token(), [&] { calls += 100; });
        DEVICE_CHECK(calls == 0);
        source.request_stop();
        source.request_stop();
        const hip::stop_callback late(source.get_token(), [&] { calls += 1000; });
        DEVICE_CHECK(calls == 1101);
    });
}

TEST_CASE("a callback may destroy itself", "[stop]") {
    const watch device;
    on_device<hip::stop_callback<remove_self>*> holder;
    in_thread([own = holder.get()] __device__ {
        const hip::stop_source source;
        *own = new hip::stop_callback<remove_self>(source.get_token(), remove_self{own});
        source.request_stop();
    });
    CHECK(*holder == nullptr);
}

TEST_CASE("a callback's destructor waits for a call in another thread", "[stop]") {
    const watch device;
    const on_device<progress> state;
    in_thread([s = state.get()] __device__ {
        const hip::stop_source source;
        hip::jthread requester;
        {
            const hip::stop_callback slow(source.get_token(), [s] {
                s->step.add();
                hip::this_thread::sleep_for(5ms);
                s->value = 1;
            });
            requester = hip::jthread([source] { source.request_stop(); });
            s->step.await();
        }
        DEVICE_CHECK(s->value == 1);
    });
}

TEST_CASE("of many requests exactly one wins", "[stop]") {
    const watch device;
    on_device<progress> state;
    in_thread([s = state.get()] __device__ {
        const hip::stop_source source;
        const hip::stop_callback count(source.get_token(), [s] { atomicAdd(&s->value, 100); });
        hip::jthread requesters[4];
        for (hip::jthread& requester : requesters) {
            requester = hip::jthread(8, [s, source] { atomicAdd(&s->value, source.request_stop() ? 1 : 0); });
        }
    });
    CHECK(state->value == 101);
}

TEST_CASE("a jthread on the device is stopped and joined by destruction and assignment", "[stop]") {
    const watch device;
    const on_device<progress> state;
    in_thread([s = state.get()] __device__ {
        const auto work = [s](const hip::stop_token& token, int amount) {
            run_until_stopped(token);
            s->value += amount;
        };
        {
            hip::jthread thread(work, 1);
            DEVICE_CHECK(thread.joinable() &&
                         thread.get_stop_token() == thread.get_stop_source().get_token());
            thread = hip::jthread(work, 10);
            DEVICE_CHECK(s->value == 1);
        }
        DEVICE_CHECK(s->value == 11);

        hip::jthread without_token([s] { s->value = 0; });
        without_token.join();
        DEVICE_CHECK(s->value == 0 && without_token.request_stop() && !hip::jthread().request_stop());
    });
}

TEST_CASE("the host stops a jthread", "[stop]") {
    const watch device;
    on_device<progress> state;
    const auto work = [s = state.get()] __device__(const hip::stop_token& token) {
        run_until_stopped(token);
        atomicAdd(&s->value, 1);
    };
    hip::jthread thread(work);
    CHECK(thread.request_stop());
    CHECK_FALSE(thread.request_stop());
    thread.join();
    CHECK(state->value == 1);
    {
        const hip::jthread wide(20, work);
    }
    CHECK(state->value == 21);
    CHECK_THROWS_AS(hip::jthread(0, work), std::length_error);
}

TEST_CASE("a request from the host runs the thread's callbacks", "[stop]") {
    const watch device;
    on_device<progress> state;
    const host_signals signals;
    hip::jthread thread([s = state.get(), is_ready = signals.to_host()] __device__(hip::stop_token token) {
        const hip::stop_callback callback(std::move(token), [s] { s->step.add(); });
        is_ready->set();
        s->step.await();
    });
    signals.to_host()->await();
    thread = hip::jthread();
    CHECK(state->step.get() == 1);
}
