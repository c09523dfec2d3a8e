// The keeper: one block of crew 0, which runs no threads. It sizes the pool, watches for stalls, and asks
// the host to let the scheduler leave. It is the last to go, so a wait for its launch is a wait for all.
#include "growth.h"
#include "stealing.h"

namespace hipthreads::detail {
namespace {

/// Only the keeper's lanes use it. It lasts from one launch to the next.
struct keeper_state {
    growth crews;
    u32 queued_at_homes;
    u64 short_since;  ///< Of workers, or 0.

    // What the count of workers has come to, and when it is given up.
    u32 peak;
    u64 end_of_count;
    bool is_counted;

    u64 quiet_mark;
    u64 quiet_since;  ///< When a thread last started or ended.
    u32 seen_from_host;
    bool was_read;  ///< The mailbox, in the last round.
    u32 pause_wishes;
    u32 listings;

    // What the mailbox says.
    u32 ended_stream_joins;
    u32 is_pool_full;
};

__device__ keeper_state& keeper() { return platform::device_state<keeper_state>(); }

__device__ u32 host_requests() { return load<order::relaxed, scope::system>(state().box->requests); }

/// For the keeper's lanes. A few thieves would take long to come round, so it also lists threads for them.
__device__ void count_queued_threads(bool lists_oldest) {
    u32 count = 0;
    HIPTHREADS_ROLLED
    for (u32 first = platform::lane_index() * home_batch::most; first < state().shape.workers;
         first += context::worker_lanes() * home_batch::most) {
        for (u32 occupied = home_batch(first).occupied(); occupied != 0; occupied &= occupied - 1) {
            slab& home = home_of(first + lowest_bit(occupied));
            const u64 queued = load<order::relaxed, scope::device>(home.queued);
            const u64 unlisted = queued & ~load<order::relaxed, scope::device>(home.listed);
            count += count_bits(unlisted);
            if (lists_oldest && unlisted == queued && queued != 0)
                device::list(*static_cast<thread_record*>(home.block(lowest_bit(queued))));
            platform::reconverge();
        }
    }
    if (count != 0) fetch_add<order::relaxed, scope::wave>(keeper().queued_at_homes, count);
}

/// The occupancy query over-reports on some cards, so hardware_concurrency() is what has been seen at once.
/// True while the workers are being counted.
__device__ bool count_workers(u32 requests, u32 present, u64 now) {
    keeper_state& own = keeper();
    // A block whose post is taken counts as present for a moment.
    present = smaller(present, state().shape.workers);
    const bool has_risen = present > own.peak;
    own.peak = larger(own.peak, present);
    if (!own.is_counted) {
        const bool is_asked = (requests & mailbox::wants_count) != 0 ||
                              load<order::relaxed, scope::device>(state().wants_count) != 0;
        if (!is_asked) return false;
        if (own.end_of_count == 0 || (has_risen && own.peak <= state().shape.resident_workers)) {
            own.end_of_count = now + 2000 * millisecond;
        } else if (has_risen) {
            own.end_of_count = now + 200 * millisecond;
        }
        own.is_counted = own.peak == state().shape.workers || (own.peak != 0 && now >= own.end_of_count);
        if (!own.is_counted) return true;
    } else if (!has_risen) {
        return false;
    }
    store<order::relaxed, scope::device>(state().concurrency, own.peak);
    store<order::relaxed, scope::system>(state().box->concurrency, own.peak);
    return false;
}

/// Tells the host how its stream joins stand, and returns whether it wants a full pool for them.
__device__ bool answer_stream_joins(u32 present) {
    mailbox& box = *state().box;
    const u32 until = load<order::relaxed, scope::system>(box.full_pool_until);
    const u32 ended = load<order::relaxed, scope::device>(state().ended_stream_joins);
    const bool is_wanted = static_cast<int>(until - ended) > 0;
    const u32 is_full = present >= state().shape.workers;
    if (replace(keeper().ended_stream_joins, ended) != ended)
        store<order::relaxed, scope::system>(box.ended_stream_joins, ended);
    if (replace(keeper().is_pool_full, is_full) != is_full)
        store<order::relaxed, scope::system>(box.is_pool_full, is_full);
    return is_wanted;
}

/// Returns how many threads wait for a worker that the pool could still add.
__device__ u32 size_pool(u32 requests, head_count workers, u64 now) {
    keeper_state& own = keeper();
    const bool is_counting = count_workers(requests, workers.present, now);
    const bool wants_all = answer_stream_joins(workers.present) || is_counting;
    state().workers.keep_idle_workers(wants_all);
    const u32 at_homes = take(own.queued_at_homes);
    const u32 ready = queued_threads() + at_homes;
    const u32 threads = wants_all ? state().shape.workers : ready;
    const u32 waiting = larger(threads, static_cast<u32>(larger(run_queue::length(), 0)) + at_homes);
    const bool is_short = workers.present < state().shape.workers && waiting > workers.idle;
    if (!is_short || own.short_since == 0) own.short_since = is_short ? now : 0;
    // Sweeps come round again and again, and can wait for a worker that is free to do them.
    const u64 patience = threads != 0 || workers.idle == 0 ? 20 * microsecond : 2 * millisecond;
    // So many will not be gone by the next round, which listing the host's threads can put far off.
    const bool is_crowded = threads >= workers.idle + 16 * (workers.present + 1);
    if (is_short && (is_crowded || now >= own.short_since + patience))
        own.crews.grow(waiting, workers.present, now);
    own.crews.shrink(now);
    return is_short && (!own.is_counted || workers.present < own.peak) ? (is_counting ? threads : ready) : 0;
}

/// True if there is no thread, in any state. Only the host can then make one. A worker lists the threads that
/// it leaves unstarted before it counts as idle.
__device__ bool is_all_quiet(u64 activity, u32 from_host) {
    if (static_cast<u32>(activity) != 0 || !state().from_host.have_finished(from_host) ||
        !head_count::now().are_all_idle() || load<order::acquire, scope::device>(state().listed) != 0) {
        return false;
    }
    platform::full_fence();
    return load<order::relaxed, scope::device>(scheduler().activity) == activity;
}

__device__ void ask_to_leave_if_quiet(u64 now) {
    const u64 activity = load<order::acquire, scope::device>(scheduler().activity);
    const u32 from_host = state().from_host.seen();
    if (replace(keeper().quiet_mark, activity) != activity) keeper().quiet_since = now;
    if (now >= keeper().quiet_since + idle_time && is_all_quiet(activity, from_host)) {
        store<order::release, scope::system>(state().box->wish_to_leave,
                                             leave_request(this_worker().launch, from_host));
    }
}

/// Asks to leave with the threads as they stand. None may run until the host has answered, or it could be
/// left with no keeper. A thread that a stream waits for is not paused: a wait for that stream could keep it
/// from coming back. Nor is one that waits for a stream, since a wait for the device must wait for it.
template <class Reason> __device__ void ask_to_pause(Reason still_holds) {
    const worker_pool& pool = state().workers;
    const u32 from_host = state().from_host.seen();
    const u32 stream_joins = load<order::relaxed, scope::device>(state().ended_stream_joins);
    const auto are_any_set_aside = [] { return load<order::relaxed, scope::device>(state().set_aside) != 0; };
    if (pool.keeps_idle_workers() || are_any_set_aside() ||
        load<order::relaxed, scope::system>(state().box->stream_joins) != stream_joins) {
        return;
    }
    const auto has_news = [&] {
        platform::pause(5 * microsecond);
        list_host_threads();
        return pool.has_left() || state().from_host.seen() != from_host;
    };
    state().workers.close();
    const u64 end_of_patience = platform::nanoseconds() + 10 * millisecond;
    bool is_empty = false;
    while (!is_empty && !has_news() && platform::nanoseconds() < end_of_patience)
        is_empty = head_count::now().present == 0;
    if (is_empty && !are_any_set_aside() && still_holds()) {
        const u32 wish = ++keeper().pause_wishes;
        store<order::release, scope::system>(state().box->wish_to_pause,
                                             leave_request(wish, from_host + stream_joins));
        while (!has_news() && load<order::relaxed, scope::system>(state().box->refused_pause) != wish) {
        }
    }
    if (!pool.has_left()) state().workers.reopen();
}

__device__ bool is_only_host_awaited() { return waits_for_host() && run_queue::length() <= 0; }

enum duty : u64 { look_again, look_at_homes, list_from_homes, count_waiters, list_threads, go };

/// For lane 0.
__device__ HIPTHREADS_OUTLINED duty do_round() {
    const u64 now = platform::nanoseconds();
    const u32 requests = host_requests();
    const head_count workers = head_count::now();
    // A worker that has been reading the mailbox will soon be back, and is quicker with a thread that it
    // finds itself.
    const u32 seen = state().from_host.seen();
    const bool is_read = replace(keeper().seen_from_host, seen) != seen;
    const bool is_tended = replace(keeper().was_read, is_read) && is_read;
    if ((workers.idle == 0 && !is_tended) || run_queue::length() > 0) list_host_threads();
    if (state().workers.has_left()) return go;
    if (workers.idle == 0) ring_due_alarms(now);

    const u32 without_worker = size_pool(requests, workers, now);
    const bool needs_census = watch_for_stall(without_worker, workers, now);
    const bool is_alarm_due = own_lot().alarms().time_of(alarm_tree::root) <= now;
    if ((requests & mailbox::wants_pause) != 0) {
        ask_to_pause([] { return true; });
    } else if (workers.present != 0 && workers.are_all_idle() && !is_alarm_due && is_only_host_awaited()) {
        ask_to_pause(is_only_host_awaited);
    }
    ask_to_leave_if_quiet(now);
    if (needs_census) return count_waiters;
    const u32 listings = requests / mailbox::one_listing;
    if (replace(keeper().listings, listings) != listings) {
        acquire_after<scope::system>(state().box->requests);  // The host has read the last one.
        return list_threads;
    }

    const bool can_grow = workers.present < state().shape.workers;
    platform::pause(can_grow && keeper().quiet_since + idle_time > now ? 8 * microsecond : longest_nap);
    const head_count later = head_count::now();
    if (later.are_all_idle() || !can_grow) return look_again;
    return later.idle != 0 ? list_from_homes : look_at_homes;
}

__device__ HIPTHREADS_OUTLINED void see_workers_out() {
    platform::full_fence();
    while (head_count::now().present != 0) platform::pause(2 * microsecond);
    // Threads that stay behind may yet be woken by a kernel.
    if (stacks_in_use() == 0) store<order::relaxed, scope::device>(scheduler().is_open, 0);
}

}  // namespace

__device__ void reset_keeper() { keeper() = keeper_state(); }

__device__ HIPTHREADS_OUTLINED void keep_pool() {
    if (is_first_lane()) {
        keeper().quiet_since = platform::nanoseconds();
        keeper().crews.dismiss_large_crew();
        store<order::relaxed, scope::system>(state().box->started_launch, this_worker().launch);
        platform::pause(20 * microsecond);  // The first worker takes the first thread sooner by itself.
    }
    for (u64 next = look_again; next != go; next = from_first_lane(do_round)) {
        if (next == count_waiters) post_census();
        if (next == list_threads && take_census(state().box->listing, nullptr) && is_first_lane())
            store<order::release, scope::system>(state().box->listing.posted, keeper().listings);
        if (next == look_at_homes || next == list_from_homes) count_queued_threads(next == list_from_homes);
    }
    if (is_first_lane()) see_workers_out();
}

__device__ HIPTHREADS_OUTLINED unsigned device::hardware_concurrency() {
    for (;; platform::pause(10 * microsecond)) {
        if (const u32 count = load<order::relaxed, scope::device>(state().concurrency)) return count;
        if (!is_in_thread()) return state().shape.workers;
        store<order::relaxed, scope::device>(state().wants_count, 1);
    }
}

}  // namespace hipthreads::detail
