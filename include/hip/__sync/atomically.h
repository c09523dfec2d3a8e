// Users get these names from <hip/mutex>.
#pragma once

#include <hip/__sync/contention.h>
#include <hip/__sync/with_lock.h>

#include <utility>

namespace hipthreads {
namespace detail {

/// Runs `section` under all the claims. Every lane stays in the loop to its end; in_turn says why.
template <class Section, class... Claims>
__device__ __forceinline__ void run_claimed(Section section, source_location where, Claims... each) {
    const lane_mask lanes = active_lanes(where);
    const claim_set<std::index_sequence_for<Claims...>, Claims...> claims(each...);
    const caller self;
    self.count_lock();
    attempts so_far{claim_result::open};
    // Where most lanes win, the others try again at once, which costs less than a call.
    for (u32 quick_rounds = 8;;) {
        // Each step works on a copy of the claims, so that what it notes takes no registers afterwards.
        if (auto attempt = claims; so_far.latest == claim_result::open) {
            so_far.latest = attempt.claim(false);
            if (so_far.latest != claim_result::won) attempt.withdraw();
            expect_effect(so_far.latest != claim_result::over, where);
        }
        if (auto held = claims; so_far.latest == claim_result::won) {
            held.run(self, section, where);
            so_far.latest = claim_result::over;
        }
        sync_fibers(lanes);
        const u32 waiting = count_bits(platform::ballot(lanes, so_far.latest != claim_result::over));
        if (waiting == 0) return self.count_unlock();
        quick_rounds = quick_rounds != 0 && 4 * waiting <= 3 * count_bits(lanes) ? quick_rounds - 1 : 0;
        if (quick_rounds == 0) {
            so_far = detail::contend(claims, so_far, lanes, where);
        } else if (so_far.latest == claim_result::lost) {
            so_far.latest = claim_result::open;
        }
    }
}

template <class Mutex, class Base>
inline constexpr bool locks_as = locks_as_ours<Mutex> && std::is_convertible_v<Mutex*, Base*>;

template <class Mutex>
using claim_for = std::conditional_t<std::is_convertible_v<Mutex*, const shared_claim*> ||
                                         std::is_convertible_v<Mutex*, basic_shared_mutex*>,
                                     shared_claim, exclusive_claim>;

template <class Mutex> __device__ claim_for<Mutex> claim_of(Mutex& mutex) {
    static_assert(std::is_convertible_v<Mutex*, const shared_claim*> || locks_as<Mutex, basic_mutex> ||
                      locks_as<Mutex, basic_recursive_mutex> || locks_as<Mutex, basic_shared_mutex>,
                  "hip::atomically takes this library's mutexes, or hip::shared(mutex), and then a function");
    return claim_for<Mutex>(mutex);
}

/// This is the first parameter of `atomically`. It notes the caller's source location.
template <class Claim> struct located_claim {
    template <class Mutex>
    struct if_its_own : std::enable_if<std::is_same_v<claim_for<std::remove_reference_t<Mutex>>, Claim>> {};

    template <class Mutex, class = typename if_its_own<Mutex>::type>
    __device__ located_claim(Mutex&& mutex, source_location place = source_location::current())
        : claim(detail::claim_of(mutex)), where(place) {}

    Claim claim;
    source_location where;
};

/// Moves the arguments to the back one by one, as claims, until the function is in front.
template <std::size_t Mutexes, class Next, class... Rest>
__device__ __forceinline__ decltype(auto) call_claimed(source_location where, Next&& next, Rest&&... rest) {
    if constexpr (Mutexes != 0) {
        return detail::call_claimed<Mutexes - 1>(where, std::forward<Rest>(rest)..., detail::claim_of(next));
    } else {
        return detail::call_under_lock([&](auto section) { detail::run_claimed(section, where, rest...); },
                                       std::forward<Next>(next), where);
    }
}

}  // namespace detail

/// Marks a shared_mutex or shared_timed_mutex among the arguments of atomically() as one to take as a reader.
__device__ inline detail::shared_claim shared(detail::basic_shared_mutex& mutex) {
    return detail::shared_claim(mutex, false);
}

/// \{
/// `atomically(mutexes..., fn)` runs `fn` with all the mutexes locked, and returns its result.
///
/// Threads and kernels may call it, from any set of lanes. Lanes whose mutexes differ run `fn` at the same
/// time, so `fn` must not wait. It suits many mutexes that few lanes want each, and with_lock() suits a few
/// that most lanes want.
///
/// It takes this library's mutexes, or `shared(mutex)` for a reader. It holds none while it waits, so their
/// order does not matter. A mutex that is named twice is taken once, and exclusively if either argument asks
/// for that.
///
/// It reports misuse::recursive_lock if the caller is already the owner of one that is not recursive, and
/// misuse::unlock_not_owned if `fn` unlocks one.
template <class Next, class... Rest>
__device__ __forceinline__ decltype(auto) atomically(detail::located_claim<detail::exclusive_claim> first,
                                                     Next&& next, Rest&&... rest) {
    return detail::call_claimed<sizeof...(rest)>(first.where, std::forward<Next>(next),
                                                 std::forward<Rest>(rest)..., first.claim);
}

template <class Next, class... Rest>
__device__ __forceinline__ decltype(auto) atomically(detail::located_claim<detail::shared_claim> first,
                                                     Next&& next, Rest&&... rest) {
    return detail::call_claimed<sizeof...(rest)>(first.where, std::forward<Next>(next),
                                                 std::forward<Rest>(rest)..., first.claim);
}
/// \}

HIPTHREADS_HOST_CANNOT_LOCK(void atomically(Any&&...))

}  // namespace hipthreads
