#include <hip/mutex>

struct account {
    hip::mutex mutex;
    int balance __attribute__((guarded_by(mutex)));
};

__device__ void deposit(account& to) {
    {
        const hip::lock_guard guard(to.mutex);
    }
    ++to.balance;
}
