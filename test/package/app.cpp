#include <hip/future>
#include <hip/misuse>
#include <hip/mutex>
#include <hip/thread>

__device__ hip::mutex answer_mutex;

/// Before Clang 20 this became a trap, with a warning from the linker.
__device__ __attribute__((noinline)) int through_shared_memory(int value) {
    __shared__ volatile int cell;
    cell = value;
    return cell;
}

int main() try {
    const hip::misuse_recorder recorder;
    const int answer = hip::async([] __device__() -> int {
                           const hip::lock_guard first(answer_mutex);
                           const hip::lock_guard again(answer_mutex);
                           return through_shared_memory(42);
                       }).get();
    std::printf("%u workers\n", hip::wthread::hardware_concurrency());
    return answer == 42 && recorder.count(hip::misuse::recursive_lock) == 1 ? 0 : 1;
} catch (const std::exception& error) {
    std::puts(error.what());
    return 1;
}
