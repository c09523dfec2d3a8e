// shuffle(lanes, value, from): each of `lanes` gets the value of the lane that it names. Apart from
// platform.h because rocPRIM and CUB are slow to compile.
#pragma once

#include <hip/__platform/platform.h>

#if defined(HIPTHREADS_CPU_RUNTIME)
#include <cstring>
#elif defined(__HIP__)
#include <rocprim/intrinsics/warp_shuffle.hpp>
#else
#include <cub/util_ptx.cuh>
#endif

namespace hipthreads::detail::platform {

template <std::size_t Size> struct raw_words {
    u32 all[(Size + sizeof(u32) - 1) / sizeof(u32)];
};

template <class T> __device__ T shuffle([[maybe_unused]] lane_mask lanes, const T& value, u32 from) {
#if defined(HIPTHREADS_CPU_RUNTIME)
    T result = value;
    if constexpr (sizeof(T) <= sizeof(u64)) {
        u64 bits = 0;
        std::memcpy(&bits, __builtin_addressof(value), sizeof value);
        bits = broadcast(lanes, bits, from);
        std::memcpy(static_cast<void*>(__builtin_addressof(result)), &bits, sizeof result);
    } else {
        const u64 source = broadcast(lanes, reinterpret_cast<u64>(__builtin_addressof(value)), from);
        std::memcpy(static_cast<void*>(__builtin_addressof(result)), reinterpret_cast<const void*>(source),
                    sizeof result);
        sync_lanes(lanes);
    }
    return result;
#elif defined(__HIP__)
    return rocprim::warp_shuffle(value, static_cast<int>(from), static_cast<int>(wave_size()));
#else
    // CUB would call an operator& of the user's, so it is given only the bytes.
    raw_words<sizeof(T)> words{};
    ::memcpy(&words, __builtin_addressof(value), sizeof value);
    words = cub::ShuffleIndex<32>(words, static_cast<int>(from), static_cast<u32>(lanes));
    T result = value;
    ::memcpy(static_cast<void*>(__builtin_addressof(result)), &words, sizeof result);
    return result;
#endif
}

}  // namespace hipthreads::detail::platform
