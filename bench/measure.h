// Times a case beside its baseline, in one process.
#pragma once

#include <benchmark/benchmark.h>

#include <hip/guards>

#include <algorithm>
#include <chrono>
#include <stdexcept>
#include <string>
#include <vector>

namespace bench {

template <class Work> double seconds_for(Work work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

inline double median(std::vector<double> times) {
    std::sort(times.begin(), times.end());
    return times[times.size() / 2];
}

/// The median of what `measure` returns, after a first call that warms up.
template <class Measure> double median_of(int runs, Measure measure) {
    measure();
    std::vector<double> times(runs);
    for (double& time : times) time = measure();
    return median(times);
}

template <class Work> double median_seconds(int runs, Work work) {
    return median_of(runs, [&] { return seconds_for(work); });
}

/// Seconds from the call of `enqueue(stream)` to the end of the wait.
template <class Enqueue> double time_on_stream(int runs, Enqueue enqueue) {
    const hip::unique_stream stream(hipStreamNonBlocking);
    return median_seconds(runs, [&] {
        enqueue(stream.get());
        HIPTHREADS_CHECK(hipStreamSynchronize(stream.get()));
    });
}

/// Also waits for the scheduler to leave, so that it takes nothing from what is timed next.
inline void wait_for_device() { HIPTHREADS_CHECK(hipDeviceSynchronize()); }

/// Each function returns seconds for one unit of work. The case's time is that of `ours`.
template <class Baseline, class Ours> void compare(benchmark::State& state, Baseline baseline, Ours ours) {
    for ([[maybe_unused]] const auto iteration : state) {
        wait_for_device();
        const double their_time = baseline();
        wait_for_device();
        const double our_time = ours();
        state.SetIterationTime(our_time);
        state.counters["baseline_ns"] = their_time * 1e9;
        state.counters["speedup"] = their_time / our_time;
    }
}

/// A wrong result ends the run, with a failure status.
inline void require(bool is_right, const std::string& what) {
    if (!is_right) throw std::logic_error("wrong result: " + what);
}

inline unsigned device_attribute(hipDeviceAttribute_t which) {
    int value = 0;
    HIPTHREADS_CHECK(hipDeviceGetAttribute(&value, which, 0));
    return static_cast<unsigned>(value);
}

inline unsigned wave_size() { return device_attribute(hipDeviceAttributeWarpSize); }

/// 16 for each multiprocessor: 2,112 on an H100 or H200.
inline unsigned many_waves() { return 16 * device_attribute(hipDeviceAttributeMultiprocessorCount); }

template <class Fn> __global__ void call_kernel(Fn fn) { fn(); }

/// Runs `fn` in each lane, in blocks of up to four waves, and waits for it.
template <class Fn> void run_waves(unsigned waves, Fn fn) {
    static const unsigned lanes = wave_size();
    const unsigned per_block = std::min(waves, 4U);
    hipLaunchKernelGGL(call_kernel<Fn>, dim3(waves / per_block), dim3(per_block * lanes), 0, nullptr, fn);
    HIPTHREADS_CHECK(hipGetLastError());
    HIPTHREADS_CHECK(hipStreamSynchronize(nullptr));
}

template <class T> T read(const T* on_device) {
    T value{};
    HIPTHREADS_CHECK(hipMemcpy(&value, on_device, sizeof value, hipMemcpyDeviceToHost));
    return value;
}

template <class T> std::vector<T> read_all(const hip::device_buffer<T>& on_device) {
    std::vector<T> values(on_device.size());
    HIPTHREADS_CHECK(
        hipMemcpy(values.data(), on_device.data(), values.size() * sizeof(T), hipMemcpyDeviceToHost));
    return values;
}

template <class T> hip::device_buffer<T> zeroed(std::size_t count = 1) {
    hip::device_buffer<T> memory(count);
    HIPTHREADS_CHECK(hipMemset(static_cast<void*>(memory.data()), 0, count * sizeof(T)));
    HIPTHREADS_CHECK(hipStreamSynchronize(nullptr));
    return memory;
}

}  // namespace bench

/// Each case does its own repeating, and reports a median.
#define BENCH_CASE(name) BENCHMARK(name)->Iterations(1)->UseManualTime()
