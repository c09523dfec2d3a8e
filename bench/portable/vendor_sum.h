#pragma once

#include <rocprim/device/device_reduce.hpp>

#include "../measure.h"

namespace bench::baseline {

inline void sum(const hip::device_buffer<char>& workspace, const unsigned* items, unsigned count,
                unsigned* result, hipStream_t stream) {
    std::size_t size = workspace.size();
    HIPTHREADS_CHECK(
        rocprim::reduce(workspace.data(), size, items, result, count, rocprim::plus<unsigned>(), stream));
}

}  // namespace bench::baseline
