// This header has the part of thread storage that a spawn and a join use. The rest is in storage.h.
#pragma once

#include <hip/__wait/worker.h>

namespace hipthreads::detail {

inline constexpr u32 block_size = 256;
inline constexpr u32 blocks_per_slab = 64;
inline constexpr u32 slab_size = blocks_per_slab * block_size;

/// This struct is the first block of a slab, which is aligned to its size. Each mask has a bit per block.
///
/// Whoever clears a thread's `queued` bit runs it: a worker, or the thread that joins it. So a thread can be
/// taken in one step, wherever it stands.
struct slab {
    u64 queued;
    alignas(128) u64 used;
    u64 listed;  ///< A bit is set if the run queue has a work item for that block.
    u32 number;

    __device__ static slab& of(const void* block) {
        return *platform::in_global_memory(
            reinterpret_cast<slab*>(reinterpret_cast<u64>(block) & ~u64{slab_size - 1}));
    }
    __device__ static u32 index_of(const void* block) {
        return static_cast<u32>(reinterpret_cast<u64>(block)) % slab_size / block_size;
    }
    __device__ void* block(u32 index) { return reinterpret_cast<char*>(this) + index * block_size; }

    __device__ void enqueue(const void* thread) {
        const u64 before = platform::fetch_or<order::release, scope::device>(&queued, bit(index_of(thread)));
        HIPTHREADS_INVARIANT((before & bit(index_of(thread))) == 0);
    }

    /// Returns true if the thread had not started, so the caller now runs it. The access is relaxed.
    __device__ bool try_to_take(const void* thread) {
        const u64 own = bit(index_of(thread));
        return (platform::fetch_and<order::relaxed, scope::device>(&queued, ~own) & own) != 0;
    }

    /// Returns those of `blocks` for which the caller must add a work item. The others have one already, and
    /// the release sees to it that its taker finds the thread queued.
    __device__ u64 mark_listed(u64 blocks) {
        return blocks & ~platform::fetch_or<order::release, scope::device>(&listed, blocks);
    }

    /// The taker of a work item calls this before it tries to take the thread.
    __device__ void mark_unlisted(const void* thread) {
        const u64 own = bit(index_of(thread));
        const u64 before = platform::fetch_and<order::acquire, scope::device>(&listed, ~own);
        HIPTHREADS_INVARIANT((before & own) != 0);
    }
};

static_assert(sizeof(slab) <= block_size);

/// A claim holds blocks of one slab that are marked as used but are free, so its worker needs no atomic.
struct slab_claim {
    slab* home;
    u64 spare;
};

// These fast paths take and give back one block. No other lane of the worker may be running.

/// The claim must have a spare block.
__device__ inline void* take_spare(slab_claim& claim) {
    const u64 spare = claim.spare;
    HIPTHREADS_INVARIANT(spare != 0);
    claim.spare = spare & (spare - 1);
    return claim.home->block(lowest_bit(spare));
}

__device__ inline bool is_at_home(const slab_claim& claim, const void* block) {
    return reinterpret_cast<u64>(block) - reinterpret_cast<u64>(claim.home) < slab_size;
}

__device__ inline void keep_spare(slab_claim& claim, const void* block) {
    HIPTHREADS_INVARIANT((claim.spare & bit(slab::index_of(block))) == 0);
    claim.spare |= bit(slab::index_of(block));
}

}  // namespace hipthreads::detail
