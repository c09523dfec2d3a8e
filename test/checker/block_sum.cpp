// Usage: block_sum DISTANCE
//
// Two blocks each add up a number from every lane, and the last to finish adds the two sums. The step that
// adds lanes of that distance lacks its __syncthreads, and so with 0 the program is right.
#include <hip/guards>

#include <array>
#include <string>

#include "../support/launch.h"

namespace {

constexpr unsigned lanes = 128;

struct sums {
    std::array<unsigned, 2> of_block;
    unsigned finished;
    unsigned total;
};

void add_up(sums& all, unsigned unsynced_distance) {
    __shared__ std::array<unsigned, lanes> parts;
    __shared__ unsigned arrivals;
    __shared__ bool is_last;
    if (threadIdx.x == 0) arrivals = 0;
    parts.at(threadIdx.x) = threadIdx.x;
    for (unsigned distance = lanes / 2; distance != 0; distance /= 2) {
        if (distance != unsynced_distance) __syncthreads();
        if (threadIdx.x < distance) parts.at(threadIdx.x) += parts.at(threadIdx.x + distance);
    }
    // The lanes may share a word through atomics of any scope.
    __hip_atomic_fetch_add(&arrivals, 1, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_WORKGROUP);
    atomicAdd(&arrivals, 1U);
    __syncthreads();
    // Kernels often have one lane make a fence, and another the atomic access that it belongs to.
    if (threadIdx.x == 1) {
        all.of_block.at(blockIdx.x) = parts[0] + arrivals;
        __threadfence();
    }
    __syncthreads();
    if (threadIdx.x == 0) is_last = atomicAdd(&all.finished, 1U) == 1;
    __syncthreads();
    if (threadIdx.x != 2 || !is_last) return;
    __threadfence();
    all.total = all.of_block[0] + all.of_block[1];
}

}  // namespace

int main(int count, char** arguments) {  // NOLINT(bugprone-exception-escape): it fails the test
    if (count != 2) return 2;
    const auto distance = static_cast<unsigned>(std::stoul(arguments[1]));
    const hip::pinned_buffer<sums> memory(1);
    sums* const all = &(*memory.data() = {});
    test::in_kernel(2, lanes, [=] { add_up(*all, distance); });
    std::printf("the sum is %u\n", all->total);
}
