#include <hip/parallel>

int ask_device() {
    return hip::parallel_reduce(
        1, 4, 0, [] __device__(int index) { return index; }, [] __device__(int a, int b) { return a + b; });
}
