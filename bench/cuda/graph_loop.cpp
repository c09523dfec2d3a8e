// Rounds that the device decides on, against a conditional node of a CUDA graph.
#include "../rounds.h"

namespace bench {

__global__ void sweep_in_graph(plate heated) { relax_own_cell(heated, heated.progress->sweeps); }

__global__ void decide(cudaGraphConditionalHandle condition, plate_progress* progress) {
    cudaGraphSetConditional(condition, progress->has_changed);
    *progress = {0, progress->sweeps + 1};
}

/// Making the graph is not timed.
timed_solution solve_in_graph(plate heated) {
    const hip::unique_stream stream(hipStreamNonBlocking);
    cudaGraph_t graph = nullptr;
    HIPTHREADS_CHECK(cudaGraphCreate(&graph, 0));
    cudaGraphNodeParams loop{};
    loop.type = cudaGraphNodeTypeConditional;
    loop.conditional.type = cudaGraphCondTypeWhile;
    loop.conditional.size = 1;
    HIPTHREADS_CHECK(
        cudaGraphConditionalHandleCreate(&loop.conditional.handle, graph, 1, cudaGraphCondAssignDefault));
    cudaGraphNode_t node = nullptr;
    HIPTHREADS_CHECK(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &loop));
    cudaGraph_t body = loop.conditional.phGraph_out[0];
    HIPTHREADS_CHECK(
        cudaStreamBeginCaptureToGraph(stream.get(), body, nullptr, nullptr, 0, cudaStreamCaptureModeGlobal));
    sweep_in_graph<<<blocks_for(heated), 256, 0, stream.get()>>>(heated);
    decide<<<1, 1, 0, stream.get()>>>(loop.conditional.handle, heated.progress);
    HIPTHREADS_CHECK(cudaStreamEndCapture(stream.get(), &body));
    cudaGraphExec_t runnable = nullptr;
    HIPTHREADS_CHECK(cudaGraphInstantiate(&runnable, graph, 0));
    HIPTHREADS_CHECK(cudaGraphUpload(runnable, stream.get()));
    HIPTHREADS_CHECK(cudaStreamSynchronize(stream.get()));
    const double seconds = seconds_for([&] {
        HIPTHREADS_CHECK(cudaGraphLaunch(runnable, stream.get()));
        HIPTHREADS_CHECK(cudaStreamSynchronize(stream.get()));
    });
    HIPTHREADS_CHECK(cudaGraphExecDestroy(runnable));
    HIPTHREADS_CHECK(cudaGraphDestroy(graph));
    return {seconds, read(&heated.progress->sweeps)};
}

void while_jacobi_over_graph(benchmark::State& state) { compare_solvers(state, solve_in_graph); }

BENCH_CASE(while_jacobi_over_graph)->Arg(4096)->Arg(65'536);

}  // namespace bench
