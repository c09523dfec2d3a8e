// What a HIP programmer would write instead of using this library.
#pragma once

#include "../measure.h"

namespace bench::baseline {

class lock {
public:
    /// For any set of lanes: the section is inside the loop, so the winner does not wait for its siblings.
    template <class Section> __device__ void run(Section section) {
        for (bool is_done = false; !is_done; hip::detail::platform::reconverge()) {
            is_done = atomicCAS(&is_held_, 0U, 1U) == 0;
            if (!is_done) continue;
            __threadfence();
            section();
            __threadfence();
            atomicExch(&is_held_, 0U);
        }
    }

private:
    unsigned is_held_ = 0;
};

class semaphore {
public:
    __device__ explicit semaphore(unsigned permits) : permits_(permits) {}

    __device__ bool try_acquire() {
        for (unsigned seen = atomicAdd(&permits_, 0U); seen != 0;) {
            const unsigned expected = seen;
            seen = atomicCAS(&permits_, expected, expected - 1);
            if (seen != expected) continue;
            __threadfence();
            hip::detail::platform::reconverge();
            return true;
        }
        return false;
    }

private:
    unsigned permits_;
};

class barrier {
public:
    __device__ explicit barrier(unsigned members) : members_(members) {}

    __device__ void arrive_and_wait() {
        __threadfence();
        const unsigned end = (atomicAdd(&arrivals_, 1U) / members_ + 1) * members_;
        while (atomicAdd(&arrivals_, 0U) < end) {
        }
        __threadfence();
    }

private:
    unsigned members_;
    unsigned arrivals_ = 0;
};

template <int = 0> __global__ void child() {}

/// HIP has no launch from the device, so the host has to make them.
inline double seconds_per_spawn_on_device() {
    constexpr int children = 2000;
    const auto launch_all = [] {
        for (int index = 0; index < children; ++index)
            hipLaunchKernelGGL(child<>, dim3(1), dim3(1), 0, nullptr);
        wait_for_device();
    };
    return median_seconds(5, launch_all) / children;
}

}  // namespace bench::baseline
