// For ThreadSanitizer.
#include <hip/mutex>

#include "scenario.h"

__device__ hip::mutex balance_mutex;
__device__ int balance;
__device__ unsigned steps_taken;

namespace {

/// Runs `action` in two threads, one after the other, with nothing that orders their memory. The waits are
/// bare relaxed loops: a sleep may park, and the scheduler's own locks would then order the threads. The
/// turns are needed because ThreadSanitizer can miss two accesses that are made at the same instant.
template <class Action> void in_two_threads_by_turns(Action action) {
    in_threads(2, [=] __device__(unsigned index) {
        const auto await = [](unsigned steps) {
            while (atomicAdd(&steps_taken, 0) < steps) {
            }
        };
        atomicAdd(&steps_taken, 1);
        await(2 + index);
        action();
        atomicAdd(&steps_taken, 1);
        await(4);
    });
}

}  // namespace

SCENARIO(planted_race) {
    in_two_threads_by_turns([] __device__ { ++balance; });
}

SCENARIO(race_cured_by_a_mutex) {
    in_two_threads_by_turns([] __device__ { hip::with_lock(balance_mutex, [] { ++balance; }); });
}
