// A worker's way into thread storage. The archive's device_pool.h describes the storage, and has the rest.
#pragma once

#include <hip/__thread/record.h>

namespace hipthreads::detail {

inline constexpr u32 blocks_per_slab = 64;
inline constexpr std::size_t slab_size = blocks_per_slab * sizeof(thread_record);

/// Each worker has a copy of what all share, so that a spawn or a join reads one cache line.
struct alignas(64) worker_storage {
    /// The fast way to one block, when no other lane of this worker is running. There must be a spare one.
    __device__ thread_record& take_spare() {
        const u32 block = lowest_bit(spare);
        spare &= spare - 1;
        return home[block];
    }

    __device__ bool is_at_home(const void* memory) const {
        return reinterpret_cast<u64>(memory) - reinterpret_cast<u64>(home) < slab_size;
    }

    /// As take_spare, for a block that is_at_home.
    __device__ void keep_spare(const void* memory) {
        const auto offset = static_cast<u32>(reinterpret_cast<u64>(memory) - reinterpret_cast<u64>(home));
        spare |= bit(offset / u32{sizeof(thread_record)});
    }

    __device__ void enqueue(const thread_record& thread) const {
        const u32 index = index_of(&thread);
        platform::fetch_or<order::release, scope::device>(queue_word(index), bit(index % blocks_per_slab));
    }

    /// For the holder of the thread's handle, who already sees the record. True if it had not started.
    __device__ bool take_back(const thread_record& thread) const {
        const u32 index = index_of(&thread);
        const u64 others = ~bit(index % blocks_per_slab);
        return (platform::fetch_and<order::relaxed, scope::device>(queue_word(index), others) & ~others) != 0;
    }

    __device__ u32 index_of(const void* block) const {
        // In two steps, so that the division has 32 bits.
        const u64 offset = reinterpret_cast<u64>(block) - reinterpret_cast<u64>(blocks);
        return static_cast<u32>(offset / alignof(thread_record)) /
               u32{sizeof(thread_record) / alignof(thread_record)};
    }

    __device__ u64* queue_word(u32 index) const {
        return platform::in_global_memory(queued + index / blocks_per_slab);
    }

    u64 spare;    ///< Home blocks that are marked used but are free: the worker takes them with no atomic.
    u64 last_id;  ///< Of the last thread that this worker made, before it is cut to an id's bits.
    thread_record* blocks;
    u64* queued;
    thread_record* home;
    std::size_t shared_size;  ///< What must be set aside for a thread that runs on top of another.
};

struct worker_storages {
    worker_storage of[max_workers];
};

/// For code that knows that it runs on a worker.
__device__ inline worker_storage& this_worker_storage(u32 index = worker_index()) {
    return platform::device_state<worker_storages>().of[index];
}

}  // namespace hipthreads::detail
