// Ways to run a test's code in threads.
#pragma once

#include <hip/thread>

#include <vector>

namespace test {

template <class Fn> void in_thread(Fn fn) { hip::wthread(fn).join(); }

/// Runs `fn(index)` in each of `count` threads.
template <class Fn> void in_threads(unsigned count, Fn fn, unsigned width = 1) {
    std::vector<hip::wthread> threads;
    threads.reserve(count);
    for (unsigned index = 0; index < count; ++index) threads.emplace_back(width, fn, index);
    for (hip::wthread& thread : threads) thread.join();
}

inline unsigned more_than_workers() { return 2 * hip::wthread::hardware_concurrency() + 3; }

/// Returns when hipFree does, which waits for the scheduler to leave.
inline void free_something() {
    void* memory = nullptr;
    HIPTHREADS_CHECK(hipMalloc(&memory, 1));
    HIPTHREADS_CHECK(hipFree(memory));
}

/// False on the CPU back end and on an emulator.
inline bool is_large_gpu() {
    int units = 0;
    HIPTHREADS_CHECK(hipDeviceGetAttribute(&units, hipDeviceAttributeMultiprocessorCount, 0));
    return units > 16;
}

/// Counts its live copies, to show that each is destroyed exactly once.
class counted {
public:
    __device__ explicit counted(int* live) : live_(live) { atomicAdd(live_, 1); }
    __device__ counted(const counted& other) : counted(other.live_) {}
    counted& operator=(const counted&) = delete;
    __device__ ~counted() { atomicSub(live_, 1); }

private:
    int* live_;
};

struct move_only {
    __device__ explicit move_only(int given) : value(given) {}
    __device__ move_only(move_only&& other) noexcept : value(other.value) { other.value = -1; }
    move_only& operator=(move_only&&) = delete;

    int value;
};

}  // namespace test
