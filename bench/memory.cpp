// What the runtime holds. This case comes first, to see the memory before the first thread.
#include <unistd.h>

#include <hip/thread>

#include <fstream>

#include "measure.h"

namespace bench {

struct mebibytes {
    double device;
    double host;
};

mebibytes memory_in_use() {
    wait_for_device();
    std::size_t free = 0;
    std::size_t total = 0;
    HIPTHREADS_CHECK(hipMemGetInfo(&free, &total));
    double mapped_pages = 0;
    double resident_pages = 0;
    std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
    return {static_cast<double>(total - free) / (1 << 20), resident_pages * getpagesize() / (1 << 20)};
}

/// Half are the host's, and each of those makes another.
void spawn_in_batches(unsigned count) {
    const auto counter = zeroed<unsigned>();
    const auto parent = [runs = counter.data()]
        __device__ { hip::wthread([runs] { atomicAdd(runs, 2U); }).join(); };
    std::vector<hip::wthread> batch(5000);
    for (unsigned made = 0; made < count; made += 2 * 5000) {
        for (hip::wthread& thread : batch) thread = hip::wthread(parent);
        for (hip::wthread& thread : batch) thread.join();
    }
    require(read(counter.data()) == count, "each thread runs once");
}

void memory(benchmark::State& state) {
    for ([[maybe_unused]] const auto iteration : state) {
        const mebibytes at_start = memory_in_use();
        spawn_in_batches(10'000);
        const mebibytes warm = memory_in_use();
        state.SetIterationTime(seconds_for([] { spawn_in_batches(10'000'000); }) / 1e7);
        const mebibytes at_end = memory_in_use();
        state.counters["fixed_device_MiB"] = warm.device - at_start.device;
        state.counters["fixed_host_MiB"] = warm.host - at_start.host;
        state.counters["growth_device_MiB"] = at_end.device - warm.device;
        state.counters["growth_host_MiB"] = at_end.host - warm.host;
        state.counters["workers"] = hip::wthread::hardware_concurrency();
    }
}

BENCH_CASE(memory);

}  // namespace bench
