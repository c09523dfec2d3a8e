// It needs only the headers.
#include <hip/guards>
#include <hip/mutex>
#include <hip/parallel>

__device__ hip::mutex count_mutex;

int main() try {
    const hip::pinned_buffer<int> count(1);
    *count.data() = 0;
    hip::parallel_for(0, 100, [total = count.data()] __device__(int) {
        hip::with_lock(count_mutex, [total] { ++*total; });
    });
    return *count.data() == 100 ? 0 : 1;
} catch (const std::exception& error) {
    std::puts(error.what());
    return 1;
}
