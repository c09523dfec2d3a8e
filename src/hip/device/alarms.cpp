// The timers and the sweep: acting on the due parts of the alarm tree.
#include "state.h"

namespace hipthreads::detail {
namespace {

/// As in a spin, a wait that has lasted is looked at less often, until one worker can do all the sweeping.
/// The times are round, so that seats are swept together and the pool can shrink in between.
__device__ u64 next_sweep_of(const seat& place, u64 now, u64 period, u64 longest_for_age) {
    if (!place.is_watched) return no_time;
    const u64 wanted = larger(period, smaller((now - smaller(now, place.since)) / 8, longest_for_age));
    return (now | low_bits(highest_bit(wanted))) + 1;
}

/// The first waiter is enough to take what only one can have, and it passes on what is left.
__device__ bool wakes_one_at_a_time(const seat& place) {
    return place.kind == wait_kind::mutex || place.kind == wait_kind::semaphore;
}

__device__ HIPTHREADS_OUTLINED void sweep_bucket(u32 index) {
    const u64 period = sweep_period();
    const u64 longest_for_age = larger(10 * millisecond, stacks_in_use() * 32 * microsecond);
    u64 next = no_time;
    own_lot().locked(index, [&](seat_bucket& bucket) {
        const u64 now = platform::nanoseconds();
        const void* served_key = nullptr;
        // The objects of a called bucket's seats may be gone.
        for (seat* place = bucket.first_uncalled(); place != nullptr; place = bucket.after(*place)) {
            if (load<order::relaxed, scope::device>(place->status) <= seat::asleep) {
                if (place->key != served_key && place->is_seen_to_hold()) {
                    if (wakes_one_at_a_time(*place)) served_key = place->key;
                    own_lot().signal(*place, seat::changed);
                } else if (place->alarm <= now) {
                    place->alarm = no_time;
                    own_lot().signal(*place, seat::alarmed);
                }
            }
            if (place->alarm > now) next = smaller(next, place->alarm);
            next = smaller(next, next_sweep_of(*place, now, period, longest_for_age));
        }
    });
    if (next != no_time) own_lot().alarms().set(own_lot().alarms().leaf_of(index), next);
}

}  // namespace

__device__ HIPTHREADS_OUTLINED void ring_alarms(u32 node) {
    // Down the first due child, and the others are left to other workers.
    while (!own_lot().alarms().is_leaf(node)) {
        u32 due = own_lot().alarms().claim_due_children(node, platform::nanoseconds());
        if (due == 0) return;
        const u32 first = alarm_tree::first_child(node);
        const auto take_child = [&] { return first + lowest_bit(replace(due, due & (due - 1))); };
        node = take_child();
        if (const u32 count = count_bits(due)) {
            fetch_add<order::relaxed, scope::device>(state().queued_sweeps, count);
            own_lot().ready().fill(own_lot().ready().make_room(count), count,
                                   [&] { return work_item(work_item::ring_alarms, take_child()); });
        }
    }
    sweep_bucket(own_lot().alarms().bucket_of(node));
    this_worker().last_work = platform::nanoseconds();
}

__device__ HIPTHREADS_OUTLINED void ring_due_alarms(u64 now) {
    alarm_tree& alarms = own_lot().alarms();
    if (alarms.time_of(alarm_tree::root) <= now && alarms.claim(alarm_tree::root))
        ring_alarms(alarm_tree::root);
}

}  // namespace hipthreads::detail
