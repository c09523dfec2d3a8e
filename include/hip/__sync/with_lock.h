// Users get these names from <hip/mutex>.
#pragma once

#include <hip/__base/invoke.h>
#include <hip/__base/result_slot.h>
#include <hip/__sync/lockable.h>

namespace hipthreads {
namespace detail {

/// Calls `turn` in each lane of `group`, one after another. Each of `lanes` stays in the loop to its end:
/// were a lane to break out, the optimiser could move its turn behind the loop, where on AMD it would wait
/// for siblings that are waiting for it.
template <class Turn> __device__ void in_turn(lane_mask lanes, lane_mask group, Turn turn) {
    const u32 lane = platform::lane_index();
    const u32 count = count_bits(group);
    const u32 own = (group & bit(lane)) != 0 ? count_bits(group & low_bits(lane)) : count;
    const auto go_round = [&](auto sync) {
        for (u32 current = 0; current < count; ++current) {
            if (current == own) turn();
            sync();
        }
    };
    // A lane that waits for a parked sibling must park too. Only threads allow for that, since it would slow
    // an ordinary kernel's turns by half.
    if (platform::lanes_progress_alone && is_in_thread()) return go_round([=] { sync_fibers(lanes); });
    go_round([=] { platform::sync_lanes(lanes); });
}

/// Serves a group of lanes that want one plain mutex, which passes from lane to lane without being released.
/// Returns the lanes that are done: only the first, if its lock was skipped as misuse.
template <class Section>
__device__ lane_mask serve(lane_mask lanes, lane_mask group, const caller& self, lock_word& word,
                           Section& section, source_location where) {
    const u32 first = lowest_bit(group);
    const bool is_first = platform::lane_index() == first;
    const bool follows = !is_first && (group & bit(platform::lane_index())) != 0;
    const bool has_locked = is_first && word.lock_as([&] { return self; }, where);
    if (platform::lanes_progress_alone && !self.is_thread) {
        platform::sync_lanes(lanes);
    } else {
        sync_fibers(lanes);
    }
    if (platform::ballot(lanes, has_locked) == 0) return bit(first);
    if (lock_order::is_on()) {
        if (follows) lock_order::note_lock(&word, true, false, where);
        platform::sync_lanes(lanes);
    }
    detail::in_turn(lanes, group, [&] { word.take_turn(self, section, where); });
    if (is_first) word.unlock(self);
    if (lock_order::is_on() && follows) lock_order::note_unlock(&word);
    platform::sync_lanes(lanes);  // No lane may return with the mutex still in its name.
    return group;
}

/// Serves a group of lanes that want any other Lockable, which each lane locks and unlocks itself.
template <class Lockable, class Section>
__device__ lane_mask serve(lane_mask lanes, lane_mask group, const caller& /*self*/, Lockable& mutex,
                           Section& section, source_location where) {
    detail::in_turn(lanes, group, [&] {
        if (!exclusively::lock(mutex, where)) return;
        section();
        exclusively::unlock(mutex, where);
    });
    return group;
}

/// Serves the lanes of `wanting`, one mutex at a time. Each of `lanes` must call.
template <class Lockable, class Section>
__device__ void take_turns(lane_mask lanes, lane_mask wanting, const caller& self, Lockable& mutex,
                           Section& section, source_location where) {
    const u64 key = key_of_object(detail::address_of(mutex));
    while (wanting != 0) {
        const u64 chosen = platform::broadcast(lanes, key, lowest_bit(wanting));
        const lane_mask group = platform::ballot(lanes, key == chosen) & wanting;
        wanting &= ~detail::serve(lanes, group, self, mutex, section, where);
        platform::reconverge();
    }
}

/// Runs `section` under the lock in each calling lane, unless that lane's lock is skipped as misuse.
template <class Section> __device__ void run_locked(lock_word& word, Section section, source_location where) {
    const lane_mask lanes = active_lanes(where);
    const caller self;
    // This check comes first: a lane that holds the mutex would block its siblings before its own turn came.
    const bool is_alone = is_one_lane(lanes);
    const lane_mask wanting =
        is_alone ? lanes : platform::ballot(lanes, word.expect_not_held_by(self, where));
    detail::take_turns(lanes, wanting, self, word, section, where);
}

template <class Lockable, class Section>
__device__ void run_locked(Lockable& mutex, Section section, source_location where) {
    if constexpr (std::is_convertible_v<Lockable*, basic_mutex*> && locks_as_ours<Lockable>) {
        detail::run_locked(mutex_access::word<basic_mutex>(mutex), section, where);
    } else {
        const lane_mask lanes = active_lanes(where);
        detail::take_turns(lanes, lanes, caller(), mutex, section, where);
    }
}

/// Returns the result of `fn`. `run(section)` calls the section under the lock, unless it skips it as misuse.
template <class Run, class Fn>
__device__ __forceinline__ typename invoke_result<Fn>::type call_under_lock(
    Run run, Fn&& fn, [[maybe_unused]] source_location where) {
    using result_type = typename invoke_result<Fn>::type;
    if constexpr (std::is_void_v<result_type>) {
        run([&] { std::forward<Fn>(fn)(); });
    } else {
        result_slot<std::remove_const_t<result_type>> result{};
        bool has_run = false;
        const auto section = [&] {
            result.fill([&]() -> result_type { return std::forward<Fn>(fn)(); });
            has_run = true;
        };
        run(section);
        if (!has_run) {
            report_fatal(misuse::recursive_lock,
                         "this call could not lock, and has no result to return; to go on after misuse in "
                         "test mode, give it a function that returns void",
                         where);
        }
        result_type value = result.take();
        result.destroy();
        return static_cast<result_type&&>(value);
    }
}

}  // namespace detail

/// Runs `fn` with `mutex` locked, and returns its result.
///
/// Threads and kernels may call it, from any set of lanes, divergent or not, on the same or different mutexes
/// of any type. The wave holds one mutex at a time, and the lanes that want it run `fn` in turn, each as its
/// owner. So `fn` may wait, but not for another lane of its wave, as `__syncthreads` does.
///
/// It suits a few mutexes that most lanes want, and atomically() suits many that few lanes want each.
///
/// It reports misuse::recursive_lock if the caller is already the owner of a mutex that is not recursive,
/// misuse::deadlock if the wait is part of a cycle, and misuse::unlock_not_owned if `fn` unlocks the mutex.
template <class Mutex, class Fn>
__device__ typename detail::invoke_result<Fn>::type with_lock(
    Mutex& mutex, Fn&& fn, detail::source_location where = detail::source_location::current()) {
    return detail::call_under_lock([&](auto section) { detail::run_locked(mutex, section, where); },
                                   std::forward<Fn>(fn), where);
}

HIPTHREADS_HOST_CANNOT_LOCK(void with_lock(Any&&...))

}  // namespace hipthreads
