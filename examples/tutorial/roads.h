#pragma once

#include <hip/mutex>

#include "input.h"

struct road {
    unsigned to;
    unsigned length;
};

struct town {
    hip::mutex mutex;
    unsigned road_count = 0;
    road roads[4] = {};
    unsigned distance = ~0U;  // Step 2 finds the distance from the depot.
    unsigned crates = 1;      // Step 3 moves the crates.
};

static __global__ void add_roads(town* towns, const trip* trips, unsigned trip_count) {
    const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index >= trip_count) return;
    const trip driven = trips[index];
    town& from = towns[driven.from];
    town& to = towns[driven.to];
    hip::atomically(from.mutex, to.mutex, [&] {
        for (unsigned known = 0; known < from.road_count; ++known) {
            if (from.roads[known].to == driven.to) return;
        }
        from.roads[from.road_count++] = {driven.to, driven.length};
        to.roads[to.road_count++] = {driven.from, driven.length};
    });
}

inline void build_map(town* towns, const hip::device_buffer<trip>& trips, hipStream_t stream) {
    const auto count = static_cast<unsigned>(trips.size());
    hipLaunchKernelGGL(add_roads, dim3(count / 256 + 1), dim3(256), 0, stream, towns, trips.data(), count);
    HIPTHREADS_CHECK(hipGetLastError());
}
