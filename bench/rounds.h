// What the benchmarks of rounds share: each baseline is timed against the same solver.
#pragma once

#include "../examples/heat/plate.h"
#include "measure.h"

namespace bench {

struct timed_solution {
    double seconds;
    unsigned sweeps;
};

inline unsigned blocks_for(plate heated) {
    return (static_cast<unsigned>(heated.side * heated.side) + 255) / 256;
}

__device__ inline void relax_own_cell(plate heated, unsigned sweep) {
    const auto cell = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
    if (cell < heated.side * heated.side) heated.relax(sweep, cell);
}

/// Seconds for each sweep of a five-point stencil with the case's number of unknowns.
inline void compare_solvers(benchmark::State& state, timed_solution (*baseline)(plate)) {
    constexpr std::size_t most_sweeps = 10'000;
    const auto unknowns = static_cast<std::size_t>(state.range());
    const hip::device_buffer<char> workspace(512);
    std::vector<std::vector<float>> results;
    const auto time_sweeps = [&](auto run) {
        return median_of(3, [&] {
            const auto cells = zeroed<float>(2 * unknowns);
            const auto progress = zeroed<plate_progress>(most_sweeps);
            const timed_solution found =
                run(plate{static_cast<int>(std::sqrt(unknowns)), 1e-4F, cells.data(), progress.data()});
            results.push_back(read_all(cells));
            require(results.back() == results.front(), "both ways end at the same plate");
            return found.seconds / found.sweeps;
        });
    };
    const auto solve_on_device = [&](plate heated) {
        timed_solution found{};
        found.seconds = seconds_for([&] {
            solve(hip::on(nullptr).workspace(workspace.data(), workspace.size()), heated);
            found.sweeps = read(&heated.progress->sweeps);
        });
        return found;
    };
    compare(state, [&] { return time_sweeps(baseline); }, [&] { return time_sweeps(solve_on_device); });
}

}  // namespace bench
