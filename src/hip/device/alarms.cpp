// This file acts on the due parts of the alarm tree: it ends timed waits and sweeps the seats.
#include "state.h"

namespace hipthreads::detail {
namespace {

/// Decides how often the sweep looks at the seats that share one budget.
class sweep_pace {
public:
    __device__ explicit sweep_pace(waker whom) : seats_(swept_beside(whom)) {}

    /// As in a spin, a wait that has lasted is looked at less often, until one worker can do all the
    /// sweeping. The times are round, so that seats are swept together and the pool can shrink in between.
    __device__ u64 next_look_at(const seat& place, u64 now) const {
        if (!place.is_watched) return no_time;
        // An old wait is looked at every 10 ms, unless there are too many seats for one worker to sweep in
        // that time. Each is allowed 32 us, as in `sweep_cost`.
        const u64 longest = larger(10 * millisecond, seats_ * 32 * microsecond);
        const u64 wanted = back_off(time_since(place.since, now), sweep_period(seats_), longest);
        return (now | low_bits(highest_bit(wanted))) + 1;
    }

private:
    u32 seats_;
};

/// Gives the seat its real waker if the host has said whose the word is, and else asks the host.
__device__ HIPTHREADS_OUTLINED void find_waker(seat& place) {
    mailbox& box = *state().box;
    const word_owner owner(place.condition.first.word());
    u64 answer = load<order::relaxed, scope::device>(owner.known());
    if (owner.by(answer) == waker::unknown) {
        answer = load<order::relaxed, scope::system>(box.word_answers[owner.place()]);
        store<order::relaxed, scope::device>(owner.known(), answer);
    }
    const waker whom = owner.by(answer);
    if (whom == waker::unknown) {
        store<order::relaxed, scope::system>(box.word_questions[owner.place()], owner.question);
        // A question that arrives after its announcement is asked again at the next sweep.
        return store<order::relaxed, scope::device>(state().has_word_questions, 1);
    }
    if (whom == waker::host) {
        count_seat(whom, place.is_untimed, place.is_on_clock);
        uncount_seat(waker::unknown, place, false);
    }
    place.style.whom = whom;
}

__device__ HIPTHREADS_OUTLINED void sweep_bucket(u32 index) {
    const sweep_pace for_device(waker::device);
    const sweep_pace for_host(waker::host);
    u64 next = no_time;
    own_lot().locked(index, [&](seat_bucket& bucket) {
        const u64 now = platform::nanoseconds();
        const void* served_key = nullptr;
        // A called bucket's seats are about to be woken and their objects may be gone, so they are skipped.
        for (seat* place = bucket.first_uncalled(); place != nullptr; place = bucket.after(*place)) {
            if (place->style.whom == waker::unknown) find_waker(*place);
            if (place->style.whom == waker::host && !is_relay(*place) && place->object == place->key) {
                store<order::relaxed, scope::device>(scheduler().word_of_host,
                                                     reinterpret_cast<u64>(place->condition.first.word()));
            }
            if (load<order::relaxed, scope::device>(place->status) <= seat::asleep) {
                if (place->key != served_key && is_seen_to_hold(*place)) {
                    if (place->style.wakes_one) served_key = place->key;
                    own_lot().signal(*place, seat::changed);
                } else if (place->alarm <= now) {
                    place->alarm = no_time;
                    own_lot().signal(*place, seat::alarmed);
                }
            }
            if (place->alarm > now) next = smaller(next, place->alarm);
            next = smaller(
                next, (may_be_host(place->style.whom) ? for_host : for_device).next_look_at(*place, now));
        }
    });
    if (next != no_time) own_lot().alarms().set(own_lot().alarms().leaf_of(index), next);
}

}  // namespace

__device__ HIPTHREADS_OUTLINED void ring_alarms(u32 node) {
    // This worker goes down the first due child, and leaves the others to other workers.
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
    own_worker().last_work = platform::nanoseconds();
}

__device__ HIPTHREADS_OUTLINED void ring_due_alarms(u64 now) {
    alarm_tree& alarms = own_lot().alarms();
    if (alarms.time_of(alarm_tree::root) <= now && alarms.claim(alarm_tree::root))
        ring_alarms(alarm_tree::root);
}

}  // namespace hipthreads::detail
