// No function here calls itself, though threads make and join threads. So the linker can work out their
// stack.
#include <hip/channel>
#include <hip/condition_variable>
#include <hip/coordination>
#include <hip/future>
#include <hip/mutex>
#include <hip/parallel>

#include "../support/device_check.h"
#include "../support/threads.h"

using namespace std::chrono_literals;

struct fib {
    __device__ int operator()(int n) const {
        if (n < 2) return n;
        hip::future<int> first = hip::async(fib(), n - 1);
        hip::future<int> second = hip::async(fib(), n - 2);
        return first.get() + second.get();
    }
};

/// Each link has a large frame, and the last parks on top of all that run in place.
struct chain {
    __device__ int operator()(int left) const {
        volatile int words[384];
        for (volatile int& word : words) word = left;
        if (left == 1) hip::this_thread::sleep_for(1ms);
        const int below = left == 1 ? 0 : hip::async(chain(), left - 1).get();
        return below + (words[left % 384] == left ? 1 : 0);
    }
};

struct use_much_of_the_library {
    __device__ int operator()(hip::channel_port<int> numbers, hip::mutex* mutex, int* callbacks) const {
        hip::promise<int> total;
        hip::future<int> result = total.get_future();
        const hip::jthread adder(
            [numbers, mutex, callbacks, sum = std::move(total)](const hip::stop_token& stop) mutable {
                const hip::stop_callback counts(stop, [callbacks] {
                    atomicAdd(callbacks, 1);
                    hip::atomic_notify_one(callbacks);
                });
                int so_far = 0;
                for (int number = 0; numbers.receive(number);) so_far += number;
                sum.set_value(so_far);
                hip::condition_variable_any never;
                hip::unique_lock lock(*mutex);
                never.wait(lock, stop, [] { return false; });
                // The request shows before its callbacks run, and leaving would remove this one uncalled.
                hip::atomic_wait(callbacks, 0);
            });
        hip::parallel_for(0, 256, [numbers](int number) { numbers.send(number); });
        numbers.close();
        return result.get();
    }
};

/// A launch that had to raise the stack limit would wait for the scheduler.
__global__ void large_frame(int* out) {
    volatile int words[1100];
    for (volatile int& word : words) word = 1;
    *out = words[*out];
}

long free_mebibytes() {
    std::size_t free = 0;
    std::size_t total = 0;
    HIPTHREADS_CHECK(hipMemGetInfo(&free, &total));
    return static_cast<long>(free >> 20);
}

int main() try {
    const test::on_device<hip::mutex> mutex;
    test::on_device<int> count;
    const long before = free_mebibytes();
    std::printf("fib %d\n", hip::async(fib(), 20).get());
    std::printf("MiB taken: %ld\n", before - free_mebibytes());
    std::printf("chain %d\n", hip::async(chain(), 5000).get());
    hip::channel<int> numbers(256, hip::flow::on_device);
    std::printf("sum %d\n",
                hip::async(use_much_of_the_library(), numbers.port(), mutex.get(), count.get()).get());
    std::printf("callbacks %d\n", *count);

    const test::host_signals signals;
    const hip::jthread polls([go = signals.to_device()] __device__ { go->await(); });
    hipLaunchKernelGGL(large_frame, dim3(1), dim3(1), 0, nullptr, count.get());
    HIPTHREADS_CHECK(hipStreamSynchronize(nullptr));
    signals.to_device()->set();
} catch (const std::exception& failure) {
    std::puts(failure.what());
    return 1;
}
