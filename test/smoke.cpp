#include <hip/condition_variable>
#include <hip/coordination>
#include <hip/fibers>
#include <hip/future>
#include <hip/guards>
#include <hip/misuse>
#include <hip/shared_mutex>
#include <hip/stop_token>
#include <hip/thread>
#include <iostream>
#include <vector>
__device__ hip::mutex m;
__device__ int counter;
__device__ int fib(int n) {
    if (n < 2) return n;
    auto f = hip::async([](int k) { return fib(k); }, n - 1);
    const int b = fib(n - 2);
    return f.get() + b;
}
__global__ void k() {
    hip::with_lock(m, [] { ++counter; });
}
int main() {
    std::cout << hip::wthread::hardware_concurrency() << std::endl;
    hip::wthread([] __device__ { printf("hi\n"); }).join();
    std::vector<hip::wthread> ts;
    for (int i = 0; i < 20; ++i)
        ts.emplace_back(32, [] __device__(int n) { hip::with_lock(m, [&] { counter += n; }); }, 1);
    for (auto& t : ts) t.join();
    hipLaunchKernelGGL(k, 2, 128, 0, nullptr);
    HIPTHREADS_CHECK(hipDeviceSynchronize());
    std::cout << hip::async([] __device__() -> int { return counter; }).get() << std::endl;
    std::cout << hip::async([] __device__(int n) -> int { return fib(n); }, 10).get() << std::endl;
    {
        hip::jthread j([] __device__(hip::stop_token t) {
            while (!t.stop_requested()) hip::this_thread::yield();
        });
    }
    hip::misuse_recorder r;
    hip::wthread([] __device__ {
        m.unlock();
        int x = 0;
        hip::jthread t([&] { x = 1; });
    }).join();
    for (auto& x : r.reports()) std::cout << x << std::endl;
}
