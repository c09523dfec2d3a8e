// Locks and algorithms with no archive. It is also built without relocatable device code.
#include <hip/guards>
#include <hip/mutex>
#include <hip/parallel>

#include <cstdio>
#include <string_view>

#include "../../examples/as_graph.h"
#include "../support/launch.h"

__device__ hip::mutex mutexes[2];
__device__ int counter;

namespace {

__device__ void unlock_without_owning() HIPTHREADS_UNANALYSED { mutexes[0].unlock(); }

__device__ void lock_in_opposite_orders() {
    const hip::lock_guard held(mutexes[blockIdx.x]);
    atomicAdd(&counter, 1);
    while (atomicAdd(&counter, 0) < 2) {
    }
    const hip::lock_guard wanted(mutexes[1 - blockIdx.x]);
}

void count_nodes() {
    const hip::pinned_buffer<int> depth(1);
    *depth.data() = 3;
    const auto visit = [] __device__(int left, hip::feeder<int>& more) {
        more.for_each(0, left != 0 ? 2 : 0, [left](int, hip::feeder<int>& own) { own.add(left - 1); });
        return 1;
    };
    const auto add = [] __device__(int a, int b) { return a + b; };
    const hip::pinned_buffer<int> nodes(1);
    const hip::unique_stream stream;
    // The library's first use is a captured one.
    run_as_graph(stream.get(), [&] {
        hip::parallel_reduce(hip::on(stream.get()), depth.data(), depth.data() + 1, 0, visit, add,
                             nodes.data());
    });
    std::printf("%d nodes\n",
                *nodes.data() + hip::parallel_reduce(depth.data(), depth.data() + 1, 0, visit, add));
}

}  // namespace

int main(int argc, char** argv) try {
    const std::string_view scenario = argc == 2 ? argv[1] : "";
    if (scenario == "misuse") {
        test::in_kernel(8, 128, [] __device__ { unlock_without_owning(); });
    } else if (scenario == "deadlock") {
        test::in_kernel(2, 1, [] __device__ { lock_in_opposite_orders(); });
    } else if (scenario == "algorithms") {
        count_nodes();
        HIPTHREADS_CHECK(hipDeviceReset());
        count_nodes();
        hip::parallel_for(0, 100, [] __device__(int) { hip::with_lock(mutexes[0], [] { ++counter; }); });
    } else {
        test::in_kernel(2, 100, [] __device__ { hip::with_lock(mutexes[0], [] { ++counter; }); });
    }
    int total = 0;
    HIPTHREADS_CHECK(hipMemcpyFromSymbol(&total, HIP_SYMBOL(counter), sizeof total));
    std::printf("counted %d\n", total);
} catch (const std::exception& error) {
    std::printf("threw: %s\n", error.what());
    return 1;
}
