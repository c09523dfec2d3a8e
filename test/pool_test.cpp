// The pool grows, shrinks and leaves, and the user's kernels and calls go on beside it.
#include <hip/coordination>
#include <hip/future>

#include "support/device_test.h"
#include "support/threads.h"

__constant__ int tuning;

struct spin_until_all {
    __device__ void operator()(unsigned /*index*/ = 0) const {
        arrived->add();
        arrived->spin_until(count);
    }

    signal_word* arrived;
    unsigned count;
};

/// The blocks can only end if all are resident at once.
__global__ void __launch_bounds__(1024) meet_in_blocks(signal_word* arrived) {
    if (threadIdx.x == 0) {
        arrived->add();
        const auto limit = hip::steady_clock::now() + 30s;
        while (arrived->get() < gridDim.x && hip::steady_clock::now() < limit)
            hip::this_thread::sleep_for(200us);
        DEVICE_CHECK(arrived->get() == gridDim.x);
    }
    __syncthreads();
}

struct wait_for_change {
    __device__ void operator()(const int* word) const { hip::atomic_wait(word, 0); }
};

/// A thread that waits for the host until this is destroyed.
class service {
public:
    service() {
        *word_.data() = 0;
        thread_ = hip::jthread(wait_for_change(), word_.data());
    }
    service(const service&) = delete;
    service& operator=(const service&) = delete;
    ~service() { __atomic_store_n(word_.data(), 1, __ATOMIC_RELEASE); }

private:
    hip::pinned_buffer<int> word_{1};
    hip::jthread thread_;
};

namespace {

void fill_the_pool() {
    const on_device<signal_word> arrived;
    const unsigned workers = hip::wthread::hardware_concurrency();
    in_threads(workers, spin_until_all{arrived.get(), workers});
}

void allocate_and_free() {
    void* memory = nullptr;
    HIPTHREADS_CHECK(hipMalloc(&memory, 64));
    HIPTHREADS_CHECK(hipFree(memory));
}

}  // namespace

TEST_CASE("beside a sleeping thread, a kernel gets the room of the workers", "[pool][large]") {
    const watch device;
    const hip::jthread sleeper([] __device__(const hip::stop_token& stop) {
        while (!stop.stop_requested()) hip::this_thread::sleep_for(5ms);
    });
    fill_the_pool();
    int fit = 0;
    int units = 0;
    HIPTHREADS_CHECK(hipOccupancyMaxActiveBlocksPerMultiprocessor(&fit, meet_in_blocks, 1024, 0));
    HIPTHREADS_CHECK(hipDeviceGetAttribute(&units, hipDeviceAttributeMultiprocessorCount, 0));
    const on_device<signal_word> arrived;
    hipLaunchKernelGGL(meet_in_blocks, dim3(fit * units * 3 / 4), dim3(1024), 0, nullptr, arrived.get());
    HIPTHREADS_CHECK(hipStreamSynchronize(nullptr));
}

TEST_CASE("a block of 1,024 lanes runs beside a full pool", "[pool]") {
    const watch device;
    const on_device<signal_word> arrived;
    std::vector<hip::jthread> spinners(hip::wthread::hardware_concurrency());
    const auto count = static_cast<unsigned>(spinners.size());
    for (hip::jthread& each : spinners) each = hip::jthread(spin_until_all{arrived.get(), count + 1});
    launch(1, 1, [word = arrived.get(), count] __device__ { word->await(count); });
    launch(1, 1024, [word = arrived.get()] __device__ {
        __syncthreads();
        if (threadIdx.x == 0) word->add();
    });
}

TEST_CASE("the pool reaches its size while long threads keep earlier launches up", "[pool]") {
    const watch device;
    const unsigned workers = hip::wthread::hardware_concurrency();
    const unsigned long_threads = std::min(workers - 1, 6U);
    on_device<signal_word> standing_by;
    std::vector<hip::jthread> threads;
    // The pauses let the pool shrink, so that each thread takes a launch of its own.
    while (threads.size() < long_threads) {
        std::this_thread::sleep_for(15ms);
        threads.emplace_back(spin_until_all{standing_by.get(), long_threads + 1});
    }
    for (int round = 0; round < 3; ++round) {
        std::this_thread::sleep_for(15ms);
        on_device<signal_word> arrived;
        in_threads(workers - long_threads, spin_until_all{arrived.get(), workers - long_threads});
        CHECK(arrived->get() == workers - long_threads);
        REQUIRE(hip::wthread::hardware_concurrency() == workers);
    }
    in_thread([word = standing_by.get()] __device__ { word->add(); });
}

TEST_CASE("a shrunken pool grows for the children of a thread that then spins", "[pool]") {
    const watch device;
    on_device<signal_word> arrived;
    const spin_until_all meet{arrived.get(), hip::wthread::hardware_concurrency()};
    in_thread([meet] __device__ {
        hip::this_thread::sleep_for(30ms);
        for (unsigned child = 1; child < meet.count; ++child) hip::wthread(meet).detach();
        meet();
    });
    HIPTHREADS_CHECK(hipDeviceSynchronize());
    CHECK(arrived->get() == meet.count);
}

TEST_CASE("a thread that waits for the host holds up no HIP call", "[pool]") {
    const watch device;
    // It waits at the same line as the service, but for the device.
    on_device<int> word;
    hip::wthread waiter(wait_for_change(), word.get());
    const service waits_for_host;
    allocate_and_free();
    {
        const hip::pinned_buffer<int> temporary(1);
    }
    HIPTHREADS_CHECK(hipDeviceSynchronize());

    on_device<int> count;
    hip::wthread([out = count.get()] __device__ {
        hip::this_thread::sleep_for(30ms);
        *out = 1;
    }).detach();
    HIPTHREADS_CHECK(hipDeviceSynchronize());
    CHECK(*count == 1);

    launch(1, 1, [on = word.get()] __device__ {
        atomicExch(on, 1);
        hip::atomic_notify_all(on);
    });
    waiter.join();
}

TEST_CASE("a thread answers the host whenever it is asked, as the scheduler comes and goes", "[pool]") {
    const watch device;
    const hip::pinned_buffer<unsigned> question(1);
    const host_signals answer;
    *question.data() = 0;
    constexpr unsigned rounds = 30;
    const hip::jthread server([asked = question.data(), out = answer.to_host()] __device__ {
        for (unsigned round = 0; round < rounds; out->set(++round)) hip::atomic_wait(asked, round);
    });
    for (unsigned round = 1; round <= rounds; ++round) {
        std::this_thread::sleep_for(4ms + round * 200us);
        if (round % 3 == 0) in_thread([] __device__ {});
        __atomic_store_n(question.data(), round, __ATOMIC_RELEASE);
        answer.to_host()->await(round);
    }
}

TEST_CASE("while one host thread is in hipFree, another spawns and the pool grows", "[pool]") {
    const watch device;
    const unsigned workers = hip::wthread::hardware_concurrency();
    const on_device<hip::latch> may_end{hip::latch(1)};
    const on_device<signal_word> arrived;
    hip::wthread([latch = may_end.get()] __device__ { latch->wait(); }).detach();
    std::thread freer(allocate_and_free);
    std::this_thread::sleep_for(50ms);
    in_threads(workers, spin_until_all{arrived.get(), workers});
    in_thread([latch = may_end.get()] __device__ { latch->count_down(); });
    freer.join();
}

TEST_CASE("a new thread sees __constant__ memory as the host last wrote it", "[pool]") {
    const watch device;
    const hip::jthread keeps_scheduler_up([] __device__(const hip::stop_token& stop) {
        while (!stop.stop_requested()) hip::this_thread::sleep_for(5ms);
    });
    for (int value = 1; value <= 6; ++value) {
        HIPTHREADS_CHECK(value % 2 == 0 ? hipMemcpyToSymbol(HIP_SYMBOL(tuning), &value, sizeof value)
                                        : hipMemcpyToSymbolAsync(HIP_SYMBOL(tuning), &value, sizeof value, 0,
                                                                 hipMemcpyHostToDevice, nullptr));
        in_threads(4, [value] __device__(unsigned) { DEVICE_CHECK(tuning == value); });
    }
}

TEST_CASE("shutdown waits for the threads, keeps their results, and the next spawn starts afresh", "[pool]") {
    const watch device;
    on_device<int> count;
    for (int round = 1; round <= 3; ++round) {
        hip::future<int> unread = hip::async([round] __device__() -> int { return round; });
        const hip::jthread listener(
            [] __device__(const hip::stop_token& stop) { const hip::stop_callback unused(stop, [] {}); });
        hip::wthread([out = count.get()] __device__ {
            hip::this_thread::sleep_for(20ms);
            ++*out;
        }).detach();
        hip::shutdown();
        CHECK(*count == round);
        CHECK(unread.get() == round);
    }
    hip::shutdown();
}
