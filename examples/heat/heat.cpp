// Solves for a plate's heat inside a captured graph, in a program that has no threads and links no archive.
#include <iostream>

#include "../as_graph.h"
#include "../device_value.h"
#include "plate.h"

int main() try {
    constexpr int side = 17;
    const hip::unique_stream stream;
    const hip::device_buffer<float> cells(2 * side * side);
    const hip::device_buffer<char> workspace(512);
    const device_value<plate_progress> progress;
    run_as_graph(stream.get(), [&] {
        HIPTHREADS_CHECK(hipMemsetAsync(cells.data(), 0, cells.size() * sizeof(float), stream.get()));
        solve(hip::on(stream.get()).workspace(workspace.data(), workspace.size()),
              {side, 1e-5F, cells.data(), progress.get()});
    });
    float centre = 0;
    HIPTHREADS_CHECK(
        hipMemcpy(&centre, cells.data() + side * side / 2, sizeof centre, hipMemcpyDeviceToHost));
    std::cout << "after " << progress.read().sweeps << " sweeps the centre is at " << centre << '\n';
    // Four such plates, each turned by a quarter, add up to one that is 1 everywhere.
    if (std::abs(centre - 0.25F) > 0.002F) throw std::logic_error("it should be at a quarter");
} catch (const std::exception& error) {
    std::cerr << "heat: " << error.what() << '\n';
    return 1;
}
