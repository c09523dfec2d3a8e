// Ways to run a test's code in an ordinary kernel.
#pragma once

#include <hip/guards>

namespace test {

template <class Fn> __global__ void call_kernel(Fn fn) { fn(); }

template <class Fn> void launch(unsigned blocks, unsigned lanes, Fn fn, hipStream_t stream = nullptr) {
    hipLaunchKernelGGL(call_kernel<Fn>, dim3(blocks), dim3(lanes), 0, stream, fn);
    HIPTHREADS_CHECK(hipGetLastError());
}

/// Runs `fn` in each lane of an ordinary kernel. Up to 8 blocks are resident together on every back end.
template <class Fn> void in_kernel(unsigned blocks, unsigned lanes, Fn fn) {
    test::launch(blocks, lanes, fn);
    HIPTHREADS_CHECK(hipDeviceSynchronize());
}

template <class Fn> void in_one_lane(Fn fn) { test::in_kernel(1, 1, fn); }

inline unsigned wave_size() {
    int size = 0;
    HIPTHREADS_CHECK(hipDeviceGetAttribute(&size, hipDeviceAttributeWarpSize, 0));
    return static_cast<unsigned>(size);
}

}  // namespace test
