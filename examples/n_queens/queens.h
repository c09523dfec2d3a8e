// Counts the ways to place N queens, with a worklist for the first rows, and a lane for each placing of them.
#pragma once

#include <hip/parallel>

#include "../cores.h"
#include "../device_value.h"

constexpr int largest_board = 18;

/// Each mask has a bit for each square of the next row.
struct board {
    __host__ __device__ unsigned free_squares() const { return all & ~(columns | left | right); }
    __host__ __device__ board with_queen(unsigned square) const {
        return {all, columns | square, (left | square) << 1, (right | square) >> 1};
    }

    unsigned all;
    unsigned columns = 0;
    unsigned left = 0;
    unsigned right = 0;
};

constexpr int rows_for_lane = 8;

/// One flat loop, which the lanes of a wave run together at whatever depth each is. It takes queens back
/// instead of keeping a stack, which would be in memory. So `right` is moved up, where it loses no bits.
__device__ inline unsigned count_in_lane(board placed) {
    unsigned columns = placed.columns;
    unsigned left = placed.left & placed.all;
    unsigned right = placed.right << rows_for_lane;
    const auto free_squares = [&] { return placed.all & ~(columns | left | right >> rows_for_lane); };
    unsigned long long path = 1;  // Under this bit, five for each queen's column.
    unsigned solutions = 0;
    for (unsigned untried = free_squares(); untried != 0 || path != 1;) {
        if (untried != 0) {
            const unsigned square = untried & -untried;
            path = path << 5 | __popc(square - 1);
            columns |= square;
            left = (left | square) << 1;
            right = (right | square << rows_for_lane) >> 1;
            solutions += columns == placed.all ? 1 : 0;
            untried = free_squares();
        }
        if (untried == 0) {
            const unsigned square = 1U << path % 32;
            path /= 32;
            columns ^= square;
            left = left >> 1 ^ square;
            right = right << 1 ^ square << rows_for_lane;
            untried = free_squares() & -(2 * square);
        }
    }
    return solutions;
}

inline unsigned long long count_queens(int size) {
    const device_value<board> empty(board{(1U << size) - 1});
    const device_value<unsigned long long> solutions;
    const auto visit = [total = solutions.get()] __device__(const board& placed, hip::feeder<board>& more) {
        if (__popc(placed.all & ~placed.columns) > rows_for_lane) {
            for (unsigned free = placed.free_squares(); free != 0; free &= free - 1)
                more.add(placed.with_queen(free & -free));
        } else if (const unsigned long long found = count_in_lane(placed)) {
            atomicAdd(total, found);
        }
    };
    hip::parallel_for_each(hip::on(nullptr), empty.get(), empty.get() + 1, visit);
    return solutions.read();
}

inline unsigned long long count_in_core(board placed) {
    if (placed.columns == placed.all) return 1;
    unsigned long long solutions = 0;
    for (unsigned free = placed.free_squares(); free != 0; free &= free - 1)
        solutions += count_in_core(placed.with_queen(free & -free));
    return solutions;
}

inline unsigned long long count_queens_on_cores(int size) {
    sum_over_cores solutions;
    search_on_cores(board{(1U << size) - 1}, [&](board placed, std::deque<board>& more, unsigned core) {
        if (__builtin_popcount(placed.columns) >= size / 4) return solutions.add(core, count_in_core(placed));
        for (unsigned free = placed.free_squares(); free != 0; free &= free - 1)
            more.push_back(placed.with_queen(free & -free));
    });
    return solutions.total();
}
