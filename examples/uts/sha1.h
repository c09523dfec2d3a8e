// SHA-1 (FIPS 180-4) of a few big-endian words, which fit in one block.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>

struct digest {
    std::uint32_t words[5];
};

__host__ __device__ inline std::uint32_t rotated(std::uint32_t word, int by) {
    return word << by | word >> (32 - by);
}

/// The rounds from `Round` on. They are unrolled, so that the block stays in registers.
template <int Round>
__host__ __device__ __forceinline__ digest mixed(digest state, std::uint32_t (&block)[16]) {
    const auto [a, b, c, d, e] = state.words;
    std::uint32_t& word = block[Round % 16];
    if (Round >= 16)
        word =
            rotated(block[(Round + 13) % 16] ^ block[(Round + 8) % 16] ^ block[(Round + 2) % 16] ^ word, 1);
    const std::uint32_t choice = Round < 20   ? (d ^ (b & (c ^ d))) + 0x5a827999
                                 : Round < 40 ? (b ^ c ^ d) + 0x6ed9eba1
                                 : Round < 60 ? ((b & c) | (d & (b | c))) + 0x8f1bbcdc
                                              : (b ^ c ^ d) + 0xca62c1d6;
    const digest next{{rotated(a, 5) + choice + e + word, a, rotated(b, 30), c, d}};
    if constexpr (Round == 79) {
        return next;
    } else {
        return mixed<Round + 1>(next, block);
    }
}

template <class... Words> __host__ __device__ digest sha1(Words... message) {
    const digest start{{0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0}};
    std::uint32_t block[16] = {message..., 0x80000000};
    block[15] = 32 * sizeof...(message);
    digest result = mixed<0>(start, block);
    for (int index = 0; index < 5; ++index) result.words[index] += start.words[index];
    return result;
}
