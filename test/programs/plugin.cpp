// Built once for each FACTOR. All but the last name are the same in both libraries.
#include "plugin.h"

#include <hip/future>
#include <hip/mutex>

#include "../support/device_check.h"
#include "../support/threads.h"

struct scale {
    __device__ int operator()(int value) const { return FACTOR * value; }
};

int multiply(int value) { return hip::async(scale(), value).get(); }

void hold(void* mutex, void (*meanwhile)(void*)) {
    const test::host_signals signals;
    const hip::jthread holder([mutex, has_locked = signals.to_host(), release = signals.to_device()]
                              __device__ {
                                  const hip::lock_guard guard(*static_cast<hip::recursive_mutex*>(mutex));
                                  has_locked->set();
                                  release->await();
                              });
    signals.to_host()->await();
    meanwhile(mutex);
    signals.to_device()->set();
}

bool try_lock(void* mutex) {
    const auto attempt = [mutex] __device__() -> bool {
        return hip::unique_lock(*static_cast<hip::recursive_mutex*>(mutex), hip::try_to_lock).owns_lock();
    };
    return hip::async(attempt).get();
}

void count(void* mutex, int* total, unsigned threads) {
    test::in_threads(threads, [mutex, total] __device__(unsigned) {
        const hip::lock_guard guard(*static_cast<hip::recursive_mutex*>(mutex));
        const int before = *total;
        hip::this_thread::sleep_for(std::chrono::microseconds(300));
        *total = before + 1;
    });
}

void leave_a_thread_running() {
    hip::wthread([] __device__ {
        for (;;) hip::this_thread::sleep_for(std::chrono::milliseconds(1));
    }).detach();
}

plugin PLUGIN{multiply, hold, try_lock, count, leave_a_thread_running, hip::shutdown, test::free_something};
