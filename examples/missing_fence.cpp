// Usage: missing_fence [device|block|none]
//
// Sums in one kernel: each block writes its part, and the last to finish adds them up. The argument chooses
// the fence after a part. With any but `device` the program is wrong, yet it nearly always prints the right
// sum. Built for the CPU with -fsanitize=thread, it is reported every time.
#include <hip/guards>

#include <cstdio>
#include <string_view>

#include "device_value.h"

namespace {

constexpr unsigned blocks = 8;

enum class fence { device, block, none };

struct sums {
    unsigned parts[blocks];
    unsigned finished;
    unsigned total;
};

__global__ void add_up(sums* all, fence after_part) {
    all->parts[blockIdx.x] = blockIdx.x + 1;
    if (after_part == fence::device) __threadfence();
    if (after_part == fence::block) __threadfence_block();
    if (atomicAdd(&all->finished, 1U) != blocks - 1) return;

    // The reader needs a fence too, or it may take the parts from its own cache.
    __threadfence();
    for (const unsigned part : all->parts) all->total += part;
}

}  // namespace

int main(int count, char** arguments) try {
    const std::string_view choice = count > 1 ? arguments[1] : "device";
    if (choice != "device" && choice != "block" && choice != "none") {
        std::fputs("usage: missing_fence [device|block|none]\n", stderr);
        return 2;
    }
    const fence after_part = choice == "device"  ? fence::device
                             : choice == "block" ? fence::block
                                                 : fence::none;

    const device_value<sums> all;
    hipLaunchKernelGGL(add_up, dim3(blocks), dim3(1), 0, nullptr, all.get(), after_part);
    const sums result = all.read();
    std::printf("the sum is %u\n", result.total);
    return result.total == blocks * (blocks + 1) / 2 ? 0 : 1;
} catch (const std::exception& failure) {
    std::fprintf(stderr, "%s\n", failure.what());
    return 1;
}
