#pragma once

#include <hip/__sync/contention.h>
#include <hip/__sync/with_lock.h>

#include <utility>

namespace hipthreads {
namespace detail {

/// Every lane stays in the loop to its end; see in_turn.
template <class Section, class... Claims>
__device__ __forceinline__ void run_claimed(Section section, source_location where, Claims... each) {
    const lane_mask lanes = active_lanes(where);
    const claim_set<std::index_sequence_for<Claims...>, Claims...> claims(each...);
    // Each step works on a copy, so that its notes take no registers afterwards.
    auto first_try = claims;
    attempts so_far{first_try.claim(false)};
    const caller self;
    if (so_far.latest != claim_result::won) first_try.withdraw();
    expect_effect(so_far.latest != claim_result::skipped, where);
    self.count_lock();
    for (;;) {
        if (auto held = claims; so_far.latest == claim_result::won) held.run(self, section, where);
        sync_fibers(lanes);
        if (platform::ballot(lanes, so_far.latest == claim_result::lost) == 0) return self.count_unlock();
        so_far = detail::contend(claims, so_far, lanes, where);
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

/// The first parameter of `atomically`, which notes the caller's place.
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

/// Among the mutexes of `atomically`, takes this one as a reader.
__device__ inline detail::shared_claim shared(detail::basic_shared_mutex& mutex) {
    return detail::shared_claim(mutex, false);
}

/// `atomically(mutexes..., fn)` takes all the mutexes or none, runs `fn` and returns its result.
///
/// For any set of lanes. Those whose mutexes differ run `fn` at the same time, so it must not wait. A mutex
/// that is named twice is taken once, and exclusively if either asks so.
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

}  // namespace hipthreads
