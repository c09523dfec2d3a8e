// How long any waiter rests between two looks, on the host and on the device.
#pragma once

#include <hip/__base/bits.h>

namespace hipthreads::detail {

/// Returns the nanoseconds to rest after `waited` of them have passed in vain. The rest is one `share`th of
/// that time, so a wait ends at most that part too late. With a share of 1, each rest doubles the wait.
__host__ __device__ constexpr u64 back_off(u64 waited, u64 shortest, u64 longest, u64 share = 8) {
    return larger(shortest, smaller(waited / share, longest));
}

/// Two lanes may read the clock in either order, so `then` can be the later time.
__host__ __device__ constexpr u64 time_since(u64 then, u64 now) { return now - smaller(now, then); }

}  // namespace hipthreads::detail
