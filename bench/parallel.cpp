// These cases time the host's loop and a kernel's spawns against what the platform has.
#include <hip/parallel>

#include "baselines.h"
#include "launches.h"

namespace bench {

struct saxpy_element {
    __device__ void operator()(std::size_t index) const { y[index] += 2 * x[index]; }

    const float* x;
    float* y;
};

__global__ void saxpy_by_lane(saxpy_element step) {
    step(std::size_t{blockIdx.x} * blockDim.x + threadIdx.x);
}

void parallel_for(benchmark::State& state) {
    constexpr std::size_t count = std::size_t{1} << 28;
    constexpr int runs = 5;
    const hip::device_buffer<float> x(count);
    const auto y = zeroed<float>(count);
    const auto errors = zeroed<unsigned>();
    hip::parallel_for(0, count, [all = x.data()] __device__(std::size_t index) {
        all[index] = static_cast<float>(index % 7);
    });
    const saxpy_element step{x.data(), y.data()};
    const auto by_kernel = [&] {
        hipLaunchKernelGGL(saxpy_by_lane, dim3(count / 256), dim3(256), 0, nullptr, step);
        HIPTHREADS_CHECK(hipStreamSynchronize(nullptr));
    };
    compare(
        state, [&] { return median_seconds(runs, by_kernel); },
        [&] { return median_seconds(runs, [&] { hip::parallel_for(0, count, step); }); });
    hip::parallel_for(0, count, [step, wrong = errors.data()] __device__(std::size_t index) {
        if (step.y[index] != static_cast<float>(index % 7 * 4 * (runs + 1))) atomicAdd(wrong, 1U);
    });
    require(read(errors.data()) == 0, "each element is updated once a run");
}

/// Seconds for each thread, from the launch until all have ended.
double time_kernel_spawn() {
    constexpr int runs = 5;
    const unsigned waves = 1'000'000 / wave_size() / 4 * 4;
    const unsigned lanes = waves * wave_size();
    const auto marks = zeroed<unsigned char>(lanes);
    hip::thread_group group;
    const auto spawn = [more = group.spawner(), all = marks.data()]
        __device__ { more.run([own = all + blockIdx.x * blockDim.x + threadIdx.x] { ++*own; }); };
    const double seconds = median_seconds(runs, [&] {
        run_waves(waves, spawn);
        group.wait();
    });
    const std::vector<unsigned char> found = read_all(marks);
    require(std::count(found.begin(), found.end(), runs + 1) == lanes, "each thread runs once");
    return seconds / lanes;
}

void kernel_spawn(benchmark::State& state) {
    compare(state, baseline::seconds_per_spawn_on_device, time_kernel_spawn);
}

BENCH_CASE(parallel_for);
BENCH_CASE(kernel_spawn);

}  // namespace bench
