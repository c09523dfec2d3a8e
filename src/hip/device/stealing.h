// A worker steals threads that other workers have made and not yet joined, from their home slabs.
#pragma once

#include "state.h"

namespace hipthreads::detail {

/// Reads which threads are queued at some consecutive workers. The loads are in flight together.
struct home_batch {
    static constexpr u32 most = 8;

    __device__ explicit home_batch(u32 start)
        : first(start), length(smaller(u32{most}, state().shape.workers - start)) {
        const u64* const homes = state().tables.homes + start;
        u64 addresses[most];
        for (u32 index = 0; index < most; ++index)
            addresses[index] =
                platform::load<order::relaxed, scope::device>(homes + smaller(index, length - 1));
        for (u32 index = 0; index < most; ++index) {
            const bool exists = index < length && addresses[index] != 0;
            queued[index] = platform::load<order::relaxed, scope::device>(
                exists ? &reinterpret_cast<slab*>(addresses[index])->queued : &state().no_queued_threads);
        }
    }

    /// Returns a bit for each worker that has queued threads.
    __device__ u32 occupied() const {
        u32 bits = 0;
        for (u32 index = 0; index < most; ++index) bits |= u32{queued[index] != 0} << index;
        return bits;
    }

    __device__ u32 next() const { return first + length < state().shape.workers ? first + length : 0; }

    u32 first;
    u32 length;
    u64 queued[most];
};

/// The worker must have a home slab.
__device__ inline slab& home_of(u32 worker) {
    return *reinterpret_cast<slab*>(load<order::acquire, scope::device>(state().tables.homes[worker]));
}

__device__ inline void count_start() {
    fetch_add<order::relaxed, scope::device>(scheduler().activity, bit(32) + 1);
}
__device__ inline void count_end() {
    const u64 before = fetch_sub<order::relaxed, scope::device>(scheduler().activity, 1);
    HIPTHREADS_INVARIANT(static_cast<u32>(before) != 0);
}

/// Returns a work_item::start that the caller has won, or nothing if another was first.
__device__ inline work_item try_to_start(void* thread) {
    slab& own = slab::of(thread);
    const u64 queued = bit(slab::index_of(thread));
    if ((fetch_and<order::acquire, scope::device>(own.queued, ~queued) & queued) == 0) return work_item();
    count_start();
    return {work_item::start, thread};
}

/// Tries to take a worker's oldest thread among `blocks`, which in fork-join has the most work.
__device__ inline work_item steal_from(u32 worker, u64 blocks = ~u64{0}) {
    slab& home = home_of(worker);
    const u64 queued = load<order::relaxed, scope::device>(home.queued) & blocks;
    return queued != 0 ? try_to_start(home.block(lowest_bit(queued))) : work_item();
}

/// A victim soon has to wait for the thief. That costs least where the oldest thread has few blocks under it
/// and many queued above: there the work is large, and not yet split.
__device__ inline u32 appeal_of(u64 queued) {
    return queued == 0 ? 0 : count_bits(queued) + 4 * (blocks_per_slab - lowest_bit(queued));
}

/// Looks at a few workers, and if they have work, at more to choose among. Together the idle workers cover
/// all the home slabs.
__device__ HIPTHREADS_OUTLINED inline work_item steal() {
    constexpr u32 candidates = 32;
    u32& next = own_worker().next_victim;
    u32 best = 0;
    HIPTHREADS_ROLLED
    for (u32 seen = 0; seen < smaller(candidates, state().shape.workers); seen += home_batch::most) {
        const home_batch batch(next);
        for (u32 index = 0; index < home_batch::most; ++index)
            best = larger(best, appeal_of(batch.queued[index]) << 16 | (batch.first + index));
        next = batch.next();
        if (best >> 16 == 0) return work_item();
    }
    return steal_from(best & 0xffff);
}

/// Goes round all the blocks of all the home slabs, so that no thread is passed over for ever.
__device__ HIPTHREADS_OUTLINED inline work_item steal_in_rotation() {
    u32& next = own_worker().next_in_rotation;
    const home_batch batch(next / blocks_per_slab);
    const u32 occupied = batch.occupied();
    if (occupied == 0) {
        next = batch.next() * blocks_per_slab;
        return work_item();
    }
    const u32 worker = batch.first + lowest_bit(occupied);
    const work_item found = steal_from(worker, ~low_bits(worker == batch.first ? next % blocks_per_slab : 0));
    next = worker * blocks_per_slab + (found ? slab::index_of(&found.subject<char>()) + 1 : blocks_per_slab);
    next %= state().shape.workers * blocks_per_slab;
    return found;
}

__device__ inline u64 count_queued_at_homes() {
    u64 count = 0;
    HIPTHREADS_ROLLED
    for (u32 first = 0; first < state().shape.workers; first += home_batch::most) {
        for (const u64 queued : home_batch(first).queued) count += count_bits(queued);
    }
    return count;
}

}  // namespace hipthreads::detail
