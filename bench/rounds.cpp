// Rounds that the device decides on, against a host that decides.
#include "rounds.h"

namespace bench {

__global__ void sweep_plate(plate heated, unsigned sweep) { relax_own_cell(heated, sweep); }

/// The flag is read back after each launch. Each sweep has a flag of its own, so that none need be cleared.
timed_solution solve_from_host(plate heated) {
    timed_solution found{};
    found.seconds = seconds_for([&] {
        for (bool goes_on = true; goes_on; ++found.sweeps, ++heated.progress) {
            hipLaunchKernelGGL(sweep_plate, dim3(blocks_for(heated)), dim3(256), 0, nullptr, heated,
                               found.sweeps);
            goes_on = read(&heated.progress->has_changed) != 0;
        }
    });
    return found;
}

void while_jacobi(benchmark::State& state) { compare_solvers(state, solve_from_host); }

BENCH_CASE(while_jacobi)->Arg(4096)->Arg(65'536);

}  // namespace bench
