#pragma once

#include <hip/__base/atomic.h>

namespace hipthreads::detail {

/// A loop offers *places* in its team here, and a worker that claims one starts a member. So any number of
/// workers can join a loop at once, where the run queue would need an entry for each. There is room for one
/// offer. All-zero bytes are an empty board.
///
/// A team is aligned to 128 bytes. It counts all its places as members, so it outlasts the offer. It gets on
/// the board at most once, so its address names one offer.
class offer_board {
public:
    __device__ u32 places() const {
        return static_cast<u32>(larger(places_in(load<order::relaxed, scope::device>(offer_)), 0));
    }

    /// Returns false if another offer is up. Otherwise it releases all that the caller has written.
    __device__ bool try_to_offer(const void* team, u32 count) {
        const auto address = reinterpret_cast<u64>(team);
        if (compare_exchange<order::relaxed, scope::device>(owner_, 0, address) != 0) return false;
        // The fence also makes the compare-exchange an acquire, so that this comes after the last withdrawal.
        platform::full_fence();
        store<order::relaxed, scope::device>(offer_, count * one_place | address / alignment);
        return true;
    }

    /// Returns the team that the caller now has a place in, or null. The caller must have seen a place, so
    /// that the count goes only a little below zero.
    __device__ void* try_to_claim() {
        const u64 before = fetch_sub<order::relaxed, scope::device>(offer_, one_place);
        if (places_in(before) <= 0) return nullptr;
        const u64 address = before % one_place * alignment;
        acquire_after<scope::device>(offer_);
        // Relaxed is enough: the acquire keeps this after the claim, so the next offer comes after that too.
        if (places_in(before) == 1) compare_exchange<order::relaxed, scope::device>(owner_, address, 0);
        return reinterpret_cast<void*>(address);
    }

    /// A member calls this to take its team's offer down. Returns how many places no worker had claimed.
    /// The release keeps the clearing of this offer before the next offer.
    __device__ u32 withdraw(const void* team) {
        const auto address = reinterpret_cast<u64>(team);
        const u64 seen = load<order::relaxed, scope::device>(offer_);
        if (seen % one_place != address / alignment || places_in(seen) <= 0 ||
            compare_exchange<order::relaxed, scope::device>(owner_, address, is_withdrawing) != address) {
            return 0;
        }
        const int left = places_in(exchange<order::relaxed, scope::device>(offer_, 0));
        store<order::release, scope::device>(owner_, 0);
        return static_cast<u32>(larger(left, 0));
    }

private:
    static constexpr u64 alignment = 128;
    static constexpr u32 shift = 44;
    static constexpr u64 one_place = bit(shift);
    static constexpr u64 is_withdrawing = 1;

    __device__ static int places_in(u64 offer) {
        return static_cast<int>(static_cast<long long>(offer) >> shift);
    }

    alignas(128) u64 offer_;  ///< This has the signed number of places, above the team's address.
    alignas(128) u64 owner_;  ///< This is the address of the team whose offer is up, or 0.
};

}  // namespace hipthreads::detail
