// A loop with no place, and no other algorithm. Its kernels must not depend on another call to be compiled.
#include <hip/parallel>

#include <cstdio>

struct large_table {
    int entries[1000];
};

int main() try {
    large_table table{};
    table.entries[999] = 42;
    std::printf("%d\n", hip::parallel_reduce(
                            0, 1000, 0, [table] __device__(int index) { return table.entries[index]; },
                            [] __device__(int a, int b) { return a + b; }));
} catch (const std::exception& error) {
    std::printf("threw: %s\n", error.what());
    return 1;
}
