// When the scheduler leaves the device, and so lets a free return. A failure here is a hang.
#include <hip/channel>
#include <hip/coordination>
#include <hip/parallel>

#include <atomic>
#include <limits>
#include <thread>

#include "support/backend.h"
#include "support/device_test.h"
#include "support/threads.h"

namespace leaving {

struct wait_for_change {
    __device__ void operator()(const unsigned* word) const { hip::atomic_wait(word, 0U); }
};

template <class Duration> struct echo {
    __device__ void operator()(hip::channel_port<int> in, hip::channel_port<int> out) const {
        for (int value = 0; !in.closed();) {
            if (in.receive_for(value, patience)) out.send(value);
        }
    }

    Duration patience;
};

template <class Duration> void free_beside_server(Duration patience) {
    hip::channel<int> in(1, hip::flow::to_device);
    hip::channel<int> out(1, hip::flow::to_host);
    const hip::jthread server(echo<Duration>{patience}, in.port(), out.port());
    free_something();
    int value = 0;
    CHECK((in.send(7) && out.receive(value) && value == 7));
    in.close();
}

/// Another host thread calls `step` again and again until the frees have returned.
template <class Step> void free_beside(Step step) {
    std::atomic<bool> is_freed{false};
    std::atomic<int> steps{0};
    std::thread client([&] {
        for (; !is_freed; ++steps) step();
    });
    while (steps < 3) std::this_thread::yield();
    free_something();
    HIPTHREADS_CHECK(hipDeviceSynchronize());
    is_freed = true;
    client.join();
}

}  // namespace leaving

TEST_CASE("a free returns when one of many waiters at a line waits for the host", "[leaving]") {
    const watch device;
    constexpr unsigned page = 1024;
    // An emulator and a sanitizer are too slow for many.
    const unsigned waiters =
        is_large_gpu() || (backend == "cpu" && !HIPTHREADS_TEST_IS_SANITIZED) ? 1500 : 100;
    const hip::device_buffer<unsigned> words(waiters * page);
    HIPTHREADS_CHECK(hipMemset(words.data(), 0, words.size() * sizeof(unsigned)));
    const hip::pinned_buffer<unsigned> request(1);
    *request.data() = 0;
    on_device<unsigned> woken;
    hip::thread_group group;
    for (unsigned index = 0; index < waiters; ++index) {
        group.run([word = words.data() + index * page, count = woken.get()] __device__ {
            leaving::wait_for_change()(word);
            atomicAdd(count, 1U);
        });
    }
    group.run([asked = request.data(), all = words.data(), waiters] __device__ {
        leaving::wait_for_change()(asked);
        for (unsigned index = 0; index < waiters; ++index) {
            atomicExch(all + index * page, 1U);
            hip::atomic_notify_all(all + index * page);
        }
    });
    free_something();
    __atomic_store_n(request.data(), 1U, __ATOMIC_RELEASE);
    group.wait();
    CHECK(*woken == waiters);
}

TEST_CASE("a free waits for a thread that waits for a word on the device", "[leaving]") {
    const watch device;
    const on_device<unsigned> word;
    const hip::pinned_buffer<unsigned> has_ended(1);
    *has_ended.data() = 0;
    const hip::unique_stream stream(hipStreamNonBlocking);
    hip::wthread([on = word.get(), ended = has_ended.data()] __device__ {
        hip::atomic_wait(on, 0U);
        hip::this_thread::sleep_for(30ms);
        *ended = 1;
    }).detach();
    launch(
        1, 1,
        [on = word.get()] __device__ {
            hip::this_thread::sleep_for(50ms);
            atomicExch(on, 1U);
            hip::atomic_notify_one(on);
        },
        stream.get());
    free_something();
    CHECK(*has_ended.data() == 1);
}

TEST_CASE("a free returns beside a timed wait for the host, however long its timeout", "[leaving]") {
    const watch device;
    leaving::free_beside_server(std::chrono::nanoseconds::max());
    leaving::free_beside_server(std::chrono::duration<float>(std::numeric_limits<float>::infinity()));
    leaving::free_beside_server(50ms);
}

TEST_CASE("a timed wait for the host times out while the scheduler is paused", "[leaving]") {
    const watch device;
    const hip::pinned_buffer<int> word(1);
    *word.data() = 0;
    const hip::jthread waits([on = word.data()]
                             __device__ { DEVICE_CHECK(!hip::atomic_wait_for(on, 0, 200ms)); });
    free_something();
}

TEST_CASE("a free returns while another host thread keeps making threads", "[leaving]") {
    const watch device;
    on_device<int> runs;
    const auto count = [total = runs.get()] __device__ { atomicAdd(total, 1); };
    leaving::free_beside([&] { hip::wthread(count).join(); });
    leaving::free_beside([&] { hip::wthread(hip::unordered, count).join(); });
    CHECK(*runs >= 6);
}

TEST_CASE("a free returns while another host thread keeps sending messages", "[leaving]") {
    const watch device;
    const auto gap = GENERATE(2ms, 0ms);
    hip::channel<int> in(1, hip::flow::to_device);
    on_device<int> sum;
    hip::jthread server([port = in.port(), total = sum.get()] __device__ {
        for (int value = 0; port.receive(value);) *total += value;
    });
    int sent = 0;
    leaving::free_beside([&] {
        sent += in.send(1) ? 1 : 0;
        std::this_thread::sleep_for(gap);
    });
    in.close();
    server.join();
    CHECK(*sum == sent);
}

TEST_CASE("a pinned_buffer's release does not wait for a thread, which can go on using it", "[leaving]") {
    const watch device;
    const host_signals signals;
    hip::pinned_buffer<int> value(1);
    *value.data() = 42;
    const hip::jthread reads([at = value.data(), go = signals.to_device()] __device__ {
        go->await();
        DEVICE_CHECK(*at == 42);
    });
    value = {};
    signals.to_device()->set();
}

TEST_CASE("a free returns beside a long kernel that keeps making threads and waiting for them", "[leaving]") {
    const watch device;
    on_device<signal_word> ended;
    hip::thread_group group;
    constexpr unsigned rounds = 200;
    launch(1, 1, [more = group.spawner(), count = ended.get()] __device__ {
        for (unsigned round = 1; round <= rounds; ++round) {
            more.run([count] { count->add(); });
            count->spin_until(round);
            hip::this_thread::sleep_for(200us);
        }
    });
    free_something();
    CHECK(ended->get() == rounds);
}
