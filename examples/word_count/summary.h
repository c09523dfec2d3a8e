#pragma once

#include <algorithm>
#include <iomanip>
#include <iostream>

#include "count_words.h"

/// The ten most frequent words, and a last line with the totals.
inline void print_summary(word_counts counts) {
    const auto listed =
        counts.begin() + static_cast<std::ptrdiff_t>(std::min<std::size_t>(counts.size(), 10));
    std::partial_sort(counts.begin(), listed, counts.end(), [](const auto& a, const auto& b) {
        return a.second != b.second ? a.second > b.second : a.first < b.first;
    });
    std::for_each(counts.begin(), listed, [](const auto& entry) {
        std::cout << std::setw(10) << entry.second << ' ' << entry.first << '\n';
    });
    std::uint64_t total = 0;
    for (const auto& entry : counts) total += entry.second;
    std::cout << total << " words, " << counts.size() << " distinct\n";
}
