// Thread storage, which is also the queue of the threads that were made on the device.
//
// It is an array of slabs, each of 64 blocks the size of a record. A slab has two words with a bit for each
// block: `used`, and `queued` for a thread that has not started. Whoever clears a queued bit runs that
// thread: an idle worker that steals it, or the thread that joins it. So any thread can be taken in one step,
// wherever it is in the queue, and nothing stale is left behind.
//
// Each worker allocates from a home slab, and goes to the shared ones behind the homes when that is full. The
// first block of a home is the worker's inbox, where it copies a thread of the host's.
#pragma once

#include "mailbox.h"

namespace hipthreads::detail {

class device_pool {
public:
    /// Called by each lane of one wave.
    __device__ void set_up(const scheduler_setup& setup) {
        for (u32 word = threadIdx.x; word < 2 * setup.slab_count; word += blockDim.x) {
            setup.masks[word] = word < setup.workers ? 1 : 0;
        }
        for (u32 worker = threadIdx.x; worker < setup.workers; worker += blockDim.x) cursors_[worker] = {};
        if (threadIdx.x != 0) return;
        blocks_ = setup.blocks;
        used_ = setup.masks;
        queued_ = setup.masks + setup.slab_count;
        slab_count_ = setup.slab_count;
        homes_ = setup.workers;
        scheduler().queued = queued_;
        scheduler().slabs_in_use = setup.workers;
    }

    /// So that a launch does not depend on how long the last one idled.
    __device__ void reset_search() { cursor().search = worker_index(); }

    __device__ bool contains(const void* memory) const {
        return reinterpret_cast<u64>(memory) - reinterpret_cast<u64>(blocks_) < u64{slab_count_} * slab_size;
    }

    __device__ static u32 blocks_for(std::size_t size) {
        return static_cast<u32>((size + sizeof(thread_record) - 1) / sizeof(thread_record));
    }

    __device__ thread_record& inbox() const { return blocks_[worker_index() * blocks_per_slab]; }

    /// The fast way to one block, when no other lane of this worker is running. Null if it has no spare one.
    __device__ thread_record* take_spare() {
        u64& spare = cursor().spare;
        if (spare == 0) return nullptr;
        const u32 block = lowest_bit(spare);
        spare &= spare - 1;
        return &inbox() + block;
    }

    /// As take_spare. False if the block is not from this worker's home.
    __device__ bool keep_spare(const void* memory) {
        const u64 offset = reinterpret_cast<u64>(memory) - reinterpret_cast<u64>(&inbox());
        if (offset >= slab_size) return false;
        cursor().spare |= bit(static_cast<u32>(offset) / u32{sizeof(thread_record)});
        return true;
    }

    /// At most a slab. Null if there is no room.
    __device__ HIPTHREADS_OUTLINED void* allocate(u32 count) {
        if (void* const memory = allocate_in(worker_index(), count)) return memory;
        // A few of the shared slabs, then a new one: looking at all each time would be quadratic.
        constexpr u32 probes = 4;
        u32& overflow = cursor().overflow;
        u32 slab = load<order::relaxed, scope::wave>(overflow);
        for (u32 attempt = 0; attempt < 2 * slab_count_; ++attempt, ++slab) {
            u32 range = slabs_in_use();
            if ((attempt >= probes || range == homes_) && range < slab_count_) {
                const auto grown = [this](u32 slabs) { return smaller(slabs + 1, slab_count_); };
                slab = update<order::relaxed, scope::device>(scheduler().slabs_in_use, grown);
                range = grown(slab);
            }
            if (slab < homes_ || slab >= range) slab = homes_;
            if (void* const memory = allocate_in(slab, count)) {
                store<order::relaxed, scope::wave>(overflow, slab);
                return memory;
            }
        }
        return nullptr;
    }

    __device__ HIPTHREADS_OUTLINED void deallocate(void* memory, u32 count) {
        const u32 index = index_of(memory);
        fetch_and<order::release, scope::device>(used_[index / blocks_per_slab],
                                                 ~(low_bits(count) << index % blocks_per_slab));
    }

    __device__ void enqueue(thread_record& thread) {
        const u32 index = index_of(&thread);
        platform::fetch_or<order::release, scope::device>(&queued_[index / blocks_per_slab],
                                                          bit(index % blocks_per_slab));
    }

    /// For the holder of the thread's handle, who already sees the record. True if it had not started.
    __device__ bool take_back(thread_record& thread) {
        const u32 index = index_of(&thread);
        const u64 mine = bit(index % blocks_per_slab);
        return (platform::fetch_and<order::relaxed, scope::device>(&queued_[index / blocks_per_slab], ~mine) &
                mine) != 0;
    }

    /// An idle worker's part in looking through the slabs: together they cover all.
    __device__ u32 share_of_search() const { return (slabs_in_use() + homes_ - 1) / homes_; }
    __device__ u32 slabs_in_use() const {
        return load<order::relaxed, scope::device>(scheduler().slabs_in_use);
    }

    /// Looks at this worker's home and at least `count` more slabs, until `try_take(slab, queued)` returns a
    /// thread. The next search starts where this one ended.
    template <class TryTake> __device__ thread_record* search(u32 count, TryTake try_take) {
        if (const u64 at_home = queued_in(worker_index())) {
            if (thread_record* const thread = try_take(worker_index(), at_home)) return thread;
        }
        const u32 range = slabs_in_use();
        u32& next = cursor().search;
        for (u32 seen = 0; seen < count;) {
            const u32 length = smaller(u32{search_batch}, range - next);
            for (u32 occupied = occupied_among(next, length); occupied != 0; occupied &= occupied - 1) {
                const u32 slab = next + lowest_bit(occupied);
                if (thread_record* const thread = try_take(slab, queued_in(slab))) return thread;
            }
            seen += length;
            next = next + length < range ? next + length : 0;
        }
        return nullptr;
    }

    /// Takes the thread in one block of a slab. Null if another worker was first.
    __device__ thread_record* steal(u32 slab, u32 block) {
        const u64 before = fetch_and<order::acq_rel, scope::device>(queued_[slab], ~bit(block));
        return (before & bit(block)) != 0 ? blocks_ + slab * blocks_per_slab + block : nullptr;
    }

    __device__ bool has_queued_threads() const {
        for (u32 slab = slabs_in_use(); slab-- > 0;) {
            if (queued_in(slab) != 0) return true;
        }
        return false;
    }

private:
    static constexpr u32 search_batch = 8;

    struct alignas(32) worker_cursor {
        u64 spare;  ///< Home blocks that are marked used but are free: the worker takes them with no atomic.
        u32 overflow;  ///< The shared slab that last had room.
        u32 search;
    };

    __device__ worker_cursor& cursor() { return cursors_[worker_index()]; }
    __device__ u64 queued_in(u32 slab) const { return load<order::relaxed, scope::device>(queued_[slab]); }
    __device__ u32 index_of(const void* memory) const {
        return static_cast<u32>(static_cast<const thread_record*>(memory) - blocks_);
    }

    /// A bit for each of these slabs that has a queued thread. The loads are in flight together.
    __device__ u32 occupied_among(u32 first, u32 length) const {
        u64 queued[search_batch];
        for (u32 offset = 0; offset < search_batch; ++offset)
            queued[offset] = queued_in(first + smaller(offset, length - 1));
        u32 occupied = 0;
        for (u32 offset = 0; offset < search_batch; ++offset) occupied |= u32{queued[offset] != 0} << offset;
        return occupied & static_cast<u32>(low_bits(length));
    }

    __device__ void* allocate_in(u32 slab, u32 count) {
        for (u64 used = load<order::relaxed, scope::device>(used_[slab]);;) {
            u64 starts = ~used;
            for (u32 length = 1; length < count; ++length) starts &= starts >> 1;
            if (starts == 0) return nullptr;
            const u64 wanted = low_bits(count) << lowest_bit(starts);
            const u64 found =
                compare_exchange<order::acquire, scope::device>(used_[slab], used, used | wanted);
            if (found == used) return blocks_ + slab * blocks_per_slab + lowest_bit(starts);
            used = found;
        }
    }

    thread_record* blocks_;
    u64* used_;
    u64* queued_;
    u32 slab_count_;
    u32 homes_;
    worker_cursor cursors_[max_workers];
};

}  // namespace hipthreads::detail
