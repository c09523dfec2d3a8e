// A kernel's workspace, cut into chunks of one size.
#pragma once

#include <hip/__report/reporter.h>

namespace hipthreads::detail {

/// In pinned memory: how a kernel asks the host that waits for it. Each word has one writer.
struct alignas(4096) host_line {
    u32 asked;  ///< The kernel wants this many segments to have been added.
    u32 answered;
    u64 memory;
    u64 chunks;  ///< 0 if the device has no room.
    u32 has_dynamic_stack;
};

/// A handle, which a kernel gets as an argument.
///
/// A lane first counts itself among the users. If there are as many chunks as users, one is sure to be free,
/// and it looks until it finds that: in its wave's list, among those never used, and in the other lists. So a
/// workspace is reported as too small only if it is.
struct chunk_pool {
    static constexpr u32 most_added = 48;

    struct segment {
        char* memory;
        u64 chunks;
    };

    /// All-zero bytes are a new one, as for `free_list`.
    struct state {
        alignas(128) u64 users;
        /// Each segment has a count, which goes on past its end.
        alignas(128) u64 handed_out[1 + most_added];
        alignas(128) u64 added_chunks;
        u32 added_count;
        u32 is_growing;
        u32 place_is;
        source_location place;
        segment added[most_added];
    };

    /// There is one for each block.
    struct free_list {
        u64 first;
        u32 is_locked;
        u32 next_to_search;
    };

    /// Any set of lanes may call this. It traps if there is no room.
    __device__ HIPTHREADS_OUTER_STEP void* allocate() const {
        const u64 rank = fetch_add<order::relaxed, scope::device>(shared->users, 1);
        if (rank >= first.chunks) await_growth(rank - first.chunks);
        void* found = take_from(lists[blockIdx.x]);
        if (found == nullptr) found = take_unused();
        // The search goes on where the wave's last one ended.
        for (u32& next = lists[blockIdx.x].next_to_search; found == nullptr; platform::reconverge()) {
            const u32 block = load<order::relaxed, scope::wave>(next);
            found = take_from(lists[block]);
            if (found == nullptr)
                store<order::relaxed, scope::wave>(next, block + 1 < gridDim.x ? block + 1 : 0);
            if (found == nullptr && block == 0) found = take_unused();
        }
        return found;
    }

    /// Any set of lanes may call this.
    __device__ HIPTHREADS_OUTLINED void release(void* chunk) const {
        free_list& own = lists[blockIdx.x];
        spin_locked<scope::device>(own.is_locked, [&] {
            *static_cast<u64*>(chunk) = load<order::relaxed, scope::device>(own.first);
            store<order::relaxed, scope::device>(own.first, reinterpret_cast<u64>(chunk));
        });
        fetch_sub<order::relaxed, scope::device>(shared->users, 1);
    }

    /// The first place at which the user adds work is the one that a report names, since the lane that finds
    /// no room may only be moving items.
    __device__ void note_place(source_location where) const {
        if (load<order::relaxed, scope::device>(shared->place_is) != 0 ||
            compare_exchange<order::relaxed, scope::device>(shared->place_is, 0, being_noted) != 0) {
            return;
        }
        shared->place = where;
        store<order::release, scope::device>(shared->place_is, noted);
    }

    __device__ source_location noted_place() const {
        const bool is_noted = load<order::acquire, scope::device>(shared->place_is) == noted;
        return is_noted ? shared->place : source_location::current();
    }

    state* shared;
    free_list* lists;
    segment first;
    host_line* host;  ///< It is null if the workspace cannot grow.
    u32 chunk_size;   ///< A power of two, to which each chunk is aligned.

private:
    static constexpr u32 being_noted = 1;
    static constexpr u32 noted = 2;

    __device__ HIPTHREADS_INNER_STEP static void* take_from(free_list& list) {
        if (load<order::relaxed, scope::device>(list.first) == 0) return nullptr;
        u64* found = nullptr;
        spin_locked<scope::device>(list.is_locked, [&] {
            found = reinterpret_cast<u64*>(load<order::relaxed, scope::device>(list.first));
            if (found != nullptr) store<order::relaxed, scope::device>(list.first, *found);
        });
        return found;
    }

    __device__ HIPTHREADS_INNER_STEP void* take_unused() const {
        const auto take = [this](segment from, u32 number) -> void* {
            const u64 index = fetch_add<order::relaxed, scope::device>(shared->handed_out[number], 1);
            return index < from.chunks ? from.memory + index * chunk_size : nullptr;
        };
        void* found = take(first, 0);
        if (found != nullptr || host == nullptr) return found;
        for (u32 number = load<order::acquire, scope::device>(shared->added_count);
             number != 0 && found == nullptr; --number)
            found = take(shared->added[number - 1], number);
        return found;
    }

    /// Returns when more than `beyond` chunks have been added.
    __device__ HIPTHREADS_OUTLINED void await_growth(u64 beyond) const {
        const char* failure =
            "the workspace is used up; give the call a larger one with hip::on(stream).workspace(), or leave "
            "out hip::on, and it grows by itself";
        const auto is_short = [&] {
            return load<order::relaxed, scope::device>(shared->added_chunks) <= beyond;
        };
        if (host != nullptr) failure = nullptr;
        while (failure == nullptr && is_short()) {
            spin_locked<scope::device>(shared->is_growing, [&] {
                if (is_short()) failure = add_segment();
            });
        }
        if (failure != nullptr) report_fatal(misuse::out_of_resources, failure, noted_place());
    }

    /// Returns null, or why it cannot.
    __device__ const char* add_segment() const {
        const u32 before = load<order::relaxed, scope::device>(shared->added_count);
        store<order::relaxed, scope::system>(host->asked, before + 1);
        const u64 patience = platform::nanoseconds() + 10'000 * millisecond;
        while (load<order::relaxed, scope::system>(host->answered) == before) {
            if (platform::nanoseconds() > patience) {
                return "the workspace is used up, and the host could not add to it; a call such as "
                       "hipFree on another host thread holds that up, and so does HIP_LAUNCH_BLOCKING";
            }
            platform::pause(10 * microsecond);
        }
        acquire_after<scope::system>(host->answered);
        const segment added{reinterpret_cast<char*>(load<order::relaxed, scope::system>(host->memory)),
                            load<order::relaxed, scope::system>(host->chunks)};
        if (added.chunks == 0)
            return "the work that is pending has filled the device's memory; add less at a time";
        shared->added[before] = added;
        store<order::release, scope::device>(shared->added_count, before + 1);
        fetch_add<order::relaxed, scope::device>(shared->added_chunks, added.chunks);
        return nullptr;
    }
};

}  // namespace hipthreads::detail
