// Splitting a text into words, on the host or the device.
#pragma once

#include <hip/hip_runtime.h>

#include <cstddef>
#include <cstdint>

/// A word of the text, and how often it was seen.
struct word {
    std::size_t start;
    std::size_t length;
    std::uint64_t hash;
    unsigned long long count;
};

struct text_view {
    const char* bytes;
    std::size_t size;

    __host__ __device__ bool is_gap(std::size_t at) const {
        return at >= size || bytes[at] == ' ' || (bytes[at] >= '\t' && bytes[at] <= '\r');
    }

    __host__ __device__ bool are_same(const word& a, const word& b) const {
        if (a.hash != b.hash || a.length != b.length) return false;
        for (std::size_t offset = 0; offset < a.length; ++offset) {
            if (bytes[a.start + offset] != bytes[b.start + offset]) return false;
        }
        return true;
    }

    /// Where part `index` of `parts` begins. No word is cut.
    __host__ __device__ std::size_t start_of_part(std::size_t index, std::size_t parts) const {
        std::size_t at = size * index / parts;
        while (at != 0 && !is_gap(at)) ++at;
        return at;
    }

    /// Reads the next word before `end` and moves `at` past it. Its count is 0 if there is none.
    __host__ __device__ word next_word(std::size_t& at, std::size_t end) const {
        while (at < end && is_gap(at)) ++at;
        word found{at, 0, 0xcbf29ce484222325, at < end ? 1U : 0U};
        for (; at < end && !is_gap(at); ++at, ++found.length) {
            found.hash = (found.hash ^ static_cast<unsigned char>(bytes[at])) * 0x100000001b3;  // FNV-1a
        }
        return found;
    }

    /// Calls `add(word)` for the words of one part.
    template <class Add>
    __host__ __device__ void for_each_word(std::size_t index, std::size_t parts, Add add) const {
        const std::size_t end = start_of_part(index + 1, parts);
        for (std::size_t at = start_of_part(index, parts); at < end;) {
            if (const word next = next_word(at, end); next.count != 0) add(next);
        }
    }
};
