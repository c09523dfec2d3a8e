#pragma once

#include <hip/__wait/caller.h>

namespace hipthreads::detail {

__device__ HIPTHREADS_OUTLINED inline void sync_scattered_fibers(lane_mask lanes) {
    this_worker().constants.meet({}, static_cast<u32>(lanes));
    platform::sync_lanes(lanes);
}

/// Acts as platform::sync_lanes, but one of the lanes may wait in the library: the others then park with it.
__device__ inline void sync_fibers(lane_mask lanes) {
    if (platform::try_to_sync_lanes(lanes)) return;
    is_in_thread() ? sync_scattered_fibers(lanes) : platform::sync_lanes(lanes);
}

}  // namespace hipthreads::detail
