// The Cholesky factor of a matrix in tiles of 64 by 64, with a block for each step on a tile.
#pragma once

#include <hip/task_graph>

#include <cmath>
#include <vector>

constexpr int tile_side = 64;
constexpr unsigned tile_lanes = 256;

struct tile {
    float at[tile_side][tile_side];
};

/// What column `k` does to the tile in row `i` and column `j`, where k <= j <= i.
struct tile_step {
    int i;
    int j;
    int k;
};

/// The lower triangle, row by row.
struct tiled_matrix {
    /// Two tiles. A further column keeps the lanes that go down a column out of each other's memory bank.
    using padded_tile = float[tile_side][tile_side + 1];
    static constexpr std::size_t shared_bytes = 2 * sizeof(padded_tile);

    __host__ __device__ tile* at(int i, int j) const { return tiles + i * (i + 1) / 2 + j; }

    /// For all lanes of a block.
    __device__ void operator()(const tile_step& step) const {
        padded_tile* const shared = hip::dynamic_shared<padded_tile>();
        for (unsigned cell = threadIdx.x; cell < tile_side * tile_side; cell += tile_lanes) {
            shared[0][cell / tile_side][cell % tile_side] =
                at(step.i, step.k)->at[cell / tile_side][cell % tile_side];
            shared[1][cell / tile_side][cell % tile_side] =
                at(step.j, step.k)->at[cell / tile_side][cell % tile_side];
        }
        __syncthreads();
        if (step.j != step.k) return subtract_product(*at(step.i, step.j), shared[0], shared[1]);
        solve(*at(step.i, step.j), shared[0], shared[step.i == step.k ? 0 : 1], step.i == step.k);
    }

    tile* tiles;

private:
    /// Each lane has 4 by 4 cells.
    __device__ static void subtract_product(tile& target, const padded_tile& left, const padded_tile& right) {
        const unsigned row = threadIdx.x / 16;
        const unsigned column = threadIdx.x % 16;
        float sums[4][4] = {};
        for (int inner = 0; inner < tile_side; ++inner) {
            for (int cell = 0; cell < 16; ++cell)
                sums[cell / 4][cell % 4] +=
                    left[row + cell / 4 * 16][inner] * right[column + cell % 4 * 16][inner];
        }
        for (int cell = 0; cell < 16; ++cell)
            target.at[row + cell / 4 * 16][column + cell % 4 * 16] -= sums[cell / 4][cell % 4];
    }

    /// Divides `own` by the transposed `factor`, a column at a time. On the diagonal the two are one, and
    /// that makes the factor.
    __device__ static void solve(tile& target, padded_tile& own, const padded_tile& factor,
                                 bool is_diagonal) {
        const unsigned row = threadIdx.x % tile_side;
        const unsigned quarter = threadIdx.x / tile_side;
        for (unsigned column = 0; column < tile_side; ++column) {
            // The column stays as it is in shared memory, so that one barrier is enough.
            const float pivot = is_diagonal ? sqrtf(factor[column][column]) : factor[column][column];
            const float solved = is_diagonal && row < column ? 0 : own[row][column] / pivot;
            const float scale = is_diagonal ? solved / pivot : solved;
            if (quarter == 0) target.at[row][column] = solved;
            for (unsigned later = column + 1 + quarter; later < tile_side; later += 4)
                own[row][later] -= scale * factor[later][column];
            __syncthreads();
        }
    }
};

/// The steps as a serial program would take them. The graph works out which can run at once.
inline hip::task_graph<tile_step> plan_cholesky(tiled_matrix matrix, int side) {
    hip::task_graph<tile_step> graph;
    for (int k = 0; k < side; ++k) {
        for (int j = k; j < side; ++j) {
            for (int i = j; i < side; ++i)
                graph.add({i, j, k}, hip::reads(matrix.at(i, k), matrix.at(j, k)),
                          hip::writes(matrix.at(i, j)));
        }
    }
    return graph;
}

/// The matrix with cells r^|row - column| has a factor that is known.
struct known_matrix {
    static constexpr double ratio = 0.95;

    explicit known_matrix(int tiles_in_row)
        : side(tiles_in_row), powers(static_cast<std::size_t>(side) * tile_side, 1) {
        // A floor keeps out the subnormal numbers.
        for (std::size_t index = 1; index < powers.size(); ++index)
            powers[index] = std::max(powers[index - 1] * ratio, 1e-12);
    }

    std::vector<tile> cells() const {
        std::vector<tile> all(static_cast<std::size_t>(side * (side + 1) / 2));
        for_each_cell(all, [&](float& cell, int row, int column) {
            cell = static_cast<float>(powers[std::abs(row - column)]);
        });
        return all;
    }

    bool has_factor(std::vector<tile> found) const {
        bool is_right = true;
        for_each_cell(found, [&](float cell, int row, int column) {
            const double scale = column == 0 ? 1 : std::sqrt(1 - ratio * ratio);
            is_right &= std::abs(cell - (row < column ? 0 : scale * powers[row - column])) < 1e-3;
        });
        return is_right;
    }

    template <class Visit> void for_each_cell(std::vector<tile>& all, Visit visit) const {
        const tiled_matrix matrix{all.data()};
        for (int row = 0; row < side * tile_side; ++row) {
            for (int column = 0; column / tile_side <= row / tile_side; ++column)
                visit(matrix.at(row / tile_side, column / tile_side)->at[row % tile_side][column % tile_side],
                      row, column);
        }
    }

    int side;
    std::vector<double> powers;
};
