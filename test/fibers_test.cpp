#include <hip/fibers>

#include "support/backend.h"
#include "support/device_test.h"
#include "support/threads.h"

/// A run of fibers. Joining runs is associative but does not commute, and is checked for gaps.
struct run_of_fibers {
    int first;
    int end;
    double total;
};

struct join_runs {
    __device__ run_of_fibers operator()(run_of_fibers left, run_of_fibers right) const {
        DEVICE_CHECK(left.end == right.first);
        return {left.first, right.end, left.total + right.total};
    }
};

struct slots {
    unsigned of[64];
};

namespace {

__device__ bool covers(run_of_fibers run, int first, int end) {
    return run.first == first && run.end == end && run.total == end - first;
}

}  // namespace

TEST_CASE("fiber collectives are right at every width", "[fibers]") {
    const watch device;
    const on_device<slots> memory;
    const auto check = [slot = memory.get()] __device__ {
        const int width = static_cast<int>(hip::this_thread::get_width());
        const int fiber = static_cast<int>(hip::this_thread::get_fiber_id());
        const run_of_fibers own{fiber, fiber + 1, 1};
        DEVICE_CHECK(covers(hip::fibers::broadcast(own, width - 1), width - 1, width));
        DEVICE_CHECK(hip::fibers::ballot(fiber % 2 == 0) ==
                     (0x5555'5555'5555'5555ULL & ~0ULL >> (64 - width)));
        DEVICE_CHECK(covers(hip::fibers::reduce(own, join_runs()), 0, width));
        DEVICE_CHECK(covers(hip::fibers::inclusive_scan(own, join_runs()), 0, fiber + 1));
        DEVICE_CHECK(covers(hip::fibers::exclusive_scan(own, {-1, 0, 1}, join_runs()), -1, fiber));
        DEVICE_CHECK(hip::fibers::reduce(char{1}, [](char a, char b) { return static_cast<char>(a + b); }) ==
                     width);

        slot->of[fiber] = width;
        hip::fibers::sync();
        DEVICE_CHECK(slot->of[width - 1 - fiber] == static_cast<unsigned>(width));
    };
    for (unsigned width = 1; width <= wave_size(); ++width) hip::wthread(width, check).join();
    in_one_lane(check);
}

TEST_CASE("a broadcast from past the width is reported", "[fibers]") {
    watch device;
    hip::wthread(3, [] __device__ {
        const unsigned fiber = threadIdx.x;
        DEVICE_CHECK(hip::fibers::broadcast(fiber, fiber == 1 ? 3 : fiber) == fiber);
    }).join();
    device.expect(misuse::invalid_width);
}

TEST_CASE("__syncthreads and blockDim are right in a thread, or are reported where a GPU may not be",
          "[fibers]") {
    watch device;
    for (const unsigned width : {1U, 7U, 32U, wave_size()}) {
        on_device<unsigned> items;
        hip::wthread(width, [count = items.get(), width] __device__ {
            __shared__ unsigned numbers[64];
            numbers[threadIdx.x] = threadIdx.x;
            if (threadIdx.x == 0) hip::this_thread::sleep_for(1ms);
            hip::fibers::sync();
            numbers[threadIdx.x] += 100;
            __syncthreads();
            DEVICE_CHECK(numbers[width - 1 - threadIdx.x] == 100 + width - 1 - threadIdx.x);
            const dim3 block = blockDim;
            const unsigned step = block.x * block.y * block.z;
            for (unsigned item = threadIdx.x; item < 700; item += step) atomicAdd(count, 1U);
        }).join();
        // NVIDIA gives no way to change blockDim.
        if (backend != "nvidia" || width == 32) CHECK(*items == 700);
        if (backend == "cpu" && width < 32) device.expect(misuse::not_a_block, 2 * std::size_t{width});
    }
}

TEST_CASE("the CPU back end reports blockIdx and gridDim in a thread of any width", "[fibers]") {
    watch device;
    on_device<unsigned> sum;
    for (const unsigned width : {1U, 32U}) {
        hip::wthread(width, [s = sum.get()] __device__ { atomicAdd(s, blockIdx.x + gridDim.x); }).join();
        if (backend == "cpu")
            CHECK_THAT(device.expect(misuse::not_a_block, 2 * std::size_t{width}).what,
                       contains("in a thread is that of"));
    }
    CHECK(*sum >= 1 + 32);
}
