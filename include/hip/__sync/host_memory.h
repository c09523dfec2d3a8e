// This check finds a lock that is in memory where the GPU's atomics do nothing.
#pragma once

#include <hip/__base/anywhere.h>
#include <hip/__report/reporter.h>

namespace hipthreads::detail {

/// Reports misuse if a read-modify-write left its word as it was, which can happen in host memory.
__device__ inline bool expect_effect(bool has_had_effect, source_location where) {
    return expect(
        has_had_effect, misuse::host_memory,
        "this GPU's atomics do nothing to the memory that this lock is in, which is pinned or managed; "
        "keep it in memory from hipMalloc, or in a __device__ variable",
        where);
}

__device__ inline bool has_any(const u64& word, u64 bits) {
    return (anywhere::load<order::relaxed, scope::device>(word) & bits) != 0;
}

}  // namespace hipthreads::detail
