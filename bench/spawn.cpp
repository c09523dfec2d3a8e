// The cost of a thread.
#include <hip/future>
#include <hip/thread>

#include "baselines.h"
#include "launches.h"

namespace bench {

struct nothing {
    __device__ void operator()() const {}
};

struct count_one {
    __device__ void operator()(unsigned* count) const { ++*count; }
};

/// The leaves of fib add up here, in a word for each worker, since a thread cannot write to its maker's
/// stack.
__device__ unsigned leaves[hip::detail::max_workers];

// nvcc would otherwise unroll the recursion into each thread's function, and double the registers it saves.
__device__ __noinline__ void fork_threads(unsigned n);

__device__ inline void fibonacci_by_threads(unsigned n) {
    if (n > 1) return fork_threads(n);
    leaves[hip::detail::this_worker().index] += n;
}

__device__ void fork_threads(unsigned n) {
    hip::wthread first([n] { fibonacci_by_threads(n - 1); });
    fibonacci_by_threads(n - 2);
    first.join();
}

__device__ unsigned take_leaves() {
    unsigned sum = 0;
    for (unsigned worker = hip::wthread::hardware_concurrency(); worker-- > 0;)
        sum += hip::detail::take(leaves[worker]);
    return sum;
}

// <cuda/barrier>, which the baselines include, has its own cuda::async.
__device__ unsigned fibonacci_by_futures(unsigned n) {
    if (n < 2) return n;
    hip::future<unsigned> first = hipthreads::async([n] { return fibonacci_by_futures(n - 1); });
    const unsigned second = fibonacci_by_futures(n - 2);
    return first.get() + second;
}

template <class Thread = hip::wthread> double time_one_thread(hip::start_order order) {
    return seconds_for([&] { Thread(order, nothing()).join(); });
}

template <class Thread = hip::wthread> double time_spawn_join(hip::start_order order) {
    return median_of(2001, [&] { return time_one_thread<Thread>(order); });
}

/// Seconds for each of `count` threads, which are all made and then all joined.
template <class Fn> double time_threads(std::size_t count, Fn fn, hip::start_order order = {}) {
    std::vector<hip::wthread> threads(count);
    const auto spawn_and_join = [&] {
        for (hip::wthread& thread : threads) thread = hip::wthread(order, fn);
        for (hip::wthread& thread : threads) thread.join();
    };
    return seconds_for(spawn_and_join) / static_cast<double>(count);
}

/// An empty thread has no result to check, so a case also runs threads that count themselves.
void check_that_threads_run(unsigned count) {
    const auto counter = zeroed<unsigned>();
    time_threads(count, [runs = counter.data()] __device__ { atomicAdd(runs, 1U); });
    require(read(counter.data()) == count, "each thread runs once");
}

template <class Thread> void compare_spawn_join(benchmark::State& state, hip::start_order order) {
    check_that_threads_run(1);
    compare(state, time_one_launch, [&] { return time_spawn_join<Thread>(order); });
}

void spawn_join(benchmark::State& state) { compare_spawn_join<hip::wthread>(state, hip::unordered); }
void spawn_join_ordered(benchmark::State& state) { compare_spawn_join<hip::wthread>(state, {}); }
void spawn_join_jthread(benchmark::State& state) { compare_spawn_join<hip::jthread>(state, {}); }

void spawn_cold(benchmark::State& state) {
    check_that_threads_run(1);
    compare(state, time_one_launch, [] {
        return median_of(201, [] {
            wait_for_device();
            return time_one_thread({});
        });
    });
}

/// Against a launch after the same pause, which also finds the caches cold. The case's figures are those of
/// the worst ratio. The pauses are dense where the scheduler leaves.
void spawn_after_pause(benchmark::State& state) {
    check_that_threads_run(1);
    const hip::unique_stream stream(hipStreamNonBlocking);
    const auto launch = [&] {
        hipLaunchKernelGGL(empty_kernel, dim3(1), dim3(32), 0, stream.get());
        HIPTHREADS_CHECK(hipStreamSynchronize(stream.get()));
    };
    std::pair<double, double> worst(1, 0);
    const auto measure = [&](const std::string& name, int runs, const auto& before) {
        // The two take turns, since what a pause leaves in the host's caches changes from second to second.
        std::vector<double> launches;
        std::vector<double> spawns;
        for (int run = 0; run < runs; ++run) {
            wait_for_device();
            launches.push_back(median_of(1, [&] { return before(), seconds_for(launch); }));
            spawns.push_back(median_of(1, [&] { return before(), time_one_thread({}); }));
        }
        const double theirs = median(launches);
        const double ours = median(spawns);
        state.counters["ns_after_" + name] = ours * 1e9;
        state.counters["speedup_after_" + name] = theirs / ours;
        if (theirs * worst.second < worst.first * ours) worst = {theirs, ours};
    };
    for (const int pause : {10, 100, 400, 550, 650, 800, 1000, 10'000, 100'000}) {
        measure(std::to_string(pause) + "us", pause < 100'000 ? 101 : 15, [pause] {
            const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(pause);
            while (std::chrono::steady_clock::now() < end) {
            }
        });
    }
    measure("burst", 5, [] { time_threads(1'000'000, nothing(), hip::unordered); });
    compare(state, [&] { return worst.first; }, [&] { return worst.second; });
}

double time_many_threads(std::size_t count, hip::start_order order = hip::unordered) {
    return median_of(7, [&] { return time_threads(count, nothing(), order); });
}

void compare_spawn_many(benchmark::State& state, hip::start_order order) {
    constexpr int count = 50'000;
    check_that_threads_run(count);
    compare(state, [] { return time_launches(count, 3); }, [&] { return time_many_threads(count, order); });
}

void spawn_many(benchmark::State& state) { compare_spawn_many(state, hip::unordered); }
void spawn_many_ordered(benchmark::State& state) { compare_spawn_many(state, {}); }

__global__ void add_one(unsigned* count) { ++*count; }

/// Each stream has a chain in which a kernel and a thread take turns. In the baseline both are kernels.
void thread_between_kernels(benchmark::State& state) {
    constexpr unsigned links = 200;
    constexpr int runs = 7;
    std::vector<hip::unique_stream> streams;
    while (streams.size() < static_cast<std::size_t>(state.range()))
        streams.emplace_back(hipStreamNonBlocking);
    const auto by_kernel = [](unsigned* count, hipStream_t stream) {
        hipLaunchKernelGGL(add_one, dim3(1), dim3(1), 0, stream, count);
    };
    const auto by_thread = [](unsigned* count, hipStream_t stream) {
        hip::wthread(hip::after(stream), count_one(), count).join_on(stream);
    };
    const auto time_links = [&](auto second) {
        const auto counts = zeroed<unsigned>(streams.size());
        const double seconds = median_seconds(runs, [&] {
            for (unsigned link = 0; link < links; ++link) {
                for (std::size_t index = 0; index < streams.size(); ++index) {
                    by_kernel(counts.data() + index, streams[index].get());
                    second(counts.data() + index, streams[index].get());
                }
            }
            for (const hip::unique_stream& stream : streams)
                HIPTHREADS_CHECK(hipStreamSynchronize(stream.get()));
        });
        for (std::size_t index = 0; index < streams.size(); ++index)
            require(read(counts.data() + index) == 2 * links * (runs + 1),
                    "each step follows the one before");
        return seconds / static_cast<double>(links * streams.size());
    };
    compare(state, [&] { return time_links(by_kernel); }, [&] { return time_links(by_thread); });
}

/// Against the cost of a thread when there are 10,000.
void spawn_a_million(benchmark::State& state) {
    check_that_threads_run(1'000'000);
    compare(state, [] { return time_many_threads(10'000); }, [] { return time_many_threads(1'000'000); });
}

template <bool UsesFutures> double time_fibonacci() {
    constexpr unsigned n = 36;
    constexpr unsigned result = 14'930'352;
    constexpr double spawns = 24'157'816;  // fib(n + 1) - 1
    const auto root = [] __device__() -> unsigned {
        if (UsesFutures) return fibonacci_by_futures(n);
        fibonacci_by_threads(n);
        return take_leaves();
    };
    return median_seconds(3, [&] { require(hipthreads::async(root).get() == result, "fib(36)"); }) / spawns;
}

void fork_join(benchmark::State& state) {
    compare(state, baseline::seconds_per_spawn_on_device, time_fibonacci<false>);
}
void fork_join_futures(benchmark::State& state) {
    compare(state, baseline::seconds_per_spawn_on_device, time_fibonacci<true>);
}

/// fib(35), timed by its first thread. That has just filled the pool, and may then let it shrink.
template <bool Shrinks> double time_fibonacci_from_pool() {
    const auto root = [] __device__() -> double {
        fibonacci_by_threads(30);
        if (Shrinks) hip::this_thread::sleep_for(std::chrono::milliseconds(30));
        const auto start = hip::steady_clock::now();
        fibonacci_by_threads(35);
        const auto nanoseconds = static_cast<double>((hip::steady_clock::now() - start).count());
        return take_leaves() == 832'040 + 9'227'465 ? nanoseconds / 1e9 : -1;
    };
    return median_of(7, [&] {
        const double seconds = hipthreads::async(root).get();
        require(seconds > 0, "fib(35)");
        return seconds;
    });
}

void pool_growth(benchmark::State& state) {
    compare(state, time_fibonacci_from_pool<false>, time_fibonacci_from_pool<true>);
}

/// The floor under spawn_join: the host writes a word of pinned memory, and a resident kernel answers.
double time_ping_pong() {
    using hip::detail::order;
    using hip::detail::scope;
    constexpr unsigned rounds = 2001;
    const hip::pinned_buffer<unsigned> words(64);
    unsigned* const ping = words.data();
    unsigned* const pong = words.data() + 32;
    *ping = *pong = 0;
    const auto answer = [ping, pong] __device__ {
        for (unsigned round = 1; round <= rounds + 1; ++round) {
            while (hip::detail::load<order::relaxed, scope::system>(*ping) != round) {
            }
            hip::detail::store<order::relaxed, scope::system>(*pong, round);
        }
    };
    hipLaunchKernelGGL(call_kernel<decltype(answer)>, dim3(1), dim3(1), 0, nullptr, answer);
    unsigned round = 0;
    return median_seconds(rounds, [&] {
        __atomic_store_n(ping, ++round, __ATOMIC_RELAXED);
        while (__atomic_load_n(pong, __ATOMIC_RELAXED) != round) {
        }
    });
}

void spawn_join_over_ping_pong(benchmark::State& state) {
    compare(state, time_ping_pong, [] { return time_spawn_join(hip::unordered); });
}

BENCH_CASE(spawn_join);
BENCH_CASE(spawn_join_ordered);
BENCH_CASE(spawn_join_jthread);
BENCH_CASE(spawn_cold);
BENCH_CASE(spawn_after_pause);
BENCH_CASE(spawn_many);
BENCH_CASE(spawn_many_ordered);
BENCH_CASE(thread_between_kernels)->Arg(1)->Arg(16);
BENCH_CASE(pool_growth);
BENCH_CASE(fork_join);
BENCH_CASE(fork_join_futures);
BENCH_CASE(spawn_a_million);
BENCH_CASE(spawn_join_over_ping_pong);

}  // namespace bench
