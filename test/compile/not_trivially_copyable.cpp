#include <hip/thread>

struct owner {
    __host__ __device__ owner() {}
    __host__ __device__ owner(const owner& /*other*/) {}
    __device__ void operator()() const {}
};

void spawn() { hip::wthread(owner()).join(); }
