// The items that one wave has yet to run.
#pragma once

#include <hip/__algorithm/kernel_sharing.h>
#include <hip/__wait/scheduler_link.h>

namespace hipthreads::detail {

/// Its entries follow it.
struct chunk {
    chunk* below;
    u32 first;      ///< The index in the pile of its first entry.
    u32 pile_size;  ///< It is set in the top chunk of a pile that is on its way to another wave.
};

struct chunk_shape {
    /// Larger ones would not fit in thread storage.
    __host__ __device__ static constexpr u32 size_for(std::size_t entry_size) {
        return entry_size <= 32 ? 2048 : 4096;
    }

    __host__
    __device__ constexpr chunk_shape(std::size_t entry_size, std::size_t entry_alignment, u32 chunk_size)
        : size(chunk_size),
          offset(static_cast<u32>(larger(sizeof(chunk), entry_alignment))),
          capacity(static_cast<u32>((size - offset) / entry_size)) {}

    u32 size;
    u32 offset;  ///< The first entry begins here.
    u32 capacity;
};

template <class Entry> inline constexpr u32 chunk_size_for = chunk_shape::size_for(sizeof(Entry));

/// A worker calls the archive through a pointer, so that a kernel with a worklist needs no archive.
__device__ HIPTHREADS_OUTER_STEP inline void* allocate_in_thread(u32 size) {
    u64& request = this_worker().storage_request;
    u64 memory = 0;
    for (; memory == 0; platform::reconverge()) {
        // Relaxed is enough: the word is all that is passed, and the allocator has a lock of its own.
        if (compare_exchange<order::relaxed, scope::wave>(request, 0, size) == 0) {
            platform::call_to_suspend(scheduler().allocate);
            memory = exchange<order::relaxed, scope::wave>(request, 0);
        }
    }
    return reinterpret_cast<void*>(memory);
}

/// The piles of one wave get their chunks here. It keeps a few spares, so that a search which goes up and
/// down stays away from the pool's locks. It has no constructor, so that it can be `__shared__`.
struct chunk_supply {
    static constexpr u32 most_spares = 4;

    /// Any lanes of the block may call this.
    __device__ chunk* take(u32 chunk_size) {
        const u32 used = fetch_add<order::relaxed, scope::block>(taken, 1);
        if (used < spare_count) return spares[spare_count - 1 - used];
        fetch_sub<order::relaxed, scope::block>(taken, 1);
        return static_cast<chunk*>(pool != nullptr ? pool->allocate() : allocate_in_thread(chunk_size));
    }

    /// One lane calls this, while no other lane takes a chunk.
    template <class Sharing> __device__ void put_back(const Sharing& sharing, chunk* used, u32 chunk_size) {
        spare_count -= detail::take(taken);
        if (spare_count == most_spares) return sharing.release(used, chunk_size);
        spares[spare_count++] = used;
    }

    /// One lane calls this, while no other lane takes a chunk.
    template <class Sharing> __device__ void release_spares(const Sharing& sharing, u32 chunk_size) {
        for (spare_count -= detail::take(taken); spare_count != 0;)
            sharing.release(spares[--spare_count], chunk_size);
    }

    const chunk_pool* pool;  ///< If it is null, chunks come from thread storage.
    u32 spare_count;
    u32 taken;  ///< This many spares have been taken, from the end.
    chunk* spares[most_spares];
};

/// A stack in chunks, all full but the top one, which may be empty.
///
/// Any lanes of the block may push at once: each draws an index, and one of those that find no chunk for it
/// adds that. All else is for the whole wave, at a time when no lane pushes. A pile has no constructor, so
/// that it can be `__shared__`.
struct pile {
    static constexpr u32 too_many = 1U << 31;

    /// One lane calls this.
    __device__ void set_up(chunk_supply& from) { *this = {0, &from, 0, too_many, 0}; }

    __device__ chunk* top() const {
        return reinterpret_cast<chunk*>(load<order::acquire, scope::block>(top_word));
    }

    /// Any lane that has drawn `index` may call this. It cannot leave the adding to the lane with a chunk's
    /// first index: the optimiser may have lanes draw together that then come here one after the other.
    __device__ HIPTHREADS_OUTLINED chunk* chunk_for(u32 index, u32 chunk_size, u32 capacity) {
        chunk* found = nullptr;
        for (bool is_there = false; !is_there; platform::reconverge()) {
            found = top();
            const u32 end = found != nullptr ? found->first + capacity : 0;
            is_there = index < end;
            // The lock's orders keep the second look at the top from being stale. No test sees them, since in
            // the CPU's model a lane's atomic load never misses a sibling's write.
            if (!is_there && exchange<order::acquire, scope::block>(is_growing, 1) == 0) {
                if (top() == found) add_chunk(found, end, chunk_size);
                store<order::release, scope::block>(is_growing, 0);
            } else if (!is_there) {
                platform::pause(0);
            }
        }
        while (index < found->first) found = found->below;
        return found;
    }

    /// One lane calls this.
    __device__ void set_top(chunk* on_top) {
        top_first = on_top != nullptr ? on_top->first : too_many;
        store<order::release, scope::block>(top_word, reinterpret_cast<u64>(on_top));
    }

    /// One lane calls this. It leaves the pile empty, and returns its top chunk, or null.
    __device__ chunk* detach() {
        chunk* const on_top = top();
        if (on_top != nullptr) on_top->pile_size = size;
        size = 0;
        set_top(nullptr);
        return on_top;
    }

    /// One lane calls this, on a pile with no chunk.
    __device__ void attach(chunk* on_top) {
        size = on_top->pile_size;
        set_top(on_top);
    }

    u64 top_word;
    chunk_supply* supply;
    u32 size;
    u32 top_first;  ///< The `first` of the top chunk, nearer at hand.
    u32 is_growing;

private:
    __device__ __forceinline__ void add_chunk(chunk* below, u32 first, u32 chunk_size) {
        if (first >= too_many - chunk_size) {
            report_fatal(misuse::out_of_resources,
                         "one wave of a worklist has 2^31 items pending; add fewer at a time",
                         source_location::current());
        }
        chunk* const added = supply->take(chunk_size);
        *added = {below, first, 0};
        set_top(added);
    }
};

/// One lane's way to push on a pile. It must be renewed after the wave has changed the pile in another way.
template <class Entry> class pile_writer {
public:
    static constexpr u32 chunk_size = chunk_size_for<Entry>;
    static constexpr u32 offset = chunk_shape(sizeof(Entry), alignof(Entry), chunk_size).offset;
    static constexpr u32 capacity = chunk_shape(sizeof(Entry), alignof(Entry), chunk_size).capacity;

    __device__ static Entry* entries_of(chunk* holder) {
        return reinterpret_cast<Entry*>(reinterpret_cast<char*>(platform::in_global_memory(holder)) + offset);
    }

    /// No lane may push meanwhile.
    __device__ explicit pile_writer(pile& target)
        : pile_(&target), chunk_(reinterpret_cast<chunk*>(target.top_word)), first_(target.top_first) {}

    /// `where` is null unless it is the user who adds.
    __device__ __forceinline__ void push(const Entry& entry, const source_location* where = nullptr) {
        const u32 index = fetch_add<order::relaxed, scope::block>(pile_->size, 1);
        if (index - first_ >= capacity) {
            const chunk_pool* const pool = pile_->supply->pool;
            if (index == 0 && where != nullptr && pool != nullptr) pool->note_place(*where);
            chunk_ = pile_->chunk_for(index, chunk_size, capacity);
            first_ = index / capacity * capacity;
        }
        ::new (static_cast<void*>(entries_of(chunk_) + (index - first_))) Entry(entry);
    }

private:
    pile* pile_;
    chunk* chunk_;
    u32 first_;
};

/// The whole wave does these things with piles of `Entry`. Each begins and ends with the lanes in step.
template <class Entry, u32 Lanes> struct piles_of {
    using writer = pile_writer<Entry>;

    /// Gives up to `most` lanes one of the newest entries each, and returns how many.
    template <class Sharing>
    __device__ static u32 pop(const Sharing& sharing, pile& from, u32 most, item_bytes<Entry>& own) {
        const u32 taken = smaller(from.size, most);
        const u32 left = from.size - taken;
        if (threadIdx.x < taken) {
            chunk* holder = reinterpret_cast<chunk*>(from.top_word);
            u32 first = from.top_first;
            for (; left + threadIdx.x < first; first -= writer::capacity) holder = holder->below;
            ::new (static_cast<void*>(own.bytes))
                Entry(writer::entries_of(holder)[left + threadIdx.x - first]);
        }
        sync_wave<Lanes>();
        if (threadIdx.x == 0 && taken != 0) {
            from.size = left;
            while (from.top_first > left) {
                chunk* const emptied = reinterpret_cast<chunk*>(from.top_word);
                from.set_top(emptied->below);
                from.supply->put_back(sharing, emptied, writer::chunk_size);
            }
        }
        sync_wave<Lanes>();
        return taken;
    }

    __device__ static chunk* detach(pile& from) {
        sync_wave<Lanes>();
        return reinterpret_cast<chunk*>(
            from_lane_0<Lanes>([&] { return reinterpret_cast<u64>(from.detach()); }));
    }

    /// Pushes each entry of a detached pile on `pile_for(entry, index)`. The oldest go first, so that they
    /// stay at the bottom.
    template <class Sharing, class Choose>
    __device__ static void deal(const Sharing& sharing, chunk* top, chunk_supply& supply, Choose pile_for) {
        if (top == nullptr) return;
        const u32 size = top->pile_size;
        sync_wave<Lanes>();
        for (chunk* next = turn_over(top); next != nullptr;) {
            const u32 first = next->first;
            const u32 count = smaller(size - first, u32{writer::capacity});
            HIPTHREADS_ROLLED
            for (u32 done = 0; done < count; done += wave_width<Lanes>()) {
                // The lanes beyond the end look at the last entry too, and push nothing.
                const u32 index = smaller(done + threadIdx.x, count - 1);
                const Entry& entry = writer::entries_of(next)[index];
                writer to(pile_for(entry, first + index));
                sync_wave<Lanes>();
                if (done + threadIdx.x < count) to.push(entry);
                sync_wave<Lanes>();
            }
            chunk* const emptied = detail::replace(next, next->below);
            sync_wave<Lanes>();
            if (threadIdx.x == 0) supply.put_back(sharing, emptied, writer::chunk_size);
            sync_wave<Lanes>();
        }
    }

    /// Leaves it with no entry and no chunk.
    template <class Sharing> __device__ static void drop(const Sharing& sharing, pile& all) {
        sync_wave<Lanes>();
        if (threadIdx.x == 0) {
            for (chunk* top = all.detach(); top != nullptr;)
                all.supply->put_back(sharing, detail::replace(top, top->below), writer::chunk_size);
        }
        sync_wave<Lanes>();
    }

private:
    /// Returns the bottom chunk, whose `below` then leads upwards.
    __device__ static chunk* turn_over(chunk* top) {
        return reinterpret_cast<chunk*>(from_lane_0<Lanes>([&] {
            chunk* above = nullptr;
            while (top != nullptr) above = detail::replace(top, detail::replace(top->below, above));
            return reinterpret_cast<u64>(above);
        }));
    }
};

}  // namespace hipthreads::detail
