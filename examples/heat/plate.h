// The steady heat of a square plate whose upper edge is held at 1 and the others at 0, by Jacobi's method.
#pragma once

#include <hip/parallel>

#include <cmath>

/// What the sweeps tell each other.
struct plate_progress {
    unsigned has_changed;
    unsigned sweeps;
};

struct plate {
    /// One cell's step, from one half of `cells` to the other.
    __device__ void relax(unsigned sweep, int cell) const {
        const float* const before = cells + sweep % 2 * side * side;
        const int x = cell % side;
        const int y = cell / side;
        const float around = (x > 0 ? before[cell - 1] : 0) + (x < side - 1 ? before[cell + 1] : 0) +
                             (y > 0 ? before[cell - side] : 1) + (y < side - 1 ? before[cell + side] : 0);
        cells[(sweep + 1) % 2 * side * side + cell] = around / 4;
        if (fabsf(around / 4 - before[cell]) > tolerance) atomicOr(&progress->has_changed, 1U);
    }

    int side;
    float tolerance;
    float* cells;  ///< Twice the plate's.
    plate_progress* progress;
};

/// Sweeps until no cell changes by more than the tolerance. The host takes no part in that decision.
inline void solve(const hip::stream_place& place, plate heated) {
    const auto cells_to_sweep = [heated] __device__(unsigned sweep) {
        const bool goes_on = sweep == 0 || heated.progress->has_changed != 0;
        *heated.progress = {0, sweep};
        return goes_on ? heated.side * heated.side : 0;
    };
    hip::parallel_while(place, cells_to_sweep,
                        [heated] __device__(unsigned sweep, int cell) { heated.relax(sweep, cell); });
}
