// This header decides how long a waiter rests between two polls, on the host and on the device.
#pragma once

#include <hip/__base/bits.h>

namespace hipthreads::detail {

/// Returns the nanoseconds to rest after waiting for `waited` nanoseconds. The rest is `waited / share`, so a
/// wait ends at most that fraction too late. With a share of 1, each rest doubles the time waited.
__host__ __device__ constexpr u64 back_off(u64 waited, u64 shortest, u64 longest, u64 share = 8) {
    return larger(shortest, smaller(waited / share, longest));
}

/// Returns 0 if `then` is the later time, as it can be when two lanes read the clock.
__host__ __device__ constexpr u64 time_since(u64 then, u64 now) { return now - smaller(now, then); }

}  // namespace hipthreads::detail
