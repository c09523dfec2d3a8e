// The keeper is one block of the scheduler's launch, and runs no threads. It sizes the pool, talks to the
// host, and asks to leave. It is the last to go, so a wait for its launch is a wait for all.
#include "growth.h"
#include "stealing.h"

namespace hipthreads::detail {
namespace {

/// Only the keeper's lanes use this state. It lasts from one launch to the next.
struct keeper_state {
    growth launches;
    u32 queued_at_homes;
    u64 short_since;        ///< The pool has been short of workers since then, unless this is 0.
    u32 workers_to_recall;  ///< The last launch had this many when the host made it leave.
    u64 left_at;

    // These say what the count of workers has come to, and when it is given up.
    u32 peak;
    u64 end_of_count;
    bool is_counted;

    u64 quiet_since;  ///< A thread last started, ended, was woken or timed out at this time.
    u64 kernel_acted_at;
    u32 taken_items;
    u64 queue_moved_at;
    u32 seen_from_host;
    bool was_read;  ///< A worker found postings in the last round.
    u32 listing;

    port_view port;
    scheduler_status status;
    u64 next_status;
};

__device__ keeper_state& keeper() { return platform::device_state<keeper_state>(); }
__device__ const host_answer& host_says() { return keeper().port.answer; }

template <class Change> __device__ void tell_host(Change change) {
    state().port.ask([&](device_request& request) { return change(request), true; });
}

/// The keeper's lanes call this. A few thieves would take long to come round, so it can also put threads in
/// the run queue for them.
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
/// Returns true while the workers are being counted.
__device__ bool count_workers(u32 present, u64 now) {
    keeper_state& own = keeper();
    // A block whose number is taken counts as present for a moment.
    present = smaller(present, state().shape.workers);
    const bool has_risen = present > own.peak;
    own.peak = larger(own.peak, present);
    if (!own.is_counted) {
        const bool is_asked =
            host_says().wants_count != 0 || load<order::relaxed, scope::device>(state().wants_count) != 0;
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
    tell_host([&](device_request& request) { request.concurrency = own.peak; });
    return false;
}

__device__ u32 ended_stream_joins() {
    return load<order::relaxed, scope::device>(state().ended_stream_joins);
}

/// Returns how many threads wait for a worker that the pool could still add.
__device__ u32 size_pool(head_count workers, u64 now) {
    keeper_state& own = keeper();
    const bool is_counting = count_workers(workers.present, now);
    const bool wants_all =
        static_cast<int>(host_says().full_pool_until - ended_stream_joins()) > 0 || is_counting;
    state().workers.keep_idle_workers(wants_all);
    const u32 at_homes = take(own.queued_at_homes);
    const u32 ready = queued_threads() + at_homes;
    const u32 threads = wants_all ? state().shape.workers : ready;
    const u32 waiting = larger(threads, static_cast<u32>(larger(run_queue::length(), 0)) + at_homes);
    const bool is_short = workers.present < state().shape.workers && waiting > workers.idle;
    if (!is_short || own.short_since == 0) own.short_since = is_short ? now : 0;
    // Sweeps come round again and again, and can wait for a worker that is free to do them.
    const u64 patience = threads != 0 || workers.idle == 0 ? 20 * microsecond : 2 * millisecond;
    // This many threads will not be gone by the next round, which queuing the host's threads can put far off.
    const bool is_crowded = threads >= workers.idle + 16 * (workers.present + 1);
    if (is_short && (is_crowded || now >= own.short_since + patience))
        own.launches.grow(waiting, workers.present, now);
    own.launches.shrink(now);
    return is_short && (!own.is_counted || workers.present < own.peak) ? (is_counting ? threads : ready) : 0;
}

/// Writes the status for the host, and notes when the threads last did anything.
__device__ void watch_threads(head_count workers, u32 without_worker, u64 now) {
    keeper_state& own = keeper();
    scheduler_status& status = own.status;
    const scheduler_link& all = scheduler();
    const u64 activity = load<order::relaxed, scope::device>(all.activity);
    const auto starts = static_cast<u32>(activity >> 32);
    const auto running = static_cast<u32>(activity);
    const u32 ends = starts - running;
    const u32 progress =
        starts + ends + all.for_device.progress() + all.for_host.progress() + all.for_clock.progress();
    const bool has_polled = load<order::relaxed, scope::device>(all.has_polled) != 0;
    if (has_polled) store<order::relaxed, scope::device>(scheduler().has_polled, 0);
    if (replace(status.progress, progress) != progress || has_polled) own.quiet_since = now;

    if (exchange<order::relaxed, scope::device>(scheduler().has_kernel_acted, 0) != 0)
        own.kernel_acted_at = now;

    status.waiting_for_device = all.for_device.threads();
    status.waiting_for_host = all.for_host.threads();
    const u32 waiting = status.waiting_for_device + status.waiting_for_host + all.for_clock.threads();
    ++status.rounds;
    // A thread whose time has come is still counted as waiting while it is queued behind another. But a queue
    // that stands still is no work: the workers may all be held by threads that cannot park.
    if (const u32 taken = run_queue::taken(); replace(own.taken_items, taken) != taken)
        own.queue_moved_at = now;
    const bool is_queue_served = queued_threads() != 0 && now < own.queue_moved_at + 100 * millisecond;
    status.working_rounds += static_cast<int>(running - waiting) > 0 || is_queue_served ? 1 : 0;
    status.polls += has_polled ? 1 : 0;
    // The host decides from the joins whether the pool must be full, so it hears of them at once.
    if (now < own.next_status && status.ended_stream_joins == ended_stream_joins()) return;
    own.next_status = now + 250 * microsecond;
    status.launch = own_worker().launch;
    status.milliseconds = static_cast<u32>(now / millisecond);
    status.present_workers = workers.present;
    status.idle_workers = workers.idle;
    status.without_worker = without_worker;
    status.taken_items = run_queue::taken();
    status.ended_stream_joins = ended_stream_joins();
    for_each_word(state().box->status, status,
                  [](u32& to, u32 from) { store<order::relaxed, scope::system>(to, from); });
}

/// The scheduler may leave when no thread can go on unless the host or a kernel acts, and a wait for the
/// device is not meant to wait for them. While workers are present this is only a hint. With none, the counts
/// are exact.
///
/// A thread that waits for its stream is not left behind, since a wait for the device must wait for it. Nor
/// is one that a stream waits for, since a wait for that stream could keep the scheduler from coming back.
__device__ u32 how_to_leave() {
    const u32 started = stacks_in_use();
    const bool has_queued = has_queued_work();
    if (load<order::relaxed, scope::device>(state().set_aside) != 0) return leave_request::none;
    if (started == 0 && !has_queued) return leave_request::with_no_threads;
    const u32 for_host = scheduler().for_host.threads();
    const bool needs_host =
        !has_queued && for_host != 0 && started == for_host + scheduler().for_device.threads();
    return (needs_host || host_says().is_ending != 0) &&
                   static_cast<int>(host_says().stream_joins - ended_stream_joins()) <= 0
               ? leave_request::with_threads
               : leave_request::none;
}

/// The host or a kernel may make work at any time, and the scheduler then stays for this long without any.
constexpr u64 time_to_expect_more = 5 * millisecond;

__device__ bool expects_more() { return stacks_in_use() != 0 || host_says().has_groups != 0; }

/// Such a kernel may wait for threads, and a free that waits for the kernel would keep them from coming back.
__device__ bool is_used_by_kernel(u64 now) {
    return now < keeper().kernel_acted_at + time_to_expect_more && expects_more();
}

/// A launch costs more than this much idling.
__device__ bool is_time_to_leave(u64 now) {
    const u64 stay = expects_more() ? time_to_expect_more : state().shape.leaves_at_once ? 0 : idle_time;
    return host_says().due_launch == own_worker().launch || now >= keeper().quiet_since + stay;
}

/// The pool is closed first, and stays so until the host has answered or has posted another thread. Otherwise
/// a thread could start just as the keeper goes. test/models/leaving.pml is a model of this.
__device__ HIPTHREADS_OUTLINED void ask_to_leave() {
    keeper_state& own = keeper();
    worker_pool& pool = state().workers;
    const u32 seen = state().from_host.seen();
    const auto has_news = [&] {
        platform::pause(2 * microsecond);
        list_host_threads();
        return pool.has_left() || state().from_host.seen() != seen;
    };
    const u32 workers = head_count::now().present;
    pool.close();
    const u64 end_of_patience = platform::nanoseconds() + 10 * millisecond;
    bool is_empty = false;
    while (!is_empty && !has_news() && platform::nanoseconds() < end_of_patience)
        is_empty = head_count::now().present == 0;
    if (const u32 what = is_empty ? how_to_leave() : u32{leave_request::none}; what != leave_request::none) {
        const u64 word = load<order::relaxed, scope::device>(scheduler().word_of_host);
        tell_host([&](device_request& request) {
            request.leave = {
                what, seen, ended_stream_joins(), {static_cast<u32>(word), static_cast<u32>(word >> 32)}};
        });
        for (bool is_refused = false; !is_refused && !has_news();) {
            state().port.tend(own.port);
            is_refused = own.port.is_answered && host_says().dismissed_launch != own_worker().launch;
        }
    }
    if (!pool.has_left()) return pool.reopen();
    own.workers_to_recall = host_says().due_launch == own_worker().launch ? workers : 0;
    own.left_at = platform::nanoseconds();
}

enum duty : u64 { look_again, look_at_homes, list_from_homes, list_threads, go };

/// Lane 0 calls this. It returns what the keeper's lanes are to do next.
__device__ HIPTHREADS_OUTLINED duty do_round() {
    keeper_state& own = keeper();
    const u64 now = platform::nanoseconds();
    const bool had_groups = host_says().has_groups != 0;
    state().port.tend(own.port);
    if (!had_groups && host_says().has_groups != 0) own.quiet_since = now;
    const head_count workers = head_count::now();
    // A worker that has been reading the mailbox will soon be back, and is quicker with a thread that it
    // finds itself.
    const u32 seen = state().from_host.seen();
    const bool is_read = replace(own.seen_from_host, seen) != seen;
    const bool is_tended = replace(own.was_read, is_read) && is_read;
    if ((workers.idle == 0 && !is_tended) || run_queue::length() > 0) list_host_threads();
    if (state().workers.has_left()) return go;
    if (workers.idle == 0) ring_due_alarms(now);

    watch_threads(workers, size_pool(workers, now), now);
    if (exchange<order::relaxed, scope::device>(state().has_word_questions, 0) != 0)
        tell_host([](device_request& request) { ++request.questions; });
    if (replace(own.listing, host_says().listing) != host_says().listing) return list_threads;

    const bool is_idle =
        workers.present != 0 && workers.are_all_idle() && own_lot().alarms().time_of(alarm_tree::root) > now;
    const bool is_ending = host_says().is_ending != 0;
    own.status.may_leave = host_says().is_held == 0 && !state().workers.keeps_idle_workers() &&
                           (is_ending || !is_used_by_kernel(now)) && how_to_leave() != leave_request::none;
    if (own.status.may_leave != 0 && (is_ending || (is_idle && is_time_to_leave(now)))) {
        ask_to_leave();
        return state().workers.has_left() ? go : look_again;
    }

    const bool can_grow = workers.present < state().shape.workers;
    const bool is_eager = !own.port.is_answered || (can_grow && own.quiet_since + idle_time > now);
    platform::pause(is_eager ? 8 * microsecond : longest_nap);
    const head_count later = head_count::now();
    if (later.are_all_idle() || !can_grow) return look_again;
    return later.idle != 0 ? list_from_homes : look_at_homes;
}

__device__ HIPTHREADS_OUTLINED void begin_launch() {
    keeper_state& own = keeper();
    own.launches.dismiss_large_launch();
    own.next_status = 0;
    // Paused threads are only looked at. Unless one of them wakes, this launch may leave at once.
    if (stacks_in_use() == 0 && host_says().has_groups == 0) own.quiet_since = platform::nanoseconds();
    platform::pause(20 * microsecond);  // The first worker takes the first thread sooner by itself.
    // If the last launch left only to let a wait for the device return, its work goes on.
    const u64 now = platform::nanoseconds();
    const u32 wanted = take(own.workers_to_recall);
    if (now < own.left_at + idle_time && wanted > state().shape.resident_workers) {
        own.launches.shrink(now);
        own.launches.grow(wanted, 0, now);
    }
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
    if (is_first_lane()) begin_launch();
    for (u64 next = look_again; next != go; next = from_first_lane(do_round)) {
        if (next == list_threads) {
            make_listing(state().box->listing);
            if (is_first_lane())
                tell_host([](device_request& request) { request.listing = keeper().listing; });
        }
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
