// On the device, check::lock_order collects each pair of mutexes that were held together, once. The host
// looks for the cycles.
#pragma once

#include <hip/__report/record.h>

namespace hipthreads::detail {

/// `second` was waited for by a lane that held `first`.
struct lock_pair {
    struct acquisition {
        const void* mutex;
        u32 identity;  ///< Unlike the address, it differs for a mutex that is made in another's place.
        u32 line;
        char file[128];
    };

    acquisition first;
    acquisition second;
    report_origin origin;
    char function[64];
};

/// A new log is all zeros. Its tables are hashed, and only holders are ever removed.
struct order_log {
    static constexpr u32 most_holders = 1 << 15;
    static constexpr u32 most_held = 16;
    static constexpr u32 most_mutexes = 1 << 16;
    static constexpr u32 most_pairs = 1 << 16;

    struct held_mutex {
        const void* mutex;
        source_location where;
    };

    /// Only its own lane uses it.
    struct holder {
        u32 count;
        held_mutex held[most_held];
    };

    order_log* outer;  ///< It is the log of the recorder that was there before this one.

    u64 holder_ids[most_holders];
    holder holders[most_holders];

    /// These are the parts that `clear` forgets.
    struct findings {
        u32 pair_count;
        u32 is_full;
        u64 addresses[most_mutexes];
        u32 generations[most_mutexes];
        u64 pair_keys[2 * most_pairs];
    } found;
    lock_pair pairs[most_pairs];
};

#if HIPTHREADS_SHARES_GLOBALS
/// This is the log of the newest misuse_recorder that has one.
HIPTHREADS_PER_MODULE inline __device__ order_log* newest_order_log = nullptr;
/// This says whether there is such a log. Every lock reads it, and a constant costs nothing.
HIPTHREADS_PER_MODULE inline __constant__ u32 has_order_log = 0;
/// This counts the lanes that are in a log, which the host waits for before it frees one.
HIPTHREADS_PER_MODULE inline __device__ u32 order_log_users = 0;
#endif

}  // namespace hipthreads::detail
