// Rounds that the device decides on, against a host that decides.
#include "../examples/heat/plate.h"
#include "measure.h"

namespace bench {

__global__ void sweep_plate(plate heated, unsigned sweep) {
    const auto cell = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
    if (cell < heated.side * heated.side) heated.relax(sweep, cell);
}

/// The flag is read back after each launch. Each sweep has a flag of its own, so that none need be cleared.
unsigned solve_from_host(plate heated) {
    const unsigned blocks = (static_cast<unsigned>(heated.side * heated.side) + 255) / 256;
    for (unsigned sweep = 0;; ++sweep, ++heated.progress) {
        hipLaunchKernelGGL(sweep_plate, dim3(blocks), dim3(256), 0, nullptr, heated, sweep);
        if (read(&heated.progress->has_changed) == 0) return sweep + 1;
    }
}

/// Seconds for each sweep of a five-point stencil with that many unknowns.
void while_jacobi(benchmark::State& state) {
    constexpr std::size_t most_sweeps = 10'000;
    const auto unknowns = static_cast<std::size_t>(state.range());
    const hip::device_buffer<char> workspace(512);
    std::vector<std::vector<float>> results;
    const auto time_sweeps = [&](auto run) {
        return median_of(3, [&] {
            const auto cells = zeroed<float>(2 * unknowns);
            const auto progress = zeroed<plate_progress>(most_sweeps);
            const plate heated{static_cast<int>(std::sqrt(unknowns)), 1e-4F, cells.data(), progress.data()};
            unsigned sweeps = 0;
            const double seconds = seconds_for([&] { sweeps = run(heated); });
            results.push_back(read_all(cells));
            require(results.back() == results.front(), "both ways end at the same plate");
            return seconds / sweeps;
        });
    };
    const auto solve_on_device = [&](plate heated) {
        solve(hip::on(nullptr).workspace(workspace.data(), workspace.size()), heated);
        return read(&heated.progress->sweeps);
    };
    compare(
        state, [&] { return time_sweeps(solve_from_host); }, [&] { return time_sweeps(solve_on_device); });
}

BENCH_CASE(while_jacobi)->Arg(4096)->Arg(65'536);

}  // namespace bench
