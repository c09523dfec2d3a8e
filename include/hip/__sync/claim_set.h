// A claim_set holds all the mutexes of one call of `atomically`.
#pragma once

#include <hip/__sync/claims.h>

#include <utility>

namespace hipthreads::detail {

enum class claim_result : u32 {
    open,  ///< A claim is yet to be made.
    lost,
    won,
    over,  ///< The section has run, or was skipped as misuse.
};

template <std::size_t Index, class Claim> struct numbered_claim {
    Claim claim;
};

template <class Indices, class... Claims> class claim_set;

template <std::size_t... Index, class... Claims>
class claim_set<std::index_sequence<Index...>, Claims...> : numbered_claim<Index, Claims>... {
public:
    /// Sorts the claims, so that of the lanes that want the same mutexes, the first to win one wins all.
    __device__ __forceinline__ explicit claim_set(Claims... claims)
        : numbered_claim<Index, Claims>{claims}... {
        for_each_pair([](auto& earlier, auto& later) { earlier.order_before(later); });
        for_each_pair([](auto& earlier, auto& later) { earlier.absorb(later); });
    }

    /// Calls `act` on each claim, and leaves out repeats of a mutex.
    template <class Act> __device__ __forceinline__ void for_each(Act act) {
        ((numbered_claim<Index, Claims>::claim.is_needed() ? act(numbered_claim<Index, Claims>::claim)
                                                           : void()),
         ...);
    }

    /// Returns whether a claim is worth making.
    __device__ __forceinline__ bool seems_open(bool is_oldest) {
        for_each([](auto& each) { each.glance(); });
        return were_open(is_oldest);
    }

    /// After anything but a win, the caller must withdraw.
    __device__ __forceinline__ claim_result claim(bool is_oldest) {
        for_each([](auto& each) { each.claim(); });
        if (!were_open(is_oldest)) return claim_result::lost;
        bool has_had_effect = true;
        if (platform::may_drop_atomics)
            for_each([&](auto& each) { has_had_effect &= each.has_had_effect(); });
        return has_had_effect ? claim_result::won : claim_result::over;
    }

    __device__ __forceinline__ void withdraw() {
        for_each([](auto& each) { each.withdraw(); });
    }

    /// Runs the section and releases the mutexes. The calling lane must have won its claim.
    template <class Section>
    __device__ __forceinline__ void run(const caller& self, Section& section, source_location where) {
        for_each([](auto& each) { each.acquire(); });
        if (lock_order::is_on()) log(*this, where);
        for_each([&](auto& each) { each.sign(self); });
        section();
        // These loads overlap the fence.
        for_each([&](auto& each) { each.prepare_release(self); });
        platform::release_fence();
        bool was_held = true;
        for_each([&](auto& each) { was_held &= each.release(self); });
        if (lock_order::is_on()) for_each([](auto& each) { lock_order::note_unlock(&each.word()); });
        if (!was_held) report_unlock(where);
    }

private:
    __device__ HIPTHREADS_OUTLINED static void report_unlock(source_location where) {
        caller().count_lock();  // This undoes the count of the function's own unlock.
        report_misuse(misuse::unlock_not_owned,
                      "atomically's function unlocked one of the mutexes; leave that to atomically", where);
    }

    /// Calls `act` on each pair of claims that have the same type.
    template <class Act> __device__ __forceinline__ void for_each_pair(Act act) {
        (pair_with_later<Index>(numbered_claim<Index, Claims>::claim, act), ...);
    }

    template <std::size_t Earlier, class Claim, class Act>
    __device__ __forceinline__ void pair_with_later(Claim& earlier, Act act) {
        (pair_if<(Earlier < Index)>(earlier, numbered_claim<Index, Claims>::claim, act), ...);
    }

    template <bool IsInOrder, class Earlier, class Later, class Act>
    __device__ __forceinline__ static void pair_if([[maybe_unused]] Earlier& earlier,
                                                   [[maybe_unused]] Later& later, [[maybe_unused]] Act act) {
        if constexpr (IsInOrder && std::is_same_v<Earlier, Later>) act(earlier, later);
    }

    /// The oldest contender may pass all others that wait, so it ignores promises.
    __device__ __forceinline__ bool were_open(bool is_oldest) {
        bool are_open = true;
        for_each(
            [&](auto& each) { are_open &= all_of(!each.is_blocked(), is_oldest || !each.is_promised()); });
        return are_open;
    }

    __device__ HIPTHREADS_OUTLINED static void log(claim_set claims, source_location where) {
        u32 count = 0;
        claims.for_each([&](auto& each) {
            each.log(where);
            count += is_local(&each.word()) ? 0 : 1;
        });
        lock_order::note_group(count);
    }
};

}  // namespace hipthreads::detail
