// Quicksort at three grains: threads for the large parts, a loop to split each of them, and a worklist for
// the small.
#pragma once

#include <hip/parallel>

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

/// What the lanes of one loop share, and so cannot be on a stack.
struct split {
    part whole;
    unsigned long long less;
    unsigned long long greater;
};

struct sorter {
    __device__ void operator()(part keys, unsigned* spare) const {
        auto* const shared = new split{keys, 0, 0};
        if (keys.size() <= longest_for_lane) {
            hip::parallel_for_each(&shared->whole, &shared->whole + 1,
                                   [](part next, hip::feeder<part>& more) {
                                       next.sort_or_split([&](part side) { more.add(side); });
                                   });
        } else {
            const std::size_t size = keys.size();
            const unsigned pivot = keys.pivot();
            // A lane takes 64 keys, so that it needs only two atomics for them.
            const std::size_t lanes = size / 64 + 1;
            hip::parallel_for(0, lanes, [=](std::size_t lane) {
                unsigned long long less = 0;
                unsigned long long greater = 0;
                for (std::size_t at = lane; at < size; at += lanes) {
                    less += keys.begin[at] < pivot ? 1 : 0;
                    greater += keys.begin[at] > pivot ? 1 : 0;
                }
                unsigned* low = spare + atomicAdd(&shared->less, less);
                unsigned* high = spare + size - atomicAdd(&shared->greater, greater);
                for (std::size_t at = lane; at < size; at += lanes) {
                    if (const unsigned key = keys.begin[at]; key != pivot)
                        *(key < pivot ? low++ : --high) = key;
                }
            });
            const std::size_t low = shared->less;
            const std::size_t high = size - shared->greater;
            hip::parallel_for(0, size, [=](std::size_t at) {
                keys.begin[at] = at < low || at >= high ? spare[at] : pivot;
            });
            group.run(*this, part{keys.begin, keys.begin + low}, spare);
            group.run(*this, part{keys.begin + high, keys.end}, spare + high);
        }
        delete shared;
    }

    hip::spawner group;
    std::size_t longest_for_lane;
};

/// `keys` is in device memory.
inline void quicksort(part keys, std::size_t longest_for_lane = 1 << 15) {
    const hip::device_buffer<unsigned> spare(keys.size());
    hip::thread_group group;
    group.run(sorter{group.spawner(), longest_for_lane}, keys, spare.data());
    group.wait();
}

inline void quicksort_on_cores(part keys) {
    search_on_cores(keys, [](part next, std::deque<part>& more, unsigned /*core*/) {
        if (next.size() <= 1 << 15) return std::sort(next.begin, next.end);
        next.sort_or_split([&](part side) { more.push_back(side); });
    });
}
