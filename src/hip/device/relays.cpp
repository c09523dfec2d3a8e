// A thread parks on several words at once by means of relays.
//
// A seat has one key. So for each word the thread seats a *relay*, which is a seat that seems to be asleep. A
// waker or the sweep signals that as any other, and so puts it in the run queue. The worker that takes it
// from there sets a flag, and that flag is all that the thread itself waits for.
#include <hip/__thread/wait_for_any.h>

#include <new>

#include "state.h"

namespace hipthreads::detail {
namespace {

/// The relays of one wait are in one allocation, and the first has the words that they share.
struct alignas(block_size) relay {
    relay* first;
    u32 count;
    u32 users;  ///< It counts the thread, and each relay that is seated or in the run queue.
    u32 has_fired;
    seat place;
};

static_assert(sizeof(relay) == block_size && most_wait_cases * sizeof(relay) <= slab_pool::largest);

__device__ void let_go(relay& first, u32 users) {
    if (fetch_sub<order::acq_rel, scope::device>(first.users, users) == users)
        device::deallocate(&first, first.count * sizeof(relay));
}

__device__ relay* seat_relays(const wait_case* cases, u32 count, const wait_site& site) {
    auto* const all = static_cast<relay*>(device::allocate(count * sizeof(relay), site.where));
    const u64 now = platform::nanoseconds();
    for (u32 index = 0; index < count; ++index) {
        seat& place = (::new (all + index) relay{all, count, count + 1, 0, {}})->place;
        place.style = {site.style.kind, cases[index].whom};
        place.key = cases[index].condition.key;
        place.condition = cases[index].condition;
        place.is_watched = true;
        place.since = now;
        place.alarm = place.starves_at = no_time;
    }
    for (u32 index = 0; index < count; ++index) {
        seat& place = all[index].place;
        own_lot().sit_down(place, false, now + sweep_period(swept_beside(place.style.whom)), seat::asleep);
    }
    platform::full_fence();
    return all;
}

__device__ void withdraw_relays(relay* all) {
    u32 users = 1;
    for (u32 index = 0; index < all->count; ++index) {
        seat& place = all[index].place;
        own_lot().stand_up(place);
        // If it was signalled, the run queue has it, and the worker that takes it from there lets go.
        users += load<order::relaxed, scope::device>(place.status) == seat::asleep ? 1 : 0;
    }
    let_go(*all, users);
}

}  // namespace

__device__ HIPTHREADS_OUTLINED void pass_on_signal(seat& place) {
    relay& first = *reinterpret_cast<relay*>(reinterpret_cast<u64>(&place) / block_size * block_size)->first;
    store<order::relaxed, scope::device>(first.has_fired, 1);
    unpark(&first.has_fired);
    let_go(first, 1);
}

__device__ HIPTHREADS_OUTLINED wait_result device::park_on_any(waiter& own, const wait_case* cases, u32 count,
                                                               const wait_site& site) {
    HIPTHREADS_INVARIANT(count != 0 && count <= most_wait_cases);
    relay* const all = seat_relays(cases, count, site);
    const wait_result result = holds_any(cases, count)
                                   ? wait_result::look_again
                                   : own.park({&all->has_fired, watch::differs(all->has_fired, 0)});
    withdraw_relays(all);
    return result;
}

}  // namespace hipthreads::detail
