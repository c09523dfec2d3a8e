// Plain arithmetic in wide threads, and in a kernel beside the scheduler.
#include <hip/thread>

#include "measure.h"

namespace bench {

constexpr std::size_t elements = std::size_t{1} << 28;

template <int Steps> __device__ __forceinline__ float saxpy(float x, float y) {
#pragma unroll 16
    for (int step = 0; step < Steps; ++step) x = 0.5F * x + y;
    return x;
}

template <int Steps> __global__ void saxpy_kernel(const float* x, float* y) {
    const std::size_t index = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
    y[index] = saxpy<Steps>(x[index], y[index]);
}

/// There are a quarter as many lanes as a kernel gets, so each fiber keeps several elements in flight.
template <int Steps> struct saxpy_thread {
    static constexpr unsigned batch = 8;

    __device__ void operator()(std::size_t thread, std::size_t threads) const {
        const unsigned width = hip::this_thread::get_width();
        const std::size_t tile = std::size_t{batch} * width;
        for (std::size_t first = thread * tile + threadIdx.x; first < elements; first += threads * tile) {
            float xs[batch];
            float ys[batch];
            for (unsigned item = 0; item < batch; ++item) {
                xs[item] = x[first + std::size_t{item} * width];
                ys[item] = y[first + std::size_t{item} * width];
            }
            for (unsigned item = 0; item < batch; ++item) {
                y[first + std::size_t{item} * width] = saxpy<Steps>(xs[item], ys[item]);
            }
        }
    }

    const float* x;
    float* y;
};

/// Sets the inputs, or counts the wrong results.
template <int Steps> struct element_visitor {
    __device__ void operator()() const {
        const std::size_t lanes = std::size_t{gridDim.x} * blockDim.x;
        for (std::size_t index = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x; index < elements;
             index += lanes) {
            const auto input = static_cast<float>(index % 1000 + 1);
            if (!checks) {
                x[index] = y[index] = input;
            } else if (y[index] != saxpy<Steps>(input, input)) {
                atomicAdd(errors, 1U);
            }
        }
    }

    float* x;
    float* y;
    unsigned* errors;
    bool checks;
};

/// Runs `launch(x, y)`, and checks every element.
template <int Steps, class Launch> double time_saxpy(Launch launch) {
    const hip::device_buffer<float> x(elements);
    const hip::device_buffer<float> y(elements);
    const auto wrong = zeroed<unsigned>();
    const auto each_element = [&](bool checks) {
        run_waves(many_waves(), element_visitor<Steps>{x.data(), y.data(), wrong.data(), checks});
    };
    return median_of(5, [&] {
        each_element(false);
        const double seconds = seconds_for([&] { launch(x.data(), y.data()); });
        each_element(true);
        require(read(wrong.data()) == 0, "each element is computed once");
        return seconds;
    });
}

template <int Steps> double time_kernel() {
    return time_saxpy<Steps>([](const float* x, float* y) {
        hipLaunchKernelGGL(saxpy_kernel<Steps>, dim3(elements / 256), dim3(256), 0, nullptr, x, y);
        HIPTHREADS_CHECK(hipStreamSynchronize(nullptr));
    });
}

template <int Steps> double time_wide_threads() {
    std::vector<hip::wthread> threads(hip::wthread::hardware_concurrency());
    const unsigned width = hip::wthread::native_width();
    return time_saxpy<Steps>([&](const float* x, float* y) {
        for (std::size_t index = 0; index < threads.size(); ++index) {
            threads[index] = hip::wthread(width, saxpy_thread<Steps>{x, y}, index, threads.size());
        }
        for (hip::wthread& thread : threads) thread.join();
    });
}

template <int Steps> double time_kernel_beside_a_thread() {
    const hip::jthread keeper([] __device__(const hip::stop_token& stop) {
        while (!stop.stop_requested()) hip::this_thread::sleep_for(std::chrono::milliseconds(1));
    });
    return time_kernel<Steps>();
}

void bulk(benchmark::State& state) {
    if (state.range(0) == 1) return compare(state, time_kernel<1>, time_wide_threads<1>);
    compare(state, time_kernel<512>, time_wide_threads<512>);
}

void kernel_beside_scheduler(benchmark::State& state) {
    if (state.range(0) == 1) return compare(state, time_kernel<1>, time_kernel_beside_a_thread<1>);
    compare(state, time_kernel<512>, time_kernel_beside_a_thread<512>);
}

BENCH_CASE(bulk)->Arg(1)->Arg(512);
BENCH_CASE(kernel_beside_scheduler)->Arg(1)->Arg(512);

}  // namespace bench
