// The waves of a kernel hand each other work through the types in this header.
#pragma once

#include <hip/__algorithm/chunk_pool.h>
#include <hip/__algorithm/lanes.h>

namespace hipthreads::detail {

/// The waves of one kernel, each of which is a block, or the first of one. This is a handle, which the kernel
/// gets as an argument.
///
/// A wave with no work asks for a gift: it puts its number in a ring, counts itself as hungry, and polls its
/// own seat. A wave with work to spare takes one from that count, and with it the right to the next number in
/// the ring. So work moves only to a wave that runs and has none, and no wave waits for one that is not
/// resident. A wave asks once at a time, so the ring cannot overflow.
struct kernel_sharing {
    /// Every wave begins by looking for work itself.
    static constexpr bool starts_alone = false;
    /// The gift that says that all work is done.
    static constexpr u64 over = 1;

    /// All-zero bytes are a new one, as for `seat`.
    struct state {
        alignas(128) u32 hungry;  ///< It is under zero for a moment when too many have tried to take one.
        alignas(128) u64 asks;
        alignas(128) u64 gifts;
    };

    struct seat {
        u64 gift;
        u32 in_ring;  ///< The ring's slot of the same number: one more than a hungry wave's, or 0.
    };

    __device__ u32 size() const { return gridDim.x; }
    __device__ const chunk_pool* pool() const { return &chunks; }
    __device__ void release(void* chunk, u32 /*size*/) const { chunks.release(chunk); }

    /// One lane of the wave calls this.
    __device__ void ask() const {
        u32& slot = seats[fetch_add<order::relaxed, scope::device>(shared->asks, 1) % size()].in_ring;
        while (compare_exchange<order::relaxed, scope::device>(slot, 0, blockIdx.x + 1) != 0)
            platform::pause(0);
        fetch_add<order::relaxed, scope::device>(shared->hungry, 1);
    }

    /// The lane that asked calls this. It returns 0 if there is no gift yet.
    __device__ u64 look_for_gift() const {
        u64& own = seats[blockIdx.x].gift;
        return load<order::relaxed, scope::device>(own) != 0 ? exchange<order::acquire, scope::device>(own, 0)
                                                             : 0;
    }

    /// Between two looks. A gift that comes soon is found soon, and many idle waves do not slow the busy
    /// ones.
    __device__ static void rest(u32& nanoseconds) {
        platform::pause(nanoseconds);
        nanoseconds = smaller(nanoseconds + 20, 500U);
    }

    /// The whole wave calls this.
    template <u32 Lanes> __device__ u64 next_gift() const {
        return from_lane_0<Lanes>([this] {
            ask();
            u64 gift = 0;
            for (u32 nanoseconds = 0; (gift = look_for_gift()) == 0;) rest(nanoseconds);
            return gift;
        });
    }

    /// Returns whether some waves have had no gift yet.
    __device__ bool is_spreading() const {
        return load<order::relaxed, scope::device>(shared->gifts) < size();
    }

    /// Any set of lanes may call this. Each that gets true must then `give`. `ahead` of its siblings go
    /// first.
    __device__ bool claim_taker(u32 ahead = 0) const {
        if (static_cast<int>(load<order::relaxed, scope::device>(shared->hungry) - ahead) <= 0) return false;
        if (static_cast<int>(fetch_sub<order::relaxed, scope::device>(shared->hungry, 1)) > 0) return true;
        fetch_add<order::relaxed, scope::device>(shared->hungry, 1);
        return false;
    }

    __device__ void give(u64 gift) const { give_to(find_taker(), gift); }

    // The two halves of `give`.

    __device__ u32 find_taker() const {
        u32& slot = seats[fetch_add<order::relaxed, scope::device>(shared->gifts, 1) % size()].in_ring;
        // The slot is empty only while a wave that has drawn it is about to fill it.
        u32 found = 0;
        while ((found = exchange<order::relaxed, scope::device>(slot, 0)) == 0) platform::pause(0);
        return found - 1;
    }

    __device__ void give_to(u32 taker, u64 gift) const {
        store<order::release, scope::device>(seats[taker].gift, gift);
    }

    /// The whole wave calls this. The end also reaches the waves that have yet to start.
    template <u32 Lanes = by_lane> __device__ void end() const {
        for (u32 wave = threadIdx.x; wave < size(); wave += wave_width<Lanes>())
            store<order::relaxed, scope::device>(seats[wave].gift, over);
    }

    state* shared;
    seat* seats;
    chunk_pool chunks;
};

}  // namespace hipthreads::detail
