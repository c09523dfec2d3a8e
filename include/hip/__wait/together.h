// Lets a wave act once for all its lanes. If each of 100,000 lanes retried its own compare-exchange, only one
// would succeed in each round.
#pragma once

#include <hip/__base/anywhere.h>
#include <hip/__wait/caller.h>

namespace hipthreads::detail {

/// Returns 24 bits that differ from lane to lane, and from moment to moment.
__device__ inline u32 random_bits() {
    return static_cast<u32>(((caller().id + platform::nanoseconds()) * scatter) >> 40);
}

/// Rests for a random time. Waves keep time so exactly that two could make way for each other for ever.
__device__ HIPTHREADS_OUTLINED inline void step_aside(u32 attempt) {
    platform::pause(random_bits() & static_cast<u32>(low_bits(8 + smaller(attempt, 10U))));
}

/// Returns a key that is equal in lanes that mean one object. Objects on different stacks share addresses.
__device__ inline u64 key_of_object(const void* address) {
    return platform::is_private(address) ? u64{platform::lane_index()} : reinterpret_cast<u64>(address);
}

/// Groups the lanes that come together and have the same key as the first of them. Any other lane is alone.
class lane_group {
public:
    // This is inline because the CPU back end tells by the instruction which lanes have come together.
    __device__ __forceinline__ explicit lane_group(const void* address)
        : lane_group(key_of_object(address)) {}

    __device__ __forceinline__ explicit lane_group(u64 key) : lane_group(platform::lanes_at_hand(), key) {}

    /// Each of `lanes` must call this. All their keys must match.
    template <class... Keys>
    __device__ __forceinline__ lane_group(lane_mask lanes, u64 key, Keys... more) : lanes_(lanes) {
        if (is_alone()) return;
        const auto matches = [lanes](u64 own) {
            return platform::broadcast(lanes, own, lowest_bit(lanes)) == own;
        };
        const bool joins = all_of(matches(key), matches(more)...);
        const lane_mask joined = platform::ballot(lanes, joins);
        lanes_ = joins ? joined : bit(platform::lane_index());
    }

    __device__ lane_mask lanes() const { return lanes_; }
    __device__ bool is_alone() const { return is_one_lane(lanes_); }
    __device__ u32 size() const { return count_bits(lanes_); }
    /// Returns how many lanes of the group come before the caller.
    __device__ u32 rank() const { return count_bits(lanes_ & low_bits(platform::lane_index())); }

    __device__ void sync() const { platform::sync_lanes(lanes_); }

    /// Runs `act` in the group's first lane, and returns its result in all. Each lane of the group must call
    /// this, and `act` sees what all of them have written.
    template <class Act> __device__ u64 once(Act act) const {
        if (!is_alone()) sync();
        const u64 result = rank() == 0 ? u64{act()} : 0;
        if (is_alone()) return result;
        sync();
        return platform::broadcast(lanes_, result, lowest_bit(lanes_));
    }

    /// Passes `value` through each lane's `change` in turn. Sets `before` to what the caller's was given.
    template <class Change> __device__ u64 fold(u64 value, u64& before, Change change) const {
        before = value;
        if (is_alone()) return change(value);
        HIPTHREADS_ROLLED
        for (lane_mask left = lanes_; left != 0; left &= left - 1) {
            if (lowest_bit(left) == platform::lane_index()) before = value;
            value = platform::broadcast(lanes_, change(value), lowest_bit(left));
        }
        return value;
    }

private:
    lane_mask lanes_;
};

template <order O, class Change>
__device__ HIPTHREADS_OUTLINED u64 update_in_groups(u64& word, Change change) {
    const lane_group group(&word);
    for (u32 attempt = 0;; ++attempt) {
        const u64 seen = group.once([&] { return load<order::relaxed, scope::device>(word); });
        u64 before = 0;
        const u64 desired = group.fold(seen, before, change);
        if (desired == seen ||
            group.once([&] { return compare_exchange<O, scope::device>(word, seen, desired); }) == seen)
            return before;
        step_aside(attempt);
    }
}

/// Acts as `update` on a user's word that any number of lanes may change at once. `O` does not acquire.
template <order O, class Change> __device__ u64 update_together(u64& word, Change change) {
    if (!platform::has_atomics(&word)) return detail::replace(word, change(word));
    const u64 seen = load<order::relaxed, scope::device>(word);
    const u64 desired = change(seen);
    const bool is_done = desired == seen || compare_exchange<O, scope::device>(word, seen, desired) == seen;
    return is_done ? seen : detail::update_in_groups<O>(word, change);
}

}  // namespace hipthreads::detail
