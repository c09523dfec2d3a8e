// For ThreadSanitizer.
#include <hip/mutex>

#include "scenario.h"

__device__ hip::mutex balance_mutex;
__device__ int balance;
__device__ int started;

namespace {

/// Relaxed, so that it makes the two threads overlap without ordering them.
__device__ void meet() {
    atomicAdd(&started, 1);
    while (atomicAdd(&started, 0) < 2) hip::this_thread::sleep_for(10us);
}

}  // namespace

SCENARIO(planted_race) {
    in_threads(2, [] __device__(unsigned) {
        meet();
        ++balance;
        hip::this_thread::sleep_for(20ms);
    });
}

SCENARIO(race_cured_by_a_mutex) {
    in_threads(2, [] __device__(unsigned) {
        meet();
        hip::with_lock(balance_mutex, [] { ++balance; });
        hip::this_thread::sleep_for(20ms);
    });
}
