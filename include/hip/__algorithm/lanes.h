// This header has what the lanes of a whole wave do together. In an algorithm, threadIdx.x is the lane.
#pragma once

#include <hip/__platform/shuffle.h>
#include <hip/__wait/sync_fibers.h>

namespace hipthreads::detail {

/// A trivially copyable value, which need have no default constructor.
template <class T> struct item_bytes {
    item_bytes() = default;
    __device__ explicit item_bytes(const T& value) { ::new (static_cast<void*>(bytes)) T(value); }

    __host__ __device__ T& get() { return *reinterpret_cast<T*>(bytes); }

    alignas(T) unsigned char bytes[sizeof(T)];
};

/// As a block's number of lanes: the block has whole waves, and each lane has an item of its own.
inline constexpr u32 by_lane = ~u32{0};

// These take the lanes of the block, since one that is narrower than a wave has only a part of one.

template <u32 Lanes = by_lane> __device__ u32 wave_width() {
    return smaller(platform::wave_size(), u32{Lanes});
}
template <u32 Lanes = by_lane> __device__ lane_mask whole_wave() { return low_bits(wave_width<Lanes>()); }
template <u32 Lanes = by_lane> __device__ void sync_wave() { platform::sync_lanes(whole_wave<Lanes>()); }

template <u32 Lanes = by_lane> __device__ lane_mask lanes_where(bool holds) {
    return platform::ballot(whole_wave<Lanes>(), holds);
}

/// Calls `fn` in lane 0, and returns its result to the whole wave.
template <u32 Lanes = by_lane, class Fn> __device__ u64 from_lane_0(Fn fn) {
    const u64 result = threadIdx.x == 0 ? u64{fn()} : 0;
    sync_fibers(whole_wave<Lanes>());
    return platform::broadcast(whole_wave<Lanes>(), result, 0);
}

__device__ inline u32 rank_in(lane_mask lanes) { return count_bits(lanes & low_bits(threadIdx.x)); }

/// With this any set of lanes merge their objects with no lock. It leaves `own` at `place` and returns null,
/// or else takes away the one that is there. The caller merges that, and tries again.
template <class T> __device__ T* leave_or_pair(u64& place, T* own) {
    u64 other = 0;
    while (other == 0 &&
           compare_exchange<order::release, scope::device>(place, 0, reinterpret_cast<u64>(own)) != 0)
        other = exchange<order::acquire, scope::device>(place, 0);
    return reinterpret_cast<T*>(other);
}

/// The result is `op` over the values of all lanes, in lane 0.
template <class T, class Op> __device__ T fold_lanes(T value, const Op& op) {
    for (u32 distance = platform::wave_size() / 2; distance != 0; distance /= 2) {
        sync_fibers(whole_wave());
        item_bytes<T> other = platform::shuffle(whole_wave(), item_bytes<T>(value), threadIdx.x ^ distance);
        if (threadIdx.x < distance) value = op(value, other.get());
    }
    sync_fibers(whole_wave());
    return value;
}

}  // namespace hipthreads::detail
