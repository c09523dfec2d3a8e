// Counts the ways to place N queens, with a thread for each placing of the first rows.
#pragma once

#include <hip/future>

#include <cstdint>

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

__host__ __device__ inline std::uint64_t count_alone(board placed) {
    if (placed.columns == placed.all) return 1;
    std::uint64_t solutions = 0;
    for (unsigned free = placed.free_squares(); free != 0; free &= free - 1) {
        solutions += count_alone(placed.with_queen(free & -free));
    }
    return solutions;
}

__device__ inline std::uint64_t count_in_threads(board placed, int rows_to_fork) {
    if (rows_to_fork == 0) return count_alone(placed);
    hip::future<std::uint64_t> branches[largest_board];
    int count = 0;
    for (unsigned free = placed.free_squares(); free != 0; free &= free - 1) {
        branches[count++] = hip::async(count_in_threads, placed.with_queen(free & -free), rows_to_fork - 1);
    }
    std::uint64_t solutions = 0;
    // The newest first: it is the least likely to have started, and then runs in place.
    while (count > 0) solutions += branches[--count].get();
    return solutions;
}

inline std::uint64_t count_queens(int size) {
    const auto root = [size]
        __device__() -> std::uint64_t { return count_in_threads({(1U << size) - 1}, size / 3); };
    return hip::async(root).get();
}
