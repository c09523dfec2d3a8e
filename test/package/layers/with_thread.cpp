#include <hip/future>

int ask_device() {
    return hip::async([] __device__() -> int { return 6; }).get();
}
