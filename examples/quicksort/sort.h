// Quicksort at three grains: threads for the large parts, a loop to split each of them, and a worklist for
// the small.
#pragma once

#include <hip/fibers>
#include <hip/parallel>

#include <stdexcept>

#include "../cores.h"

struct part {
    __host__ __device__ std::size_t size() const { return static_cast<std::size_t>(end - begin); }

    __host__ __device__ unsigned pivot() const {
        const unsigned a = begin[size() / 4];
        const unsigned b = begin[size() / 2];
        const unsigned c = begin[size() / 4 * 3];
        return a < b ? (b < c ? b : a < c ? c : a) : (a < c ? a : b < c ? c : b);
    }

    /// In one lane. Sorts a short part, and splits a longer one in two that it gives to `add`.
    template <class Add> __host__ __device__ void sort_or_split(Add add) const {
        if (size() <= 24) return insertion_sort();
        const unsigned middle = pivot();
        unsigned* low = begin;
        for (unsigned* high = end - 1;; ++low, --high) {
            while (*low < middle) ++low;
            while (*high > middle) --high;
            if (low >= high) break;
            const unsigned moved = *low;
            *low = *high;
            *high = moved;
        }
        add(part{begin, low});
        add(part{low, end});
    }

    __host__ __device__ void insertion_sort() const {
        for (unsigned* next = begin; next != end; ++next) {
            const unsigned key = *next;
            unsigned* place = next;
            for (; place != begin && place[-1] > key; --place) *place = place[-1];
            *place = key;
        }
    }

    unsigned* begin;
    unsigned* end;
};

/// This is what the lanes of one loop share, so it cannot be on a stack.
struct split {
    part whole;
    unsigned long long counts;  ///< The low half counts the lesser keys, and the high half the greater ones.
};

/// Each lane takes this many keys, so that their loads are in flight together.
constexpr unsigned keys_each = 32;

/// A whole wave calls this. It moves its lesser keys to the front of `to`, and its greater ones to the back.
__device__ inline void deal_keys(const unsigned (&keys)[keys_each], unsigned pivot, part to, split& shared) {
    unsigned long long own = 0;
    for (const unsigned key : keys) own += key < pivot ? 1 : key > pivot ? 1ULL << 32 : 0;
    const unsigned long long all = hip::fibers::reduce(own, [](auto a, auto b) { return a + b; });
    const unsigned fiber = hip::this_thread::get_fiber_id();
    const unsigned long long before =
        hip::fibers::broadcast(fiber == 0 ? atomicAdd(&shared.counts, all) : 0, 0);
    unsigned* low = to.begin + (before & 0xffff'ffff);
    unsigned* high = to.end - (before >> 32);
    const unsigned long long everyone = hip::fibers::ballot(true);
    const bool has_pivot = (all & 0xffff'ffff) + (all >> 32) != keys_each * hip::this_thread::get_width();
    // Neighbouring lanes write neighbouring keys, which memory serves much faster than a run for each lane.
    for (const unsigned key : keys) {
        const unsigned long long lesser = hip::fibers::ballot(key < pivot);
        const unsigned long long greater = has_pivot ? hip::fibers::ballot(key > pivot) : everyone & ~lesser;
        high -= __popcll(greater);
        const unsigned rank = __popcll((key < pivot ? lesser : greater) & ((1ULL << fiber) - 1));
        if (key != pivot) (key < pivot ? low : high)[rank] = key;
        low += __popcll(lesser);
    }
}

/// Each split moves the keys between their home and a spare buffer, so they are at home every other time.
struct sorter {
    __device__ void operator()(part keys, unsigned* other, bool is_home) const {
        const part moved{other, other + keys.size()};
        auto* const shared = new split{is_home ? keys : moved, 0};
        if (keys.size() > longest_for_lane) {
            divide(keys, moved, is_home, *shared);
        } else {
            if (!is_home) for_each_key(keys.size(), [=](std::size_t at) { other[at] = keys.begin[at]; });
            hip::parallel_for_each(&shared->whole, &shared->whole + 1,
                                   [](part next, hip::feeder<part>& more) {
                                       next.sort_or_split([&](part side) { more.add(side); });
                                   });
        }
        delete shared;
    }

    __device__ void divide(part keys, part moved, bool is_home, split& shared) const {
        const unsigned pivot = keys.pivot();
        // The loop has whole waves, since their lanes work together.
        const std::size_t width = hip::wthread::native_width();
        const std::size_t lanes = (keys.size() / (keys_each * width) + 1) * width;
        hip::parallel_for(0, lanes, [=, counted = &shared](std::size_t lane) {
            unsigned own[keys_each];
            for (unsigned index = 0; index < keys_each; ++index) {
                const std::size_t at = lane + index * lanes;
                own[index] = at < keys.size() ? keys.begin[at] : pivot;
            }
            deal_keys(own, pivot, moved, *counted);
        });
        const std::size_t low = shared.counts & 0xffff'ffff;
        const std::size_t high = keys.size() - (shared.counts >> 32);
        for_each_key(high - low, [=, equal = (is_home ? keys : moved).begin + low](std::size_t at) {
            equal[at] = pivot;
        });
        group.run(*this, part{moved.begin, moved.begin + low}, keys.begin, !is_home);
        group.run(*this, part{moved.begin + high, moved.end}, keys.begin + high, !is_home);
    }

    /// A loop with an item for each key would call more workers than such light work is worth.
    template <class Step> __device__ static void for_each_key(std::size_t size, Step step) {
        const std::size_t lanes = (size + keys_each - 1) / keys_each;
        hip::parallel_for(0, lanes, [=](std::size_t lane) {
            for (std::size_t at = lane; at < size; at += lanes) step(at);
        });
    }

    hip::spawner group;
    std::size_t longest_for_lane;
};

/// `keys` is in device memory.
inline void quicksort(part keys, std::size_t longest_for_lane = 1 << 15) {
    if (keys.size() >> 32 != 0) throw std::length_error("this sort takes fewer than 2^32 keys");
    const hip::device_buffer<unsigned> spare(keys.size());
    hip::thread_group group;
    group.run(sorter{group.spawner(), longest_for_lane}, keys, spare.data(), true);
    group.wait();
}

inline void quicksort_on_cores(part keys) {
    search_on_cores(keys, [](part next, std::deque<part>& more, unsigned /*core*/) {
        if (next.size() <= 1 << 15) return std::sort(next.begin, next.end);
        next.sort_or_split([&](part side) { more.push_back(side); });
    });
}
