#include <hip/thread>

int main() {
    hip::wthread([end = std::chrono::steady_clock::now()] __device__ {
        hip::this_thread::sleep_until(end);
    }).join();
}
