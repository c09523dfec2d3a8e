#pragma once

#include <hip/guards>

/// Captures what `enqueue` puts on the stream, runs that graph, and waits. The CPU back end has no graphs, so
/// there the work goes straight to the stream.
template <class Enqueue> void run_as_graph([[maybe_unused]] hipStream_t stream, Enqueue enqueue) {
#ifdef HIPTHREADS_CPU_RUNTIME
    enqueue();
    HIPTHREADS_CHECK(hipStreamSynchronize(stream));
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
