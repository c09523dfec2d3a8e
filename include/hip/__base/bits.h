// Arithmetic that device code cannot take from <bit> and <algorithm>.
#pragma once

#include <hip/__platform/platform.h>

namespace hipthreads::detail {

__host__ __device__ constexpr u64 bit(u32 index) { return u64{1} << index; }
__host__ __device__ constexpr u64 low_bits(u32 count) { return count < 64 ? bit(count) - 1 : ~u64{0}; }

// `bits` must not be zero.
__device__ inline u32 lowest_bit(u64 bits) { return static_cast<u32>(__popcll(~bits & (bits - 1))); }
__device__ inline u32 highest_bit(u64 bits) {
    return 63 - static_cast<u32>(__clzll(static_cast<long long>(bits)));
}

__device__ inline u32 count_bits(u64 bits) { return static_cast<u32>(__popcll(bits)); }

__device__ inline bool is_one_lane(lane_mask lanes) { return (lanes & (lanes - 1)) == 0; }

/// The set bit that has `rank` others under it. There must be one.
__device__ inline u32 nth_bit(u64 bits, u32 rank) {
    u32 index = 0;
    for (u32 step = 32; step != 0; step /= 2)
        index += count_bits(bits & low_bits(index + step)) <= rank ? step : 0;
    return index;
}

// By value: std::min and std::max take references, which device code cannot bind to a constant.
template <class T> __host__ __device__ constexpr T smaller(T a, T b) { return b < a ? b : a; }
template <class T> __host__ __device__ constexpr T larger(T a, T b) { return a < b ? b : a; }

/// Unlike `&&`, it lets the conditions' loads be in flight together, and takes one branch.
template <class... Flag> __device__ bool all_of(Flag... conditions) { return (conditions & ...); }

/// Multiplying by this spreads neighbouring numbers over the high bits: 2^64 over the golden ratio.
inline constexpr u64 scatter = 0x9e3779b97f4a7c15;

}  // namespace hipthreads::detail
