// Aligns two sequences by Smith and Waterman's method. A block scores a tile once the tiles above it and to
// its left are done. It links no archive.
#include <hip/parallel>

#include <iostream>
#include <random>

#include "device_value.h"

namespace {

constexpr int tile_side = 32;
constexpr int tiles = 6;
constexpr int length = tiles * tile_side;

struct table {
    /// From the cells above and to the left.
    __host__ __device__ int fill(int row, int column) {
        const int pair = scores[row][column] + (one[row] == other[column] ? 2 : -1);
        const int gap = std::max(scores[row][column + 1], scores[row + 1][column]) - 1;
        return scores[row + 1][column + 1] = std::max(std::max(pair, gap), 0);
    }

    char one[length];
    char other[length];
    int scores[length + 1][length + 1];
    unsigned missing[tiles][tiles];
    int best;
};

struct tile {
    int row;
    int column;
};

int align(const table& given) {
    const device_value<table> on_device(given);
    const device_value<tile> corner;
    const auto score_tile = [all = on_device.get()] __device__(tile own, hip::feeder<tile> & more) {
        // Each lane has a row, and runs one column behind the lane above it.
        const auto row = static_cast<int>(threadIdx.x);
        int best = 0;
        for (int column = -row; column < 2 * tile_side - 1 - row; ++column) {
            if (column >= 0 && column < tile_side)
                best = std::max(best, all->fill(own.row * tile_side + row, own.column * tile_side + column));
            __syncthreads();
        }
        atomicMax(&all->best, best);
        const tile next{own.row + (row == 0 ? 1 : 0), own.column + (row == 1 ? 1 : 0)};
        if (row < 2 && next.row < tiles && next.column < tiles)
            more.add_after(all->missing[next.row][next.column], next);
    };
    hip::parallel_for_each(hip::on(nullptr).blocks<tile_side>(), corner.get(), corner.get() + 1, score_tile);
    return on_device.read().best;
}

}  // namespace

int main() try {
    const auto given = std::make_unique<table>();
    std::mt19937 random(1);
    for (int index = 0; index < length; ++index) {
        given->one[index] = "ACGT"[random() % 4];
        given->other[index] =
            index >= 20 && random() % 8 != 0 ? given->one[index - 20] : "ACGT"[random() % 4];
    }
    for (int index = 0; index < tiles * tiles; ++index)
        given->missing[index / tiles][index % tiles] = index < tiles || index % tiles == 0 ? 1 : 2;
    const int best = align(*given);
    std::cout << "the best local alignment scores " << best << '\n';

    int expected = 0;
    for (int cell = 0; cell < length * length; ++cell)
        expected = std::max(expected, given->fill(cell / length, cell % length));
    if (best != expected) throw std::logic_error("the host finds another score");
} catch (const std::exception& error) {
    std::cerr << "alignment: " << error.what() << '\n';
    return 1;
}
