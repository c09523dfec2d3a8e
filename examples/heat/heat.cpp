// Solves for a plate's heat inside a captured graph, in a program that has no threads and links no archive.
#include <iostream>

#include "../device_value.h"
#include "plate.h"

namespace {

/// The CPU back end has no graphs, so there the work goes straight to the stream.
template <class Enqueue> void run_as_graph([[maybe_unused]] hipStream_t stream, Enqueue enqueue) {
#ifdef HIPTHREADS_CPU_RUNTIME
    enqueue();
#else
    hipGraph_t graph = nullptr;
    hipGraphExec_t runnable = nullptr;
    HIPTHREADS_CHECK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    enqueue();
    HIPTHREADS_CHECK(hipStreamEndCapture(stream, &graph));
    HIPTHREADS_CHECK(hipGraphInstantiateWithFlags(&runnable, graph, 0));
    HIPTHREADS_CHECK(hipGraphLaunch(runnable, stream));
    HIPTHREADS_CHECK(hipStreamSynchronize(stream));
    HIPTHREADS_CHECK(hipGraphExecDestroy(runnable));
    HIPTHREADS_CHECK(hipGraphDestroy(graph));
#endif
}

}  // namespace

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
