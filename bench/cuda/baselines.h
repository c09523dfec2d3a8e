// What a CUDA programmer would use instead of this library.
#pragma once

#include <cuda/barrier>
#include <cuda/semaphore>

#include "../measure.h"

namespace bench::baseline {

class lock {
public:
    template <class Section> __device__ void run(Section section) {
        semaphore_.acquire();
        section();
        semaphore_.release();
    }

private:
    cuda::binary_semaphore<cuda::thread_scope_device> semaphore_{1};
};

using semaphore = cuda::counting_semaphore<cuda::thread_scope_device>;
using barrier = cuda::barrier<cuda::thread_scope_device>;

static __global__ void child() {}

static __global__ void launch_children(int count) {
    for (int index = 0; index < count; ++index) child<<<1, 32, 0, cudaStreamFireAndForget>>>();
}

/// By dynamic parallelism.
static inline double seconds_per_spawn_on_device() {
    constexpr int children = 16;
    const unsigned parents = many_waves() / 2;
    HIPTHREADS_CHECK(cudaDeviceSetLimit(cudaLimitDevRuntimePendingLaunchCount, 32768));
    const auto launch_all = [&] {
        launch_children<<<parents, 1>>>(children);
        wait_for_device();
    };
    return median_seconds(5, launch_all) / (parents * children);
}

}  // namespace bench::baseline
