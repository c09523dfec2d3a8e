#pragma once

#include <hip/__support/result_slot.h>
#include <hip/__sync/lockable.h>

namespace hipthreads {
namespace detail {

/// One lane's turn with a plain mutex, which passes from lane to lane without being released. Returns whether
/// the wave still holds it.
template <class Section>
__device__ bool take_turn(lock_word& word, bool wave_holds_it, bool is_last, Section& section,
                          source_location where) {
    const caller self;
    if (wave_holds_it) {
        word.take_over(self);
    } else if (!word.lock(self, where)) {
        return false;
    }
    section();
    if (!word.expect_held_by(self, where)) return false;
    if (is_last) word.unlock(self);
    return !is_last;
}

/// One lane's turn with any other Lockable.
template <class Lockable, class Section>
__device__ bool take_turn(Lockable& mutex, bool /*wave_holds_it*/, bool /*is_last*/, Section& section,
                          source_location where) {
    if (exclusively::lock(mutex, where)) {
        section();
        exclusively::unlock(mutex, where);
    }
    return false;
}

/// Every one of `lanes` stays in both loops to their ends. Were a lane to break out, the optimiser could move
/// its turn behind the loop, where on AMD it would wait for siblings that are waiting for it.
template <class Lockable, class Section>
__device__ void take_turns(lane_mask lanes, lane_mask wanting, Lockable& mutex, Section& section,
                           source_location where) {
    const u32 lane = platform::lane_index();
    // Mutexes on the stacks of different lanes can have one address.
    const u64 key = platform::is_private(&mutex) ? lane : reinterpret_cast<u64>(&mutex);
    while (wanting != 0) {
        const u64 chosen = platform::broadcast(lanes, key, lowest_bit(wanting));
        const lane_mask group = platform::ballot(lanes, key == chosen) & wanting;
        if ((group & bit(lane)) != 0) {
            bool wave_holds_it = false;
            for (lane_mask turns = group; turns != 0; turns &= turns - 1) {
                bool kept = false;
                if (lowest_bit(turns) == lane) {
                    kept = detail::take_turn(mutex, wave_holds_it, turns == bit(lane), section, where);
                }
                platform::sync_lanes(group);
                wave_holds_it = platform::ballot(group, kept) != 0;
            }
        }
        wanting &= ~group;
        platform::reconverge();
    }
}

/// Runs `section` under the lock in each calling lane, unless that lane's lock is skipped as misuse.
template <class Section> __device__ void run_locked(lock_word& word, Section section, source_location where) {
    const lane_mask lanes = active_lanes(where);
    // A lane that holds the mutex would leave its siblings waiting before its own turn could find that out.
    const bool is_alone = (lanes & (lanes - 1)) == 0;
    const lane_mask wanting =
        is_alone ? lanes : platform::ballot(lanes, word.expect_not_held_by(caller(), where));
    detail::take_turns(lanes, wanting, word, section, where);
}

template <class Lockable, class Section>
__device__ void run_locked(Lockable& mutex, Section section, source_location where) {
    if constexpr (std::is_base_of_v<basic_mutex, Lockable> && takes_location<Lockable>) {
        detail::run_locked(mutex_access::word(mutex), section, where);
    } else {
        const lane_mask lanes = active_lanes(where);
        detail::take_turns(lanes, lanes, mutex, section, where);
    }
}

}  // namespace detail

/// Runs `fn` with `mutex` locked, and returns its result.
///
/// For any set of lanes, divergent or not, on the same or different mutexes. The wave holds one mutex at a
/// time, and the lanes that want it run `fn` in turn, each as its owner. So `fn` must not wait for a sibling
/// lane, as
/// __syncthreads does.
template <class Mutex, class Fn>
__device__ auto with_lock(Mutex& mutex, Fn&& fn,
                          detail::source_location where = detail::source_location::current())
    -> decltype(std::forward<Fn>(fn)()) {
    using result_type = decltype(std::forward<Fn>(fn)());
    if constexpr (std::is_void_v<result_type>) {
        detail::run_locked(mutex, [&] { std::forward<Fn>(fn)(); }, where);
    } else {
        detail::result_slot<std::remove_const_t<result_type>> result;
        bool has_run = false;
        const auto section = [&] {
            result.fill([&]() -> result_type { return std::forward<Fn>(fn)(); });
            has_run = true;
        };
        detail::run_locked(mutex, section, where);
        if (!has_run) {
            detail::report_fatal(
                misuse::recursive_lock,
                "with_lock could not lock, and has no result to return; to go on after misuse in "
                "test mode, give it a function that returns void",
                where);
        }
        result_type value = result.take();
        result.destroy();
        return static_cast<result_type&&>(value);
    }
}

}  // namespace hipthreads
