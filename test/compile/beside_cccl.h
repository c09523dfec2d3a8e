// Uses both libraries together. `hip::` names theirs too, as it does libhipcxx's on AMD.
#pragma once

#include <hip/condition_variable>
#include <hip/coordination>
#include <hip/fibers>
#include <hip/future>
#include <hip/parallel>
#include <hip/shared_mutex>
#include <hip/thread>

__device__ inline void use_both(hip::atomic<int, hip::thread_scope_device>& count, hip::timed_mutex& mutex) {
    hip::wthread first([](auto shared) { shared.get().fetch_add(1); }, hip::std::ref(count));
    hip::wthread second;
    hip::std::swap(first, second);
    second.join();

    hip::this_thread::sleep_for(hip::std::chrono::microseconds(1));
    hip::unique_lock one(mutex, hip::std::chrono::milliseconds(1));
    hip::unique_lock<hip::timed_mutex> other;
    hip::swap(one, other);
    hipthreads::latch(1).arrive_and_wait();

    __shared__ cub::WarpReduce<int>::TempStorage storage;
    count += cub::WarpReduce<int>(storage).Sum(hipthreads::async([] { return 1; }).get());
}

struct bump_item {
    __device__ void operator()(int& item) const { ++item; }
};

inline void bump_all(thrust::device_ptr<int> first) {
    hip::parallel_for_each(first, first + 10, bump_item{});
}
