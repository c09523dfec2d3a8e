// Joining in place, a full pool, and the scheduler's coming and going.
#include <hip/condition_variable>
#include <hip/coordination>
#include <hip/future>
#include <hip/mutex>

#include <thread>

#include "support/device_test.h"
#include "support/threads.h"

struct mailroom : guarded<hip::mutex> {
    hip::condition_variable has_mail;
    hip::counting_semaphore<> letters;
    hip::latch is_open{1};
};

namespace {

__device__ int fibonacci(int n) {
    if (n < 2) return n;
    hip::future<int> first = hip::async(fibonacci, n - 1);
    const int second = fibonacci(n - 2);
    return first.get() + second;
}

/// Fills three quarters of the default stack.
__device__ HIPTHREADS_OUTLINED void use_most_of_the_stack() {
    constexpr unsigned count = hip::detail::platform::default_stack_size * 3 / 4 / sizeof(unsigned);
    volatile unsigned words[count];
    for (unsigned index = 0; index < count; index += 4) words[index] = index;
    DEVICE_CHECK(hip::detail::has_stack_beyond_caller() && words[count / 2] == count / 2);
}

__device__ void nest(int* deepest, int depth) {
    *deepest = depth;
    use_most_of_the_stack();
    if (depth < 100) hip::wthread(nest, deepest, depth + 1).join();
}

__device__ int& shared_value() {
    __shared__ int value;
    return value;
}

__device__ void spawn_chain(int* count, int left) {
    atomicAdd(count, 1);
    if (left > 1) hip::wthread(spawn_chain, count, left - 1).detach();
}

/// Fills every worker with `consume`, and queues two more and then `produce`.
template <class Consume, class Produce> void run_behind_full_pool(Consume consume, Produce produce) {
    const unsigned consumers = hip::wthread::hardware_concurrency() + 2;
    std::vector<hip::wthread> threads;
    threads.reserve(consumers + 1);
    for (unsigned index = 0; index < consumers; ++index) threads.emplace_back(consume);
    threads.emplace_back(produce, static_cast<int>(consumers));
    for (hip::wthread& thread : threads) thread.join();
}

}  // namespace

TEST_CASE("fork-join finishes on any number of workers", "[scheduler]") {
    const watch device;
    CHECK(hip::async([] __device__() -> int { return fibonacci(11); }).get() == 89);
}

TEST_CASE("a thread has its whole stack under any number of joins", "[scheduler]") {
    const watch device;
    on_device<int> deepest;
    in_thread([out = deepest.get()] __device__ { nest(out, 0); });
    CHECK(*deepest == 100);
}

TEST_CASE("a join leaves the joiner's id, locks and shared data as they were", "[scheduler]") {
    const watch device;
    const on_device<guarded<hip::mutex>> state;
    in_thread([s = state.get()] __device__ {
        const hip::wthread::id own = hip::this_thread::get_id();
        const hip::lock_guard guard(s->mutex);
        shared_value() = 1;
        hip::wthread([s, own] {
            shared_value() = 2;
            DEVICE_CHECK(hip::this_thread::get_id() != own && !s->mutex.try_lock());
        }).join();
        DEVICE_CHECK(hip::this_thread::get_id() == own && shared_value() == 1);
    });
}

TEST_CASE("synchronising waits for detached threads and their descendants", "[scheduler]") {
    const watch device;
    on_device<int> count;
    hip::wthread([out = count.get()] __device__ { spawn_chain(out, 100); }).detach();
    HIPTHREADS_CHECK(hipDeviceSynchronize());
    CHECK(*count == 100);
}

TEST_CASE("synchronous HIP calls return while handles exist", "[scheduler]") {
    const watch device;
    on_device<int> value;
    hip::wthread thread([out = value.get()] __device__ { *out = 7; });
    HIPTHREADS_CHECK(hipDeviceSynchronize());
    CHECK(*value == 7);
    void* memory = nullptr;
    HIPTHREADS_CHECK(hipMalloc(&memory, 64));
    HIPTHREADS_CHECK(hipFree(memory));
    thread.join();
}

TEST_CASE("no thread is lost at the moment of idle exit", "[scheduler]") {
    const watch device;
    on_device<int> count;
    constexpr int rounds = 120;
    // The pauses sweep the time in which the scheduler asks to leave and is let go.
    for (int round = 0; round < rounds; ++round) {
        hip::wthread thread([out = count.get()] __device__ { atomicAdd(out, 1); });
        if (round % 2 == 0) {
            thread.join();
        } else {
            thread.detach();
        }
        std::this_thread::sleep_for(400us + round * 5us);
    }
    HIPTHREADS_CHECK(hipDeviceSynchronize());
    CHECK(*count == rounds);
}

TEST_CASE("several host threads spawn at once", "[scheduler]") {
    const watch device;
    on_device<int> count;
    const auto work = [out = count.get()] __device__(unsigned) { atomicAdd(out, 1); };
    std::vector<std::thread> spawners(4);
    for (std::thread& spawner : spawners) {
        spawner = std::thread([&] {
            for (int round = 0; round < 5; ++round) in_threads(20, work);
        });
    }
    for (std::thread& spawner : spawners) spawner.join();
    CHECK(*count == 400);
}

TEST_CASE("a producer runs behind a full pool of blocked consumers", "[scheduler]") {
    const watch device;
    on_device<mailroom> state;
    mailroom* const s = state.get();
    SECTION("on a condition variable") {
        run_behind_full_pool(
            [s] __device__ {
                hip::unique_lock lock(s->mutex);
                s->has_mail.wait(lock, [s] { return s->value > 0; });
                --s->value;
            },
            [s] __device__(int consumers) {
                hip::with_lock(s->mutex, [=] { s->value = consumers; });
                for (int letter = 0; letter < consumers; ++letter) s->has_mail.notify_one();
            });
    }
    SECTION("on a semaphore") {
        run_behind_full_pool([s] __device__ { s->letters.acquire(); },
                             [s] __device__(int consumers) { s->letters.release(consumers); });
    }
    SECTION("on a latch") {
        run_behind_full_pool([s] __device__ { s->is_open.wait(); },
                             [s] __device__(int) { s->is_open.count_down(); });
    }
    SECTION("in a loop that yields") {
        run_behind_full_pool(
            [s] __device__ {
                while (s->step.get() == 0) hip::this_thread::pseudo_yield();
            },
            [s] __device__(int) { s->step.add(); });
    }
    CHECK(state->value == 0);
}

TEST_CASE("a thread that holds a lock may yield to one that wants it", "[scheduler]") {
    const watch device;
    on_device<guarded<hip::pseudo_mutex>> state;
    const unsigned count = hip::wthread::hardware_concurrency() + 8;
    in_threads(count, [s = state.get()] __device__(unsigned) {
        const hip::lock_guard guard(s->mutex);
        hip::this_thread::pseudo_yield();
        ++s->value;
    });
    CHECK(state->value == static_cast<int>(count));
}
