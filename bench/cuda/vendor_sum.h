#pragma once

#include <cub/device/device_reduce.cuh>

#include "../measure.h"

namespace bench::baseline {

inline void sum(const hip::device_buffer<char>& workspace, const unsigned* items, unsigned count,
                unsigned* result, hipStream_t stream) {
    std::size_t size = workspace.size();
    HIPTHREADS_CHECK(cub::DeviceReduce::Sum(workspace.data(), size, items, result, count, stream));
}

}  // namespace bench::baseline
