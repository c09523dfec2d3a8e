// Searches of graphs, against a kernel for each level whose size the host reads back.
#include "../examples/shortest_paths/paths.h"
#include "measure.h"

namespace bench {

/// A lane for each vertex of the frontier. `levels` keeps a vertex from entering the next one twice.
__global__ void relax_frontier(graph_view view, const unsigned* frontier, unsigned size, unsigned* next,
                               unsigned* next_size, unsigned* levels, unsigned level) {
    const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index >= size) return;
    const unsigned vertex = frontier[index];
    const unsigned distance = view.distances[vertex];
    for (unsigned at = view.starts[vertex]; at < view.starts[vertex + 1]; ++at) {
        const link_to link = view.links[at];
        if (view.improves(distance, link) && atomicExch(&levels[link.vertex], level) != level)
            next[atomicAdd(next_size, 1U)] = link.vertex;
    }
}

void compare_paths(benchmark::State& state, const graph& all) {
    const device_graph copy(all);
    const std::vector<unsigned> expected = distances_on_host(all);
    const std::size_t vertices = all.vertices();
    // Two frontiers, the vertices' levels, and a size for each level.
    const hip::device_buffer<unsigned> memory(4 * vertices + 1);
    const auto by_levels = [&] {
        copy.forget_distances(nullptr);
        HIPTHREADS_CHECK(hipMemsetAsync(copy.view().distances, 0, sizeof(unsigned), nullptr));
        HIPTHREADS_CHECK(hipMemsetAsync(memory.data(), 0, memory.size() * sizeof(unsigned), nullptr));
        unsigned* frontier = memory.data();
        unsigned* next = frontier + vertices;
        for (unsigned level = 1, size = 1; size != 0; ++level, std::swap(frontier, next)) {
            unsigned* const next_size = memory.data() + 3 * vertices + level;
            hipLaunchKernelGGL(relax_frontier, dim3((size + 255) / 256), dim3(256), 0, nullptr, copy.view(),
                               frontier, size, next, next_size, memory.data() + 2 * vertices, level);
            size = read(next_size);
        }
    };
    const auto by_worklist = [&] {
        copy.find_distances(nullptr);
        HIPTHREADS_CHECK(hipStreamSynchronize(nullptr));
    };
    const auto time = [&](auto search) {
        const double seconds = median_seconds(3, search);
        require(copy.distances() == expected, "the distances are Dijkstra's");
        return seconds;
    };
    compare(state, [&] { return time(by_levels); }, [&] { return time(by_worklist); });
    state.counters["visits"] = copy.visits_for_each_vertex();
}

/// R-MAT with the Graph 500's chances: 2^21 vertices and 2^25 arcs.
graph make_rmat(unsigned largest_weight) {
    constexpr unsigned scale = 21;
    std::mt19937_64 random(1);
    std::vector<arc> arcs(std::size_t{16} << scale);
    for (arc& each : arcs) {
        each = {0, 0, static_cast<unsigned>(1 + random() % largest_weight)};
        for (unsigned level = 0; level < scale; ++level) {
            const auto chance = random() % 100;
            each.from = 2 * each.from + (chance >= 76 ? 1 : 0);
            each.to = 2 * each.to + ((chance >= 57 && chance < 76) || chance >= 95 ? 1 : 0);
        }
    }
    return {1U << scale, arcs};
}

void sssp_grid(benchmark::State& state) { compare_paths(state, make_grid(2048)); }
void sssp_rmat(benchmark::State& state) { compare_paths(state, make_rmat(100)); }
void bfs_rmat(benchmark::State& state) { compare_paths(state, make_rmat(1)); }

BENCH_CASE(sssp_grid);
BENCH_CASE(sssp_rmat);
BENCH_CASE(bfs_rmat);

}  // namespace bench
