// Each of the three calls must get the error that says the cure.
#include <hip/parallel>
#include <hip/thread>

#include <vector>

struct takes_vector {
    __device__ void operator()(const std::vector<int>& /*values*/) const {}
};

void use_containers(const std::vector<int>& values, int* out) {
    hip::wthread([=] __device__ { *out = values[0]; }).join();
    hip::wthread(takes_vector(), values).join();
    hip::parallel_for(0, 1, [=] __device__(int index) { out[index] = values[0]; });
}
