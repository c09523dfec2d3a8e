// The baseline for all that the host starts.
#pragma once

#include "measure.h"

namespace bench {

static __global__ void empty_kernel() {}

/// Seconds for each of `count` launches and one wait.
inline double time_launches(int count, int runs) {
    const hip::unique_stream stream(hipStreamNonBlocking);
    const auto launch_all = [&] {
        for (int index = 0; index < count; ++index)
            hipLaunchKernelGGL(empty_kernel, dim3(1), dim3(32), 0, stream.get());
        HIPTHREADS_CHECK(hipStreamSynchronize(stream.get()));
    };
    return median_seconds(runs, launch_all) / count;
}

inline double time_one_launch() { return time_launches(1, 2001); }

}  // namespace bench
