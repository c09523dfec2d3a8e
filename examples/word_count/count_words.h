// Counts words with a parallel loop, in a hash table that has a shared mutex for each bucket.
#pragma once

#include <hip/guards>
#include <hip/parallel>
#include <hip/shared_mutex>

#include <algorithm>
#include <string_view>
#include <utility>
#include <vector>

#include "words.h"

struct word_table {
    struct entry {
        word value;
        entry* next;
    };

    struct bucket {
        hip::shared_mutex mutex;
        entry* first;
    };

    /// For any set of lanes. If the table is full, `used` goes past `capacity`.
    __device__ void add(const word& seen) const {
        bucket& home = buckets[seen.hash % capacity];
        const auto count_if_known = [&] {
            entry* known = home.first;
            while (known != nullptr && !text.are_same(known->value, seen)) known = known->next;
            if (known != nullptr) atomicAdd(&known->value.count, seen.count);
            return known != nullptr;
        };
        // As readers, all the lanes that have found "the" count it at once.
        if (hip::atomically(hip::shared(home.mutex), count_if_known)) return;
        hip::atomically(home.mutex, [&] {
            if (count_if_known()) return;
            const unsigned long long index = atomicAdd(used, 1ULL);
            if (index >= capacity) return;
            entries[index] = {seen, home.first};
            home.first = &entries[index];
        });
    }

    text_view text;
    bucket* buckets;
    entry* entries;
    unsigned long long* used;
    std::size_t capacity;
};

inline void fill(const word_table& table) {
    const std::size_t parts = table.text.size / 256 + 1;
    const auto count_part = [table, parts] __device__(std::size_t part) {
        table.text.for_each_word(part, parts, [&](const word& seen) { table.add(seen); });
    };
    // Until a word is in the table, each lane that meets it queues to add it. So a few lanes go ahead, and
    // find the common words.
    const std::size_t scouts = std::min<std::size_t>(parts, 1024);
    hip::parallel_for(0, scouts, count_part);
    hip::parallel_for(scouts, parts, count_part);
}

using word_counts = std::vector<std::pair<std::string_view, std::uint64_t>>;

/// Each distinct word of `text` with its count, in no order.
inline word_counts count_words(std::string_view text) {
    if (text.empty()) return {};
    const hip::device_buffer<char> bytes(text.size());
    HIPTHREADS_CHECK(hipMemcpy(bytes.data(), text.data(), text.size(), hipMemcpyHostToDevice));

    // Most texts have few distinct words. For the others, start again with more room.
    for (std::size_t capacity = text.size() / 64 + 1024;; capacity *= 4) {
        const hip::device_buffer<word_table::bucket> buckets(capacity);
        const hip::device_buffer<word_table::entry> entries(capacity);
        const hip::device_buffer<unsigned long long> used(1);
        // A mutex of all-zero bytes is ready.
        HIPTHREADS_CHECK(
            hipMemset(static_cast<void*>(buckets.data()), 0, capacity * sizeof(word_table::bucket)));
        HIPTHREADS_CHECK(hipMemset(used.data(), 0, sizeof(unsigned long long)));

        fill({{bytes.data(), text.size()}, buckets.data(), entries.data(), used.data(), capacity});

        unsigned long long distinct = 0;
        HIPTHREADS_CHECK(hipMemcpy(&distinct, used.data(), sizeof distinct, hipMemcpyDeviceToHost));
        if (distinct > capacity) continue;
        std::vector<word_table::entry> found(distinct);
        HIPTHREADS_CHECK(
            hipMemcpy(found.data(), entries.data(), distinct * sizeof found[0], hipMemcpyDeviceToHost));
        word_counts counts;
        counts.reserve(found.size());
        for (const auto& [value, next] : found)
            counts.emplace_back(text.substr(value.start, value.length), value.count);
        return counts;
    }
}
