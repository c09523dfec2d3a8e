// A Catch2 test of one's own device code, which catches a planted misuse.
#include <hip/misuse_catch2>
#include <hip/mutex>
#include <hip/thread>

struct account {
    hip::mutex mutex;
    int balance = 0;
};

__device__ account accounts[2];

/// The fault: a transfer from an account to itself locks one mutex twice.
__device__ void transfer(account& from, account& to, int amount) {
    const hip::lock_guard from_lock(from.mutex);
    const hip::lock_guard to_lock(to.mutex);
    from.balance -= amount;
    to.balance += amount;
}

TEST_CASE("a transfer between two accounts uses its locks rightly") {
    const hip::misuse_recorder recorder;
    hip::wthread([] __device__ { transfer(accounts[0], accounts[1], 10); }).join();
    REQUIRE_THAT(recorder, hip::reported_nothing());
}

TEST_CASE("a transfer to the same account is caught") {
    const hip::misuse_recorder recorder;
    hip::wthread([] __device__ { transfer(accounts[0], accounts[0], 10); }).join();
    REQUIRE_THAT(recorder, hip::reported(hip::misuse::recursive_lock));
}
