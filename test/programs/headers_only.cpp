// Locks with no archive. It is also built without relocatable device code.
#include <hip/guards>
#include <hip/mutex>

#include <cstdio>
#include <string_view>

#include "../support/launch.h"

__device__ hip::mutex mutexes[2];
__device__ int count;

namespace {

__device__ void unlock_without_owning() HIPTHREADS_UNANALYSED { mutexes[0].unlock(); }

__device__ void lock_in_opposite_orders() {
    const hip::lock_guard held(mutexes[blockIdx.x]);
    atomicAdd(&count, 1);
    while (atomicAdd(&count, 0) < 2) {
    }
    const hip::lock_guard wanted(mutexes[1 - blockIdx.x]);
}

}  // namespace

int main(int argc, char** argv) try {
    const std::string_view scenario = argc == 2 ? argv[1] : "";
    if (scenario == "misuse") {
        test::in_kernel(8, 128, [] __device__ { unlock_without_owning(); });
    } else if (scenario == "deadlock") {
        test::in_kernel(2, 1, [] __device__ { lock_in_opposite_orders(); });
    } else {
        test::in_kernel(2, 100, [] __device__ { hip::with_lock(mutexes[0], [] { ++count; }); });
    }
    int total = 0;
    HIPTHREADS_CHECK(hipMemcpyFromSymbol(&total, HIP_SYMBOL(count), sizeof total));
    std::printf("counted %d\n", total);
} catch (const std::exception& error) {
    std::printf("threw: %s\n", error.what());
    return 1;
}
