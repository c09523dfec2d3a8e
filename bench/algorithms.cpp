// Loops, reductions, worklists and recursion on a stream, against what a user would write instead.
#include <hip/future>
#include <hip/mutex>
#include <hip/parallel>

#include "measure.h"
#include "vendor_sum.h"

namespace bench {

template <class Fn> __global__ void call_for_each_lane(unsigned count, Fn fn) {
    const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < count) fn(index);
}

template <class Fn> void launch_lanes(hipStream_t stream, unsigned count, Fn fn) {
    hipLaunchKernelGGL(call_for_each_lane<Fn>, dim3((count + 255) / 256), dim3(256), 0, stream, count, fn);
}

struct add_sine {
    __device__ void operator()(unsigned index) const {
        values[index] += sinf(static_cast<float>(index % 1000));
    }

    float* values;
};

struct count_under_lock {
    __device__ void operator()(unsigned index) const {
        hip::with_lock(locks[index], [&] { values[index] += 1; });
    }

    float* values;
    hip::mutex* locks;
};

template <class Make> void compare_loops(benchmark::State& state, Make make) {
    const auto count = static_cast<unsigned>(state.range());
    const int runs = count < 1'000'000 ? 1001 : 11;
    const auto theirs = zeroed<float>(count);
    const auto ours = zeroed<float>(count);
    compare(
        state,
        [&] {
            return time_on_stream(
                runs, [&](hipStream_t stream) { launch_lanes(stream, count, make(theirs.data())); });
        },
        [&] {
            return time_on_stream(runs, [&](hipStream_t stream) {
                hip::parallel_for(hip::on(stream), 0U, count, make(ours.data()));
            });
        });
    require(read_all(theirs) == read_all(ours) && read(ours.data() + count - 1) != 0,
            "both loops give the same values");
}

void loop_on_stream(benchmark::State& state) {
    compare_loops(state, [](float* values) { return add_sine{values}; });
}

void loop_on_stream_locking(benchmark::State& state) {
    const auto locks = zeroed<hip::mutex>(static_cast<std::size_t>(state.range()));
    compare_loops(state, [&](float* values) { return count_under_lock{values, locks.data()}; });
}

struct itself {
    __device__ unsigned operator()(unsigned item) const { return item; }
};

struct sum_of_two {
    template <class T> __device__ T operator()(T a, T b) const { return a + b; }
};

/// Both sides are given their workspace.
void reduce(benchmark::State& state) {
    const auto count = static_cast<unsigned>(state.range());
    const auto items = zeroed<unsigned>(count);
    const auto sums = zeroed<unsigned>(2);
    const hip::device_buffer<char> workspace(1 << 20);
    hip::parallel_for(0U, count, [all = items.data()] __device__(unsigned index) { all[index] = index; });
    const auto by_vendor = [&](hipStream_t stream) {
        baseline::sum(workspace, items.data(), count, sums.data(), stream);
    };
    const auto by_us = [&](hipStream_t stream) {
        hip::parallel_reduce(hip::on(stream).workspace(workspace.data(), workspace.size()), items.data(),
                             items.data() + count, 0U, itself{}, sum_of_two{}, sums.data() + 1);
    };
    compare(
        state, [&] { return time_on_stream(101, by_vendor); }, [&] { return time_on_stream(101, by_us); });
    require(read_all(sums) == std::vector<unsigned>(2, count / 2 * (count - 1)), "both sums are right");
}

/// The nodes of a binary tree are numbered from 1, level by level.
struct mark_node {
    static constexpr unsigned levels = 13;

    __device__ void operator()(unsigned node, hip::feeder<unsigned>& more) const {
        ++marks[node];
        for (unsigned child = 2 * node; child < 2 * node + 2 && child < 1U << levels; ++child)
            more.add(child);
    }

    unsigned* marks;
};

/// A level's nodes lie in `nodes` from `first` on, and the next level's after them.
struct mark_level {
    __device__ void operator()(unsigned index) const {
        const unsigned node = nodes[first + index];
        ++marks[node];
        for (unsigned side = 0; side < 2; ++side) nodes[2 * (first + index) + side] = 2 * node + side;
    }

    unsigned* marks;
    unsigned* nodes;
    unsigned first;
};

void worklist_small(benchmark::State& state) {
    constexpr int runs = 501;
    constexpr unsigned end = 1U << mark_node::levels;
    const auto marks = zeroed<unsigned>(end);
    const auto frontiers = zeroed<unsigned>(2 * end);
    hip::parallel_for(0, 1, [root = frontiers.data() + 1] __device__(int) { *root = 1; });
    const auto by_levels = [&](hipStream_t stream) {
        for (unsigned first = 1; first < end; first *= 2)
            launch_lanes(stream, first, mark_level{marks.data(), frontiers.data(), first});
    };
    const auto by_worklist = [&](hipStream_t stream) {
        hip::parallel_for_each(hip::on(stream), frontiers.data() + 1, frontiers.data() + 2,
                               mark_node{marks.data()});
    };
    compare(
        state, [&] { return time_on_stream(runs, by_levels); },
        [&] { return time_on_stream(runs, by_worklist); });
    const std::vector<unsigned> found = read_all(marks);
    require(std::count(found.begin(), found.end(), 2 * (runs + 1)) == end - 1,
            "each run marks each node once");
}

__device__ unsigned long long fibonacci_by_async(int n) {
    if (n < 2) return static_cast<unsigned long long>(n);
    hip::future<unsigned long long> first = hip::async(fibonacci_by_async, n - 1);
    return fibonacci_by_async(n - 2) + first.get();
}

/// A task for each call, with no cut-off.
void recurse_fib(benchmark::State& state) {
    constexpr int n = 40;
    const auto divide = [] __device__(int problem, hip::parts<int>& parts) -> unsigned long long {
        if (problem < 2) return static_cast<unsigned long long>(problem);
        parts.add(problem - 1);
        parts.add(problem - 2);
        return 0;
    };
    const auto combine = []
        __device__(int, unsigned long long sum, unsigned long long part) { return sum + part; };
    const auto by_async = [] __device__(int top) -> unsigned long long { return fibonacci_by_async(top); };
    const auto check = [](unsigned long long found) { require(found == 102'334'155, "fib(40)"); };
    compare(
        state, [&] { return median_seconds(3, [&] { check(hip::async(by_async, n + 0).get()); }); },
        [&] { return median_seconds(3, [&] { check(hip::parallel_recurse(n + 0, divide, combine)); }); });
}

BENCH_CASE(loop_on_stream)->Arg(100)->Arg(10'000)->Arg(1 << 26);
BENCH_CASE(loop_on_stream_locking)->Arg(100)->Arg(10'000)->Arg(1 << 26);
BENCH_CASE(reduce)->Arg(10'000)->Arg(1 << 26);
BENCH_CASE(worklist_small);
BENCH_CASE(recurse_fib);

}  // namespace bench
