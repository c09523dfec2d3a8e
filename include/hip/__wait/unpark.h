// These functions wake the threads that are parked under a key.
#pragma once

#include <hip/__wait/scheduler_link.h>
#include <hip/__wait/together.h>

namespace hipthreads::detail {

/// Returns the parking lot, or null if no thread can be seated under the key. Any lane may call this.
__device__ inline parking_lot* lot_for(const void* key) {
    if (is_local(key)) return nullptr;
    if (is_in_thread()) return &own_lot();
    // The acquire drops cached constants of an earlier runtime. No test sees it, since the CPU has no such
    // cache.
    if (load<order::acquire, scope::device>(scheduler().is_open) == 0) return nullptr;
    store<order::relaxed, scope::device>(scheduler().has_kernel_acted, 1);
    return &scheduler().constants.lot;
}

/// The first of the lanes that name one key gets the sum of their counts, and the others 0.
__device__ HIPTHREADS_INNER_STEP inline u32 pool_counts(const void* key, u32 count) {
    const lane_group group(key);
    if (group.is_alone()) return count;
    u64 before = 0;
    const u64 total = group.fold(0, before, [count](u64 sum) { return sum + count; });
    group.sync();
    return group.rank() == 0 ? static_cast<u32>(smaller<u64>(total, ~0U)) : 0;
}

/// Wakes `count` waiters. The caller must already see their seats. The key's object may be gone by now.
__device__ HIPTHREADS_OUTLINED inline void unpark_seen(const void* key, u32 count) {
    parking_lot* const lot = lot_for(key);
    if (lot == nullptr) return;
    if (const u32 total = pool_counts(key, count)) lot->unpark(key, total);
}

/// Fences before it wakes, so that a waiter that is just sitting down is either found or sees the change.
__device__ inline void unpark(const void* key, u32 count = parking_lot::everyone) {
    platform::full_fence();
    unpark_seen(key, count);
}

}  // namespace hipthreads::detail
