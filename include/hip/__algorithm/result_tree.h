#pragma once

#include <hip/__algorithm/carver.h>
#include <hip/__algorithm/lanes.h>

namespace hipthreads::detail {

/// Folds the results of a kernel's waves, a wave's width of them at a time: the last of each group to arrive
/// goes on to the next level. rocPRIM and CUB have no reduction that a worklist or a cancelled loop could end
/// in, and with this one a plain loop needs no second.
template <class Result> struct result_tree {
    void take_zeroed_room(carver& parts, u32 waves) { arrivals = parts.take_zeroed<u32>(waves / 16 + 4); }

    void take_room(carver& parts, u32 waves, bool holds_root) {
        cells = parts.take<Result>(waves + waves / 16 + 4);
        if (holds_root) root = parts.take<Result>();
    }

    /// Each lane of the kernel calls this.
    template <class Op> __device__ void fold(Result value, const Result& identity, const Op& op) const {
        const u32 width = platform::wave_size();
        u32 index = blockIdx.x * blockDim.y + threadIdx.y;
        Result* level = cells;
        u32* counts = arrivals;
        for (u32 count = gridDim.x * blockDim.y;; index /= width) {
            value = detail::fold_lanes(value, op);
            if (count == 1) break;
            const u32 first = index / width * width;
            const u32 members = smaller(count - first, width);
            const u64 arrived = from_lane_0([&] {
                ::new (static_cast<void*>(level + index)) Result(value);
                return fetch_add<order::acq_rel, scope::device>(counts[index / width], 1) + 1;
            });
            if (arrived != members) return;
            value = threadIdx.x < members ? level[first + threadIdx.x] : identity;
            level += count;
            count = (count - 1) / width + 1;
            counts += count;
        }
        if (threadIdx.x == 0) ::new (static_cast<void*>(root)) Result(value);
    }

    u32* arrivals;
    Result* cells;
    Result* root;
};

}  // namespace hipthreads::detail
