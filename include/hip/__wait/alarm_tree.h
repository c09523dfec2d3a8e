// The alarm tree records when the sweep must next look at each bucket of the parking lot.
#pragma once

#include <hip/__base/atomic.h>
#include <hip/__base/bits.h>
#include <hip/__base/clock.h>

namespace hipthreads::detail {

/// The tree has a leaf for each bucket, and each node is due no later than any of its children. An alarm is
/// never taken back, since a look in vain costs less. Whoever finds a node due claims it, which clears it,
/// and must then look at its children. Times are stored inverted, so that zeroed memory has no alarms.
class alarm_tree {
public:
    static constexpr u32 fan_out = 16;
    static constexpr u32 root = 0;

    /// `leaves` is a power of fan_out.
    __host__ __device__ static constexpr u32 nodes_above(u32 leaves) { return (leaves - 1) / (fan_out - 1); }

    __device__ void set_up(u64* nodes, u32 leaves) {
        nodes_ = nodes;
        first_leaf_ = nodes_above(leaves);
    }

    __device__ u32 leaf_of(u32 bucket) const { return first_leaf_ + bucket; }
    __device__ bool is_leaf(u32 node) const { return node >= first_leaf_; }
    __device__ u32 bucket_of(u32 leaf) const { return leaf - first_leaf_; }
    __device__ static u32 first_child(u32 node) { return fan_out * node + 1; }

    __device__ u64 time_of(u32 node) const {
        return ~platform::load<order::relaxed, scope::device>(address_of(node));
    }

    /// Makes a node and the nodes above it due by `time`.
    __device__ void set(u32 node, u64 time) {
        while (platform::fetch_max<order::release, scope::device>(address_of(node), ~time) < ~time &&
               node != root)
            node = (node - 1) / fan_out;
    }

    /// Returns false if another worker claimed the node first.
    __device__ bool claim(u32 node) {
        return platform::exchange<order::acquire, scope::device>(address_of(node), u64{0}) != 0;
    }

    /// Claims a node's due children, and makes the node due again with the earliest of the others. The caller
    /// must have claimed the node. Returns a bit for each child that it has claimed.
    __device__ u32 claim_due_children(u32 node, u64 now) {
        const u32 first = first_child(node);
        u64 times[fan_out];
        for (u32 child = 0; child < fan_out; ++child) times[child] = time_of(first + child);
        u32 due = 0;
        u64 next = no_time;
        for (u32 child = 0; child < fan_out; ++child) {
            due |= u32{times[child] <= now} << child;
            if (times[child] > now) next = smaller(next, times[child]);
        }
        if (next != no_time) set(node, next);
        u32 claimed = 0;
        for (; due != 0; due &= due - 1) claimed |= u32{claim(first + lowest_bit(due))} << lowest_bit(due);
        return claimed;
    }

private:
    __device__ u64* address_of(u32 node) const { return platform::in_global_memory(nodes_ + node); }

    u64* nodes_;
    u32 first_leaf_;
};

}  // namespace hipthreads::detail
