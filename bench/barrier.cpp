// The cost of one phase of a barrier, with one lane of each wave as a member.
#include <hip/hip_cooperative_groups.h>

#include <hip/coordination>

#include "baselines.h"
#include "measure.h"

namespace bench {

constexpr unsigned barrier_phases = 1000;

/// Each wave writes the phase, and after the barrier reads what another wrote.
template <class Meet>
__device__ void run_phases(unsigned* marks, unsigned* errors, bool is_member, Meet meet) {
    const unsigned waves = gridDim.x * blockDim.x / warpSize;
    const unsigned wave = (blockIdx.x * blockDim.x + threadIdx.x) / warpSize;
    for (unsigned phase = 1; phase <= barrier_phases; ++phase) {
        // Checking each phase would add a miss to each.
        const bool is_checked = is_member && phase % 100 == 0;
        if (is_checked) marks[wave] = phase;
        meet();
        if (is_checked && marks[waves - 1 - wave] != phase) atomicAdd(errors, 1U);
    }
}

/// `launch(marks, errors)` runs the phases.
template <class Launch> double time_phases(Launch launch) {
    const auto marks = zeroed<unsigned>(many_waves());
    const auto errors = zeroed<unsigned>();
    const double seconds = median_seconds(3, [&] { launch(marks.data(), errors.data()); });
    require(read(errors.data()) == 0 && read(marks.data()) == barrier_phases,
            "no wave passes the barrier early");
    return seconds / barrier_phases;
}

template <class Barrier> struct barrier_member {
    __device__ void operator()() const {
        if (threadIdx.x % warpSize == 0)
            run_phases(marks, errors, true, [this] { barrier->arrive_and_wait(); });
    }

    Barrier* barrier;
    unsigned* marks;
    unsigned* errors;
};

template <class Barrier> double time_barrier() {
    const unsigned waves = many_waves();
    const auto barrier = zeroed<Barrier>();
    run_waves(1, [memory = barrier.data(), waves] __device__ {
        if (threadIdx.x == 0) ::new (static_cast<void*>(memory)) Barrier(waves);
    });
    return time_phases([&](unsigned* marks, unsigned* errors) {
        run_waves(waves, barrier_member<Barrier>{barrier.data(), marks, errors});
    });
}

__global__ void meet_at_grid_barrier(unsigned* marks, unsigned* errors) {
    run_phases(marks, errors, threadIdx.x % warpSize == 0, [] { cooperative_groups::this_grid().sync(); });
}

double time_grid_barrier() {
    const dim3 blocks(many_waves() / 4);
    const dim3 lanes(4 * wave_size());
    return time_phases([=](unsigned* marks, unsigned* errors) {
        void* arguments[] = {&marks, &errors};
        HIPTHREADS_CHECK(
            hipLaunchCooperativeKernel(meet_at_grid_barrier, blocks, lanes, arguments, 0, nullptr));
        wait_for_device();
    });
}

void barrier(benchmark::State& state) {
    compare(state, time_barrier<baseline::barrier>, time_barrier<hipthreads::barrier<>>);
}

/// Cooperative groups gather each block first, so four times fewer arrive.
void barrier_over_grid_sync(benchmark::State& state) {
    compare(state, time_grid_barrier, time_barrier<hipthreads::barrier<>>);
}

BENCH_CASE(barrier);
BENCH_CASE(barrier_over_grid_sync);

}  // namespace bench
