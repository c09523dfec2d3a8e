// Inner loops that the lanes of a wave share, whatever the length of each.
#pragma once

#include <hip/__algorithm/lanes.h>
#include <hip/__wait/private_address.h>

namespace hipthreads::detail {

/// The integers between two bounds, in their common type.
template <class First, class Last> struct integer_range {
    static_assert(std::is_integral_v<First> && std::is_integral_v<Last>,
                  "these bounds must be integers; for a range of items use hip::parallel_for_each");
    using index = std::common_type_t<First, Last>;

    __host__ __device__ integer_range(First from, Last to) : first(static_cast<index>(from)) {
        if constexpr (std::is_signed_v<Last> && !std::is_signed_v<index>) {
            if (to < 0) return;
        }
        if (first < static_cast<index>(to))
            count = static_cast<u64>(static_cast<index>(to)) - static_cast<u64>(first);
    }

    index first;
    u64 count = 0;
};

template <class Index> __device__ Index index_at(Index first, u64 offset) {
    const u64 sum = static_cast<u64>(first) + offset;
    return static_cast<Index>(sum);
}

/// The lanes that come here together put their steps in one row, and each takes every so-manyth. It calls
/// `take(work, offset)` with a copy of the `work` of the lane that owns the step.
///
/// Inline, as the CPU back end tells by the instruction which lanes have come to the same place.
template <class Work, class Take>
__device__ __forceinline__ void share_steps(u64 count, const Work& work, Take take) {
    const lane_mask lanes = platform::lanes_at_hand();
    // A step sees what its owner wrote before.
    platform::sync_lanes(lanes);
    const u32 lane = platform::lane_index();
    const u32 sharers = count_bits(lanes);
    const auto at_or_under = [lanes](u32 other) {
        const lane_mask under = lanes & low_bits(other + 1);
        return under != 0 ? highest_bit(under) : lowest_bit(lanes);
    };

    // A prefix sum by pointer jumping, since the lanes need not be neighbours.
    struct run {
        u64 steps;
        u32 lanes;
        u32 lane_before;
    };
    const u32 rank = count_bits(lanes & low_bits(lane));
    run own{count, 1, at_or_under(larger(lane, 1U) - 1)};
    for (u32 reached = 1; reached < sharers; reached *= 2) {
        const run before = platform::shuffle(lanes, own, own.lane_before);
        if (own.lanes <= rank) own = {own.steps + before.steps, own.lanes + before.lanes, before.lane_before};
    }
    const u64 total = platform::broadcast(lanes, own.steps, highest_bit(lanes));
    struct offer {
        u64 start;
        item_bytes<Work> work;
    };
    const offer offered{own.steps - count, item_bytes<Work>(work)};

    HIPTHREADS_ROLLED
    for (u64 done = 0; done < total; done += sharers) {
        const u64 step = done + rank;
        u32 owner = 0;
        for (u32 distance = platform::wave_size() / 2; distance != 0; distance /= 2)
            owner +=
                platform::shuffle(lanes, offered.start, at_or_under(owner + distance)) <= step ? distance : 0;
        offer taken = platform::shuffle(lanes, offered, at_or_under(owner));
        if (step < total) take(static_cast<const Work&>(taken.work.get()), step - taken.start);
        sync_fibers(lanes);
    }
}

/// The member `for_each` of a loop and of a feeder. `extra` is that of the lane which takes the step.
template <class First, class Last, class Step, class... Extra>
__device__ __forceinline__ void for_each_step(First first, Last last, const Step& step, source_location where,
                                              Extra&... extra) {
    static_assert(std::is_trivially_copyable_v<Step>, "the step of for_each must be trivially copyable");
    if (!expect(reach::of(step).has_block(), misuse::private_address,
                "the step of for_each refers to a local variable, which the lane that takes it cannot reach; "
                "capture by value, and use the feeder that the step is given",
                where)) {
        return;
    }
    using range = integer_range<First, Last>;
    struct steps {
        typename range::index first;
        Step step;
    };
    const range own(first, last);
    const auto take = [&](const steps& some, u64 offset) {
        static_cast<void>(some.step(detail::index_at(some.first, offset), extra...));
    };
    const steps all{own.first, step};
    if (detail::is_safer_in_own_lane(step)) {
        for (u64 offset = 0; offset < own.count; ++offset) take(all, offset);
    } else {
        detail::share_steps(own.count, all, take);
    }
}

}  // namespace hipthreads::detail
