// Tasks for whole blocks, against the vendor's graphs and plain launches.
#include <functional>

#include "../examples/cholesky/cholesky.h"
#include "measure.h"

namespace bench {

class vendor_graph {
public:
    /// It takes the graph.
    explicit vendor_graph(hipGraph_t graph) {
        HIPTHREADS_CHECK(hipGraphInstantiateWithFlags(&runnable_, graph, 0));
        HIPTHREADS_CHECK(hipGraphDestroy(graph));
    }
    vendor_graph(const vendor_graph&) = delete;
    vendor_graph& operator=(const vendor_graph&) = delete;
    ~vendor_graph() { static_cast<void>(hipGraphExecDestroy(runnable_)); }

    void operator()(hipStream_t stream) const { HIPTHREADS_CHECK(hipGraphLaunch(runnable_, stream)); }

private:
    hipGraphExec_t runnable_ = nullptr;
};

/// Each cell follows its left and upper neighbours.
struct wavefront {
    static constexpr unsigned side = 128;
    static constexpr unsigned lanes = 256;

    __host__ __device__ void fill(unsigned cell) const {
        values[cell] =
            3 * (cell % side != 0 ? values[cell - 1] : 0) + 5 * (cell >= side ? values[cell - side] : 0) + 1;
    }
    __device__ void operator()(unsigned cell) const {
        if (threadIdx.x == 0) fill(cell);
    }

    /// `add(cell, before)` returns what names a cell.
    template <class Name, class Add> static void connect(Add add) {
        std::vector<Name> names;
        std::vector<Name> before;
        for (unsigned cell = 0; cell < side * side; ++cell, before.clear()) {
            if (cell % side != 0) before.push_back(names[cell - 1]);
            if (cell >= side) before.push_back(names[cell - side]);
            names.push_back(add(cell, before));
        }
    }

    unsigned* values;
};

/// The cells of a diagonal lie one short of a row apart.
__global__ void fill_diagonal(wavefront cells, unsigned first) {
    cells(first + blockIdx.x * (wavefront::side - 1));
}

hip::task_graph<unsigned> make_our_wavefront() {
    hip::task_graph<unsigned> graph;
    wavefront::connect<hip::task_id>(
        [&](unsigned cell, const auto& before) { return graph.add(cell, before); });
    return graph;
}

hipGraph_t make_vendor_wavefront(wavefront cells) {
    hipGraph_t graph = nullptr;
    HIPTHREADS_CHECK(hipGraphCreate(&graph, 0));
    wavefront::connect<hipGraphNode_t>([&](unsigned cell, const auto& before) {
        void* arguments[] = {&cells, &cell};
        hipKernelNodeParams kernel{};
        kernel.func = reinterpret_cast<void*>(fill_diagonal);
        kernel.gridDim = dim3(1);
        kernel.blockDim = dim3(wavefront::lanes);
        kernel.kernelParams = static_cast<void**>(arguments);
        hipGraphNode_t node = nullptr;
        HIPTHREADS_CHECK(hipGraphAddKernelNode(&node, graph, before.data(), before.size(), &kernel));
        return node;
    });
    return graph;
}

/// `time(cells)` fills them.
template <class Time> double time_wavefront(Time time) {
    std::vector<unsigned> expected(wavefront::side * wavefront::side);
    for (unsigned cell = 0; cell < expected.size(); ++cell) wavefront{expected.data()}.fill(cell);
    const auto values = zeroed<unsigned>(expected.size());
    const double seconds = time(wavefront{values.data()});
    require(read_all(values) == expected, "each cell follows its neighbours");
    return seconds;
}

double time_our_wavefront() {
    hip::task_graph<unsigned> graph = make_our_wavefront();
    return time_wavefront([&](wavefront cells) {
        return time_on_stream(
            11, [&](hipStream_t stream) { graph.run(hip::on(stream).blocks<wavefront::lanes>(), cells); });
    });
}

void wavefront_over_graph(benchmark::State& state) {
    const auto by_graph = [](wavefront cells) {
        const vendor_graph graph(make_vendor_wavefront(cells));
        return time_on_stream(11, std::cref(graph));
    };
    compare(state, [&] { return time_wavefront(by_graph); }, time_our_wavefront);
}

void wavefront_over_levels(benchmark::State& state) {
    const auto by_levels = [](wavefront cells) {
        return time_on_stream(11, [&](hipStream_t stream) {
            constexpr unsigned last = wavefront::side - 1;
            for (unsigned sum = 0; sum <= 2 * last; ++sum) {
                const unsigned row = sum > last ? sum - last : 0;
                hipLaunchKernelGGL(fill_diagonal, dim3(std::min(sum, last) - row + 1), dim3(wavefront::lanes),
                                   0, stream, cells, row * last + sum);
            }
        });
    };
    compare(state, [&] { return time_wavefront(by_levels); }, time_our_wavefront);
}

/// Ours goes to the device with its first run, so that run is timed too.
void graph_build(benchmark::State& state) {
    const auto make_theirs = [] { const vendor_graph graph(make_vendor_wavefront({})); };
    const auto make_ours = [](wavefront cells) {
        return time_on_stream(5, [&](hipStream_t stream) {
            make_our_wavefront().run(hip::on(stream).blocks<wavefront::lanes>(), cells);
        });
    };
    compare(state, [&] { return median_seconds(3, make_theirs); }, [&] { return time_wavefront(make_ours); });
}

/// A block for each of the tiles from `first` on.
__global__ void __launch_bounds__(tile_lanes) take_steps(tiled_matrix matrix, const tile_step* first) {
    matrix(first[blockIdx.x]);
}

/// For each column: its diagonal tile, the tiles under that, and all the updates.
hipGraph_t capture_cholesky(tiled_matrix matrix, int side, hip::device_buffer<tile_step>& steps) {
    std::vector<tile_step> all;
    std::vector<std::size_t> ends;
    for (int k = 0; k < side; ++k) {
        ends.push_back(all.size() + 1);
        ends.push_back(all.size() + static_cast<std::size_t>(side - k));
        for (int j = k; j < side; ++j) {
            for (int i = j; i < side; ++i) all.push_back({i, j, k});
        }
        ends.push_back(all.size());
    }
    steps = hip::device_buffer<tile_step>(all.size());
    HIPTHREADS_CHECK(
        hipMemcpy(steps.data(), all.data(), all.size() * sizeof(tile_step), hipMemcpyHostToDevice));
    const hip::unique_stream stream(hipStreamNonBlocking);
    HIPTHREADS_CHECK(hipStreamBeginCapture(stream.get(), hipStreamCaptureModeGlobal));
    std::size_t start = 0;
    for (const std::size_t end : ends) {
        if (end == start) continue;
        hipLaunchKernelGGL(take_steps, dim3(static_cast<unsigned>(end - start)), dim3(tile_lanes),
                           tiled_matrix::shared_bytes, stream.get(), matrix, steps.data() + start);
        start = end;
    }
    hipGraph_t graph = nullptr;
    HIPTHREADS_CHECK(hipStreamEndCapture(stream.get(), &graph));
    return graph;
}

void compare_cholesky(benchmark::State& state, int size) {
    const known_matrix given(size / tile_side);
    const std::vector<tile> cells = given.cells();
    const hip::device_buffer<tile> tiles(cells.size());
    const tiled_matrix matrix{tiles.data()};
    const auto time = [&](auto enqueue) {
        const double seconds = median_of(3, [&] {
            HIPTHREADS_CHECK(
                hipMemcpy(tiles.data(), cells.data(), cells.size() * sizeof(tile), hipMemcpyHostToDevice));
            wait_for_device();
            return seconds_for([&] {
                enqueue(nullptr);
                wait_for_device();
            });
        });
        require(given.has_factor(read_all(tiles)), "the factor is the known one");
        return seconds;
    };
    hip::device_buffer<tile_step> steps;
    const vendor_graph theirs(capture_cholesky(matrix, given.side, steps));
    hip::task_graph<tile_step> ours = plan_cholesky(matrix, given.side);
    const auto run_ours = [&](hipStream_t stream) {
        ours.run(hip::on(stream).blocks<tile_lanes>(tiled_matrix::shared_bytes), matrix);
    };
    compare(state, [&] { return time(std::cref(theirs)); }, [&] { return time(run_ours); });
}

void cholesky_large(benchmark::State& state) { compare_cholesky(state, 8192); }
void cholesky_small(benchmark::State& state) { compare_cholesky(state, 4096); }

/// Each lane keeps 144 sums in registers, and feeds them from all of the block's shared memory.
struct heavy_task {
    static constexpr unsigned lanes = 256;
    /// On AMD, 64 KiB is all that there is.
    static constexpr unsigned words = 16 * 1024 - 64;

    __device__ void operator()(unsigned task) const {
        constexpr unsigned side = 12;
        float* const shared = hip::dynamic_shared<float>();
        for (unsigned index = threadIdx.x; index < words; index += lanes)
            shared[index] = static_cast<float>((index + task) % 3);
        __syncthreads();
        float sums[side * side] = {};
        for (unsigned first = threadIdx.x; first + 2 * side < words; first += 61) {
#pragma unroll
            for (unsigned cell = 0; cell < side * side; ++cell)
                sums[cell] += shared[first + cell / side] * shared[first + side + cell % side];
        }
        float total = 0;
#pragma unroll
        for (unsigned cell = 0; cell < side * side; ++cell) total += sums[cell] * static_cast<float>(cell);
        results[task * lanes + threadIdx.x] = total;
    }

    float* results;
};

__global__ void __launch_bounds__(heavy_task::lanes) run_heavy_task(heavy_task task) { task(blockIdx.x); }

void heavy_tasks(benchmark::State& state) {
    constexpr unsigned count = 8192;
    constexpr unsigned bytes = heavy_task::words * sizeof(float);
    const auto theirs = zeroed<float>(count * heavy_task::lanes);
    const auto ours = zeroed<float>(count * heavy_task::lanes);
    HIPTHREADS_CHECK(hipFuncSetAttribute(reinterpret_cast<const void*>(run_heavy_task),
                                         hipFuncAttributeMaxDynamicSharedMemorySize, bytes));
    hip::task_graph<unsigned> graph;
    for (unsigned task = 0; task < count; ++task) graph.add(task);
    const auto by_kernel = [&](hipStream_t stream) {
        hipLaunchKernelGGL(run_heavy_task, dim3(count), dim3(heavy_task::lanes), bytes, stream,
                           heavy_task{theirs.data()});
    };
    const auto by_graph = [&](hipStream_t stream) {
        graph.run(hip::on(stream).blocks<heavy_task::lanes>(bytes), heavy_task{ours.data()});
    };
    compare(state, [&] { return time_on_stream(5, by_kernel); }, [&] { return time_on_stream(5, by_graph); });
    require(read_all(theirs) == read_all(ours) && read(ours.data()) != 0, "both ways give the same sums");
}

BENCH_CASE(wavefront_over_graph);
BENCH_CASE(wavefront_over_levels);
BENCH_CASE(graph_build);
BENCH_CASE(cholesky_large);
BENCH_CASE(cholesky_small);
BENCH_CASE(heavy_tasks);

}  // namespace bench
