#include <hip/thread>

struct wall_clock {
    using duration = std::chrono::system_clock::duration;
    using time_point = std::chrono::time_point<wall_clock>;

    static time_point now() { return time_point(std::chrono::system_clock::now().time_since_epoch()); }
};

int main() {
    hip::wthread([end = wall_clock::now()] __device__ { hip::this_thread::sleep_until(end); }).join();
}
