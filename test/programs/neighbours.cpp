// Threads and the user's kernels, streams and calls that wait for each other.
#include <hip/channel>
#include <hip/coordination>
#include <hip/future>

#include <optional>

#include "scenario.h"

void launch_foreign_kernel();

__device__ hip::latch has_thread_run{1};
__device__ signal_word children_run;

struct wait_for_thread {
    __device__ void operator()() const {
        if (threadIdx.x == 0) has_thread_run.wait();
        __syncthreads();
    }
};

struct answer_kernel {
    __device__ void operator()() const { has_thread_run.count_down(); }
};

struct poll_in_sleep_loop {
    __device__ void operator()(const signal_word* word) const { word->await(); }
};

struct wait_for_host {
    __device__ void operator()(const int* word) const { hip::atomic_wait(word, 0); }
};

struct nothing {
    __device__ void operator()() const {}
};

namespace {

void start_the_runtime() {
    in_thread(nothing());
    HIPTHREADS_CHECK(hipDeviceSynchronize());
}

void fill_the_gpu() {
    int units = 0;
    HIPTHREADS_CHECK(hipDeviceGetAttribute(&units, hipDeviceAttributeMultiprocessorCount, 0));
    launch(static_cast<unsigned>(units) * 64, 32, wait_for_thread());
    std::this_thread::sleep_for(200ms);
}

void block_streams_and_spawn(std::size_t count) {
    std::vector<hip::unique_stream> streams;
    while (streams.size() < count) streams.emplace_back(hipStreamNonBlocking);
    const hip::unique_event event(hipEventDisableTiming);
    in_one_lane(nothing());
    launch(1, 1, wait_for_thread(), streams[0].get());
    HIPTHREADS_CHECK(hipEventRecord(event.get(), streams[0].get()));
    for (const hip::unique_stream& stream : streams) {
        HIPTHREADS_CHECK(hipStreamWaitEvent(stream.get(), event.get(), 0));
        launch(1, 1, nothing(), stream.get());
    }
    in_thread(answer_kernel());
    HIPTHREADS_CHECK(hipDeviceSynchronize());
}

std::size_t stack_limit() {
    std::size_t limit = 0;
    HIPTHREADS_CHECK(hipDeviceGetLimit(&limit, hipLimitStackSize));
    return limit;
}

}  // namespace

SCENARIO(kernel_that_waits_for_a_later_thread) {
    start_the_runtime();
    launch(1, 1, wait_for_thread());
    hip::wthread(answer_kernel()).join();
}

SCENARIO(threads_between_many_kernels) {
    std::vector<hip::jthread> threads;
    for (int step = 0; step < 40; ++step) {
        launch(1, 1, [] __device__ { hip::this_thread::sleep_for(20ms); });
        threads.emplace_back([] __device__ {});
    }
    threads.back().join();
}

SCENARIO(full_gpu_that_waits_for_a_thread) {
    start_the_runtime();
    fill_the_gpu();
    hip::wthread(hip::unordered, answer_kernel()).join();
}

SCENARIO(full_gpu_that_waits_for_more_workers) {
    const host_signals signals;
    const auto spin = [never = signals.to_device(), has_started = signals.to_host()]
        __device__(bool is_first) {
            if (is_first) has_started->set();
            never->spin_until();
        };
    hip::wthread(spin, true).detach();
    signals.to_host()->await();
    std::this_thread::sleep_for(500ms);  // For the pool to shrink.
    fill_the_gpu();
    for (int index = 0; index < 64; ++index) hip::wthread(hip::unordered, spin, false).detach();
    hip::wthread(hip::unordered, answer_kernel()).join();
}

SCENARIO(many_blocked_streams) {
    start_the_runtime();
    block_streams_and_spawn(32);
}

SCENARIO(first_thread_behind_a_blocked_stream) { block_streams_and_spawn(1); }

/// On each of that many streams: a kernel, a thread, and a kernel.
template <class Fn> void between_kernels_on_streams(std::size_t count, Fn fn) {
    start_the_runtime();
    std::vector<hip::unique_stream> streams;
    while (streams.size() < count) streams.emplace_back(hipStreamNonBlocking);
    for (const hip::unique_stream& stream : streams) {
        launch(1, 1, nothing(), stream.get());
        hip::wthread(hip::after(stream.get()), fn).join_on(stream.get());
        launch(1, 1, nothing(), stream.get());
    }
    HIPTHREADS_CHECK(hipDeviceSynchronize());
}

SCENARIO(threads_of_many_streams_meet) {
    const on_device<hip::latch> latch{hip::latch(9)};
    between_kernels_on_streams(9, [all = latch.get()] __device__ { all->arrive_and_wait(); });
}

/// The threads start their children only when every stream is blocked, and keep their workers until a child
/// has run on another.
SCENARIO(pool_behind_many_joined_streams) {
    between_kernels_on_streams(is_large_gpu() ? 16 : 6, [] __device__ {
        hip::this_thread::sleep_for(100ms);
        const hip::jthread child([] { children_run.add(); });
        children_run.spin_until();
    });
}

#ifdef __NVCC__
/// CUDA's own free lets no launch through while it waits.
SCENARIO(burst_before_a_direct_free) {
    on_device<unsigned> ended;
    void* memory = nullptr;
    HIPTHREADS_CHECK(cudaMalloc(&memory, 1));
    start_the_runtime();
    launch(1, 1, [] __device__ { hip::this_thread::sleep_for(20ms); });
    for (int index = 0; index < 1000; ++index)
        hip::wthread([count = ended.get()] __device__ { atomicAdd(count, 1U); }).detach();
    HIPTHREADS_CHECK(cudaFree(memory));
    std::printf("%u ended\n", *ended);
}

/// The free waits for the first thread, and the second spawn for the free.
SCENARIO(spawn_beside_a_direct_free) {
    void* memory = nullptr;
    HIPTHREADS_CHECK(cudaMalloc(&memory, 1));
    hip::wthread([] __device__ { hip::this_thread::sleep_for(200ms); }).detach();
    std::thread frees([memory] { static_cast<void>(cudaFree(memory)); });
    std::this_thread::sleep_for(50ms);
    in_thread(nothing());
    frees.join();
}

SCENARIO(texture_after_a_copy) {
    const on_device<int> texel;
    cudaResourceDesc resource{};
    resource.resType = cudaResourceTypeLinear;
    resource.res.linear = {texel.get(), cudaCreateChannelDesc<int>(), sizeof(int)};
    const cudaTextureDesc description{};
    cudaTextureObject_t texture = 0;
    HIPTHREADS_CHECK(cudaCreateTextureObject(&texture, &resource, &description, nullptr));
    int stale = 0;
    for (int value = 1; value <= 200; ++value) {
        HIPTHREADS_CHECK(hipMemcpy(texel.get(), &value, sizeof value, hipMemcpyHostToDevice));
        stale +=
            hip::async([texture] __device__() -> int { return tex1Dfetch<int>(texture, 0); }).get() != value;
    }
    std::printf("%d stale\n", stale);
}
#endif

SCENARIO(channel_destroyed_while_no_worker_is_free) {
    const host_signals signals;
    std::optional<hip::channel<int>> channel(std::in_place, 1, hip::flow::to_host);
    hip::wthread spins([release = signals.to_device()] __device__ { release->spin_until(); });
    channel.reset();
    signals.to_device()->set();
    spins.join();
    HIPTHREADS_CHECK(hipDeviceSynchronize());
    hip::shutdown();
}

SCENARIO(free_beside_a_sleep_loop) {
    const host_signals signals;
    const hip::jthread polls(poll_in_sleep_loop(), signals.to_device());
    free_something();
    signals.to_device()->set();
}

SCENARIO(first_launch_beside_a_sleep_loop) {
    const host_signals signals;
    const hip::jthread polls(poll_in_sleep_loop(), signals.to_device());
    std::this_thread::sleep_for(20ms);
    launch_foreign_kernel();
    signals.to_device()->set();
}

SCENARIO(first_launch_beside_a_wait_for_the_host) {
    const hip::pinned_buffer<int> word(1);
    *word.data() = 0;
    const hip::jthread waits(wait_for_host(), word.data());
    launch(1, 1, [] __device__ { hip::this_thread::sleep_for(100ms); });
    const hip::jthread held{nothing()};
    launch_foreign_kernel();
    __atomic_store_n(word.data(), 1, __ATOMIC_RELEASE);
}

SCENARIO(stack_limit_around_threads) {
    HIPTHREADS_CHECK(hipDeviceSetLimit(hipLimitStackSize, 4096));
    const auto free_mebibytes = [] {
        std::size_t free = 0;
        std::size_t total = 0;
        HIPTHREADS_CHECK(hipMemGetInfo(&free, &total));
        return static_cast<long>(free >> 20);
    };
    in_one_lane(nothing());
    const long before = free_mebibytes();
    in_threads(100, [] __device__(unsigned) { hip::this_thread::sleep_for(1ms); });
    std::printf("with threads: %zu\n", stack_limit());
    hip::shutdown();
    std::printf("after shutdown: %zu\nMiB kept: %ld\n", stack_limit(), before - free_mebibytes());
}
