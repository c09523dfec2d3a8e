// A small kernel for each primitive. footprint_test.cpp reads what they need.
#include <hip/condition_variable>
#include <hip/coordination>
#include <hip/mutex>
#include <hip/shared_mutex>
#include <hip/thread>

using std::chrono::microseconds;

extern "C" {

__global__ void light_mutex(hip::mutex* mutex, int* data) {
    const hip::lock_guard lock(*mutex);
    ++*data;
}

__global__ void light_timed_mutex(hip::recursive_timed_mutex* mutex, int* data) {
    const hip::unique_lock lock(*mutex, microseconds(5));
    if (lock) ++*data;
}

__global__ void light_scoped_lock(hip::mutex* mutexes, int* data) {
    const hip::scoped_lock lock(mutexes[0], mutexes[1]);
    ++*data;
}

__global__ void light_with_lock(hip::mutex* mutexes, int* data) {
    hip::with_lock(mutexes[threadIdx.x], [&] { ++data[threadIdx.x]; });
}

__global__ void light_atomically(hip::mutex* mutexes, const unsigned* targets, int* data) {
    const unsigned target = targets[threadIdx.x];
    hip::atomically(mutexes[threadIdx.x], mutexes[target], [&] { data[target] += data[threadIdx.x]; });
}

__global__ void light_atomically_shared(hip::shared_mutex* mutexes, int* data) {
    hip::atomically(hip::shared(mutexes[threadIdx.x]), [&] { data[threadIdx.x + 64] = data[threadIdx.x]; });
}

__global__ void light_writer(hip::shared_mutex* mutex, int* data) {
    const hip::lock_guard lock(*mutex);
    ++*data;
}

__global__ void light_reader(hip::shared_mutex* mutex, int* data) {
    const hip::shared_lock lock(*mutex);
    data[1] = data[0];
}

__global__ void light_timed_reader(hip::shared_timed_mutex* mutex, int* data) {
    const hip::shared_lock lock(*mutex, microseconds(5));
    if (lock) data[1] = data[0];
}

__global__ void light_call_once(hip::once_flag* flag, int* data) {
    hip::call_once(*flag, [&] { ++*data; });
}

__global__ void light_condition_variable(hip::condition_variable* changed, hip::mutex* mutex, int* data) {
    hip::unique_lock lock(*mutex);
    changed->wait(lock, [&] { return *data != 0; });
    changed->wait_for(lock, microseconds(5));
    changed->notify_all();
}

__global__ void light_latch(hip::latch* latch) { latch->arrive_and_wait(); }
__global__ void light_barrier(hip::barrier<>* barrier) { barrier->arrive_and_wait(); }

__global__ void light_semaphore(hip::counting_semaphore<8>* semaphore) {
    semaphore->acquire();
    if (semaphore->try_acquire() && semaphore->try_acquire_for(microseconds(5))) semaphore->release(3);
}

__global__ void light_atomic_wait(unsigned* word) {
    hip::atomic_wait(word, 0U);
    hip::atomic_notify_all(word + 1);
}

__global__ void light_sleep() { hip::this_thread::sleep_for(microseconds(5)); }
}

// A thread reaches the same functions of the library as the kernels do.
int main() {  // NOLINT(bugprone-exception-escape): it is never run
#ifdef HAS_THREADS
    hip::wthread([mutex = static_cast<hip::shared_mutex*>(nullptr)] __device__ {
        hip::timed_mutex own;
        hip::condition_variable changed;
        hip::latch latch(1);
        hip::this_thread::sleep_for(microseconds(5));
        hip::with_lock(own, [&] { changed.wait_for(own, microseconds(5)); });
        if (mutex != nullptr) hip::atomically(hip::shared(*mutex), [] {});
        latch.arrive_and_wait();
    }).join();
#endif
}
