// In these cases the device decides on each next step. The baseline is a chain of kernels, which the host
// enqueues without waiting in between.
#include <hip/coordination>
#include <hip/parallel>

#include "measure.h"

namespace bench {

constexpr unsigned steps_in_chain = 2000;

__global__ void count_in_each(unsigned* counts, unsigned size) {
    if (const unsigned index = blockIdx.x * blockDim.x + threadIdx.x; index < size) ++counts[index];
}

/// `run(counts)` adds 1 to each count for each step. Returns the seconds for a step.
template <class Run> double time_chain(unsigned size, Run run) {
    constexpr int runs = 5;
    const auto counts = zeroed<unsigned>(size);
    const double seconds = median_seconds(runs, [&] { run(counts.data()); });
    const std::vector<unsigned> found = read_all(counts);
    require(std::count(found.begin(), found.end(), (runs + 1) * steps_in_chain) == size,
            "each step follows the one before");
    return seconds / steps_in_chain;
}

double time_chain_of_kernels(unsigned size) {
    const hip::unique_stream stream(hipStreamNonBlocking);
    return time_chain(size, [&](unsigned* counts) {
        for (unsigned step = 0; step < steps_in_chain; ++step)
            hipLaunchKernelGGL(count_in_each, dim3((size + 255) / 256), dim3(256), 0, stream.get(), counts,
                               size);
        HIPTHREADS_CHECK(hipStreamSynchronize(stream.get()));
    });
}

struct chain_of_loops {
    __device__ void operator()(unsigned* counts, unsigned size) const {
        for (unsigned step = 0; step < steps_in_chain; ++step)
            hip::parallel_for(0U, size, [counts](unsigned index) { ++counts[index]; });
    }
};

/// The case's figures are those of the worst ratio.
void thread_loop(benchmark::State& state) {
    std::pair<double, double> worst(1, 0);
    for (const unsigned size : {32, 33, 2048, 65'536}) {
        wait_for_device();
        const double theirs = time_chain_of_kernels(size);
        const double ours = time_chain(
            size, [size](unsigned* counts) { hip::wthread(chain_of_loops(), counts, size).join(); });
        state.counters["ns_for_" + std::to_string(size)] = ours * 1e9;
        if (theirs * worst.second < worst.first * ours) worst = {theirs, ours};
    }
    compare(state, [&] { return worst.first; }, [&] { return worst.second; });
}

struct chain_link {
    __device__ void operator()() const {
        if (++*count % steps_in_chain != 0) group.run(*this);
    }

    hip::spawner group;
    unsigned* count;
};

double time_chain_of_threads() {
    return time_chain(1, [](unsigned* count) {
        hip::thread_group group;
        group.run(chain_link{group.spawner(), count});
        group.wait();
    });
}

void spawn_chain(benchmark::State& state) {
    compare(state, [] { return time_chain_of_kernels(1); }, time_chain_of_threads);
}

struct loop_in_loop {
    __device__ void operator()(unsigned* counts, unsigned outer, unsigned inner) const {
        hip::parallel_for(0U, outer, [=](unsigned row) {
            hip::parallel_for(0U, inner, [=](unsigned column) { ++counts[column * outer + row]; });
        });
    }
};

/// Returns the seconds for each item of 100,000 nested loops.
double time_nested_loops(unsigned inner) {
    constexpr unsigned outer = 100'000;
    constexpr int runs = 5;
    const auto counts = zeroed<unsigned>(std::size_t{outer} * inner);
    const double seconds =
        median_seconds(runs, [&] { hip::wthread(loop_in_loop(), counts.data(), outer, inner).join(); });
    const std::vector<unsigned> found = read_all(counts);
    require(std::count(found.begin(), found.end(), runs + 1) == outer * inner, "each item runs once");
    return seconds / outer / inner;
}

/// The baseline has 32 items in each inner loop, which always stays in its lane.
void nested_loops(benchmark::State& state) {
    compare(
        state, [] { return time_nested_loops(32); },
        [&] { return time_nested_loops(static_cast<unsigned>(state.range())); });
}

BENCH_CASE(thread_loop);
BENCH_CASE(spawn_chain);
BENCH_CASE(nested_loops)->Arg(33)->Arg(1100);

}  // namespace bench
