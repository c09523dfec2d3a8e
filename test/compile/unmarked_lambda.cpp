// With nvcc these lambdas are host code, so there would be no kernel to launch.
#include <hip/parallel>
#include <hip/thread>

void spawn(int* out) {
    hip::wthread([=] { *out = 1; }).join();
}

void loop(int* out) {
    hip::parallel_for(0, 1, [=](int index) { out[index] = 1; });
}
