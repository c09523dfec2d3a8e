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
        for (u32 worker = threadIdx.x; worker < setup.workers; worker += blockDim.x) {
            cursors_[worker] = {};
            worker_storage& storage = platform::device_state<worker_storages>().of[worker];
            storage.home = setup.blocks + worker * blocks_per_slab;
            storage.spare = 0;
            storage.last_id = before_first_id(worker + 1);
            storage.blocks = setup.blocks;
            storage.queued = setup.masks + setup.slab_count;
        }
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

    __device__ static thread_record& inbox() { return *this_worker_storage().home; }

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
        const auto index = static_cast<u32>(static_cast<thread_record*>(memory) - blocks_);
        fetch_and<order::release, scope::device>(used_[index / blocks_per_slab],
                                                 ~(low_bits(count) << index % blocks_per_slab));
    }

    __device__ u64 queued_in(u32 slab) const {
        return platform::load<order::relaxed, scope::device>(queued_ + slab);
    }
    __device__ bool is_another_home(u32 slab) const { return slab < homes_ && slab != worker_index(); }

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

    /// Of the homes from `slab` on, the one that it pays most to steal from.
    ///
    /// A victim soon has to wait for the thief, so in fork-join each steal costs a worker for a while. That
    /// is least where the oldest thread has few blocks under it and many queued above: there the work is
    /// large, and not yet split.
    __device__ u32 best_victim_from(u32 slab) {
        constexpr u32 candidates = 32;
        u32 best = 0;
        HIPTHREADS_ROLLED
        for (u32 seen = 0; seen < smaller(candidates, homes_); seen += search_batch) {
            u64 queued[search_batch];
            const u32 length = load_queued(slab, homes_, queued);
            for (u32 offset = 0; offset < search_batch; ++offset) {
                const u32 rank = appeal_of(queued[offset]) << 16 | (slab + smaller(offset, length - 1));
                best = larger(best, rank);
            }
            slab = slab + length < homes_ ? slab + length : 0;
        }
        cursor().search = slab;
        return best & 0xffff;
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
        u32 overflow;  ///< The shared slab that last had room.
        u32 search;
    };

    __device__ worker_cursor& cursor() { return cursors_[worker_index()]; }

    /// Reads a batch of slabs before `end`, with the loads in flight together. Returns how many there were;
    /// the last is repeated.
    __device__ u32 load_queued(u32 first, u32 end, u64 (&queued)[search_batch]) const {
        const u32 length = smaller(u32{search_batch}, end - first);
        for (u32 offset = 0; offset < search_batch; ++offset)
            queued[offset] = queued_in(first + smaller(offset, length - 1));
        return length;
    }

    /// A bit for each of these slabs that has a queued thread.
    __device__ u32 occupied_among(u32 first, u32 length) const {
        u64 queued[search_batch];
        load_queued(first, first + length, queued);
        u32 occupied = 0;
        for (u32 offset = 0; offset < search_batch; ++offset) occupied |= u32{queued[offset] != 0} << offset;
        return occupied & static_cast<u32>(low_bits(length));
    }

    __device__ static u32 appeal_of(u64 queued) {
        return queued == 0 ? 0
                           : static_cast<u32>(__popcll(queued)) + 4 * (blocks_per_slab - lowest_bit(queued));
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
