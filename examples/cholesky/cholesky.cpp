// Usage: cholesky [--dot]
//
// Factors a matrix of 4 by 4 tiles as a task graph, or prints that graph for Graphviz. It links no archive.
#include "cholesky.h"

#include <iostream>

namespace {

std::string name_of(const tile_step& step) {
    const char* const verb = step.j != step.k ? "update " : step.i != step.k ? "solve " : "factor ";
    return verb + std::to_string(step.i) + "," + std::to_string(step.j);
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc > 2 || (argc == 2 && argv[1] != std::string("--dot"))) {
        std::cerr << "Usage: cholesky [--dot]\n";
        return 2;
    }
    const known_matrix given(4);
    std::vector<tile> cells = given.cells();
    const std::size_t bytes = cells.size() * sizeof(tile);
    const hip::device_buffer<tile> tiles(cells.size());
    const tiled_matrix matrix{tiles.data()};
    hip::task_graph<tile_step> graph = plan_cholesky(matrix, given.side);
    if (argc == 2) {
        graph.write_dot(std::cout, name_of);
        return 0;
    }
    HIPTHREADS_CHECK(hipMemcpy(tiles.data(), cells.data(), bytes, hipMemcpyHostToDevice));
    graph.run(hip::on(nullptr).blocks<tile_lanes>(tiled_matrix::shared_bytes), matrix);
    HIPTHREADS_CHECK(hipMemcpy(cells.data(), tiles.data(), bytes, hipMemcpyDeviceToHost));
    if (!given.has_factor(cells)) throw std::logic_error("that is not the matrix's factor");
    std::cout << graph.size() << " tasks have factored a matrix of side " << given.side * tile_side << '\n';
} catch (const std::exception& error) {
    std::cerr << "cholesky: " << error.what() << '\n';
    return 1;
}
