// The fibers of a wide thread park together in this way on devices whose lanes are not in lockstep.
//
// The fiber that has the seat leads. Any other that waits for something *stands by*: it sets its bit in
// `standing_by`, polls, and may leave by clearing that bit. The leader commits them all by clearing the bits
// at once.
//
// On NVIDIA a fiber that waits for siblings says which, and blocks in the hardware, where it costs nothing.
// The committed fibers *fetch* it by making the sync that it waits for.
//
// If that accounts for every fiber, they vote: each looks at its own condition once more, and unless one can
// go on, the thread is suspended.
#include "state.h"

namespace hipthreads::detail {
namespace {

__device__ fiber_gathering& gathering() { return own_worker().gathering; }
__device__ lane_mask own_fiber() { return bit(platform::lane_index()); }

__device__ void suspend_fibers(lane_mask fibers, bool is_leader) {
    if (is_leader) {
        own_seat().fibers = fibers;
        own_worker().is_suspending = 1;
    }
    context::suspend(fibers, is_leader);
}

/// Returns the fibers that cannot pass their meeting while those in `waiting` stand still.
__device__ lane_mask held_up_by(lane_mask waiting) {
    lane_mask held = 0;
    for (u32 fiber = 0; platform::lanes_progress_alone && fiber < 32; ++fiber)
        held |= lane_mask{(load<order::relaxed, scope::wave>(gathering().meets_with[fiber]) & waiting) != 0}
                << fiber;
    return held;
}

/// Returns the fibers that must be saved, or 0 if another fiber is still running.
__device__ lane_mask party_around(lane_mask waiting) {
    scheduler_worker& worker = own_worker();
    const lane_mask party = waiting | held_up_by(waiting);
    const lane_mask absent =
        load<order::relaxed, scope::wave>(worker.ended_fibers) | context::blocked_fibers();
    return (low_bits(worker.width) & ~(party | absent)) == 0 ? party : 0;
}

/// Completes the meetings that wait for the caller, beyond its own. They are nested, so the smaller is inner.
__device__ void fetch_siblings(u32 own_meeting) {
    for (u32 last = own_meeting; platform::lanes_progress_alone;) {
        u32 next = 0;
        HIPTHREADS_ROLLED
        for (u32 fiber = 0; fiber < 32; ++fiber) {
            const u32 meeting = load<order::relaxed, scope::wave>(gathering().meets_with[fiber]);
            if ((meeting & own_fiber()) != 0 && meeting > last && (next == 0 || meeting < next))
                next = meeting;
        }
        if (next == 0) return;
        platform::sync_lanes(last = next);
    }
}

/// `wake_by()` is when the caller must be resumed, if the seat has not been signalled by then.
template <class CanGoOn, class WakeBy>
__device__ void vote(bool is_leader, u32 own_meeting, CanGoOn can_go_on, WakeBy wake_by) {
    const lane_mask party = load<order::relaxed, scope::wave>(gathering().party);
    if (party == 0) return;
    fetch_siblings(own_meeting);
    platform::sync_lanes(party);
    if (is_leader) gathering().fetched = 0;
    const bool can_any_go_on = platform::ballot(party, can_go_on()) != 0;
    u32& meets_with = gathering().meets_with[platform::lane_index() % 32];
    if (!can_any_go_on) {
        fetch_max<order::relaxed, scope::wave>(gathering().inverted_alarm, ~wake_by());
        store<order::relaxed, scope::wave>(meets_with, 0);
        platform::sync_lanes(party);
        const u64 alarm = is_leader ? ~take(gathering().inverted_alarm) : no_time;
        if (alarm != no_time && own_seat().style.kind != wait_kind::yield)
            own_lot().advance_alarm(own_seat(), alarm);
        suspend_fibers(party, is_leader);
        store<order::relaxed, scope::wave>(meets_with, own_meeting);
    }
    platform::sync_lanes(party);
}

/// Returns when the caller can go on or gives up, or after a vote.
template <class CanGoOn, class GivesUp, class WakeBy>
__device__ void stand_by(CanGoOn can_go_on, GivesUp gives_up, WakeBy wake_by) {
    constexpr u32 longest_rest = 2000;
    lane_mask& standing_by = gathering().standing_by;
    // The leader finds the party from what the fibers have written, so it must see that. No test sees this
    // release or the leader's acquire, since in the CPU's model a lane's atomic load never misses a sibling's
    // write.
    fetch_or<order::release, scope::wave>(standing_by, own_fiber());
    for (u32 waited = 0; (load<order::acquire, scope::wave>(standing_by) & own_fiber()) != 0;) {
        if (can_go_on() || gives_up()) {
            if ((fetch_and<order::relaxed, scope::wave>(standing_by, ~own_fiber()) & own_fiber()) != 0)
                return;
        } else {
            const auto rest = static_cast<u32>(back_off(waited, 25, longest_rest, 4));
            platform::pause(rest);
            waited += rest;
        }
    }
    platform::sync_lanes(gathering().committed);
    vote(false, 0, can_go_on, wake_by);
}

/// If this returns true, the leader must vote.
__device__ bool try_to_commit_siblings() {
    const lane_mask standing_by = load<order::relaxed, scope::wave>(gathering().standing_by);
    const lane_mask waiting = standing_by | own_fiber();
    if (party_around(waiting) == 0) return false;
    gathering().committed = waiting;
    if (compare_exchange<order::acq_rel, scope::wave>(gathering().standing_by, standing_by, 0) != standing_by)
        return false;
    // The party is found again, since a fiber may have left and come back in between, and let others pass.
    const lane_mask party = party_around(waiting);
    store<order::relaxed, scope::wave>(gathering().party, party);
    store<order::relaxed, scope::wave>(gathering().fetched, static_cast<u32>(party & ~waiting));
    platform::sync_lanes(waiting);
    return true;
}

__device__ bool can_leader_go_on() {
    const seat& place = own_seat();
    if (place.style.kind == wait_kind::yield) return false;
    return load<order::relaxed, scope::device>(place.status) != seat::awake ||
           (place.is_local && place.condition.holds());
}

/// A thread that cannot park checks its own seat, since no worker may be free to sweep or to wake an overflow
/// bucket.
__device__ void keep_worker() {
    seat& place = own_seat();
    if (place.style.kind == wait_kind::yield) return;
    store<order::relaxed, scope::device>(place.keeps_worker, 1);
    own_lot().locked(place.bucket, [&](seat_bucket& bucket) {
        if (bucket.has(place) && (bucket.first_uncalled() == nullptr || is_seen_to_hold(place)))
            own_lot().signal(place, seat::changed);
    });
}

__device__ HIPTHREADS_OUTLINED void gather_and_suspend() {
    constexpr u64 patience = 20 * microsecond;
    for (const u64 start = platform::nanoseconds(); !try_to_commit_siblings(); platform::pause(500)) {
        if (can_leader_go_on()) return;
        if (platform::nanoseconds() - start > patience) return keep_worker();
    }
    store<order::relaxed, scope::device>(own_seat().keeps_worker, 0);
    vote(true, 0, can_leader_go_on, [] { return no_time; });
}

__device__ HIPTHREADS_OUTLINED void vote_when_fetched(u32 own_meeting) {
    vote(false, own_meeting, [] { return false; }, [] { return no_time; });
}

}  // namespace

__device__ void suspend_thread(own_signature /*tag*/) {
    if (!platform::lanes_in_lockstep && own_worker().width != 1) return gather_and_suspend();
    suspend_fibers(1, is_first_lane());
}

__device__ void wait_beside_seat(own_signature /*tag*/, const wake_condition& condition, deadline limit) {
    const u64 start = platform::nanoseconds();
    const auto can_go_on = [&] { return condition.holds(); };
    // The wait ends now and then, so that the caller can look for a deadlock.
    const u64 until = smaller(limit.time(), start + 10 * millisecond);
    const auto gives_up = [until] {
        return load<order::relaxed, scope::wave>(own_worker().seat_holder) == 0 ||
               platform::nanoseconds() >= until;
    };
    // The seat is woken only for the leader's key, so a fiber with another one polls.
    const auto wake_by = [&] {
        const seat& place = own_seat();
        if (condition.key == nullptr || condition.key == place.key) return limit.time();
        return smaller(limit.time(),
                       start + back_off(time_since(place.since, start), 50 * microsecond, 10 * millisecond));
    };
    stand_by(can_go_on, gives_up, wake_by);
}

__device__ void meet_fibers(own_signature /*tag*/, u32 fibers) {
    u32& meets_with = gathering().meets_with[platform::lane_index()];
    store<order::relaxed, scope::wave>(meets_with, fibers);
    for (;;) {
        platform::sync_lanes(fibers);
        if ((load<order::relaxed, scope::wave>(gathering().fetched) & own_fiber()) == 0) break;
        vote_when_fetched(fibers);
    }
    // The caller syncs once more, so that no sibling can wait while this is stale.
    store<order::relaxed, scope::wave>(meets_with, 0);
}

}  // namespace hipthreads::detail
