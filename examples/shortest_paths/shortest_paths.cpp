// Usage: shortest_paths [FILE.gr]
//
// Finds the distances from the first vertex of a DIMACS graph, or of a grid. It links no archive.
#include <iostream>

#include "../text_file.h"
#include "paths.h"

int main(int argc, char** argv) try {
    if (argc > 2) {
        std::cerr << "Usage: shortest_paths [FILE.gr]\n";
        return 2;
    }
    const graph all = argc == 2 ? parse_dimacs(read_text(argv[1]), argv[1]) : make_grid(64);
    const std::vector<unsigned> expected = distances_on_host(all);

    const device_graph on_device(all);
    const hip::unique_stream stream;
    on_device.find_distances(stream.get());
    if (on_device.distances() != expected) throw std::logic_error("the host finds other distances");

    std::size_t reached = 0;
    unsigned farthest = 0;
    for (const unsigned distance : expected) {
        reached += distance != unreached ? 1 : 0;
        if (distance != unreached) farthest = std::max(farthest, distance);
    }
    std::cout << reached << " of " << all.vertices() << " vertices are reached, the farthest at " << farthest
              << '\n';
} catch (const std::exception& error) {
    std::cerr << "shortest_paths: " << error.what() << '\n';
    return 1;
}
