// Lane 0 of a worker finds its next thread here.
//
// The run queue sets the order. Between two threads a worker adds to it what the last one left unstarted, the
// host's new threads and the due alarms. It joins a loop or steals only when the queue is empty, and now
// and then in rotation.
#include <hip/__thread/team_head.h>

#include "stealing.h"

namespace hipthreads::detail {
namespace {

/// Idle workers poll the same few words. Between them they do so no more often than this, or the accesses
/// that bring them work would queue behind their polls.
constexpr u64 time_between_polls = 4;

__device__ work_item start_posted(thread_record* original) {
    count_start();
    return {work_item::start_posted, original};
}

/// The work item may be stale: its thread was joined in place, and the block may hold a newer one by now.
__device__ HIPTHREADS_OUTLINED work_item start_listed(thread_record& thread) {
    slab::of(&thread).mark_unlisted(&thread);
    return try_to_start(&thread);
}

__device__ work_item start_unowned(thread_record& thread) {
    count_start();
    return {work_item::start, &thread};
}

__device__ work_item start_gated(thread_record& thread) {
    count_start();
    fetch_sub<order::relaxed, scope::device>(state().set_aside, 1);
    return {work_item::start, &thread};
}

__device__ HIPTHREADS_OUTLINED work_item join_offering_team() {
    auto* const team = static_cast<team_head*>(scheduler().offers.try_to_claim());
    if (team == nullptr) return work_item();
    for (u32 offset = 32; offset < 128; offset += 32)
        platform::prefetch(reinterpret_cast<char*>(team) + offset);
    const team_head head = *platform::in_global_memory(team);
    auto& thread = *platform::in_global_memory(
        static_cast<thread_record*>(device::allocate(sizeof(thread_record), head.where)));
    device::fill_in(thread, own_worker().last_id += id_step, head.run_member, thread.inline_task,
                    sizeof(team_head::membership), platform::wave_size(), head.where);
    thread.maker = head.maker;
    team->make_member(thread, 0);
    count_start();
    return {work_item::start, &thread};
}

/// Does the scheduler's own work items, until it comes to a thread or the queue is empty.
__device__ work_item take_from_queue() {
    for (work_item next; (next = own_lot().ready().pop());) {
        switch (next.what()) {
            case work_item::resume:
                if (!is_relay(next.subject<seat>())) return next;
                pass_on_signal(next.subject<seat>());
                break;
            case work_item::start_posted: return start_posted(state().from_host.read_ring(next.number()));
            case work_item::start_unowned: return start_unowned(next.subject<thread_record>());
            case work_item::start_gated: return start_gated(next.subject<thread_record>());
            case work_item::start:
                if (const work_item won = start_listed(next.subject<thread_record>())) return won;
                break;
            case work_item::ring_alarms:
                fetch_sub<order::relaxed, scope::device>(state().queued_sweeps, 1);
                ring_alarms(next.number());
                break;
            case work_item::wake_overflow: own_lot().wake_overflow(next.number()); break;
        }
    }
    return work_item();
}

/// A worker stays for many times what a launch costs. The first few stay longer still, so that a handful of
/// threads need not grow the pool at each wake-up.
__device__ bool has_idled_enough(u64 now) {
    const scheduler_worker& worker = own_worker();
    const u64 idle = time_since(worker.last_work, now);
    return idle >= 2 * millisecond && worker.slot != 0 && idle * worker.index >= 10 * millisecond &&
           !state().workers.keeps_idle_workers();
}

/// Counts a worker as idle from the first time that it finds no work.
class idle_count {
public:
    idle_count() = default;
    idle_count(const idle_count&) = delete;
    idle_count& operator=(const idle_count&) = delete;
    __device__ ~idle_count() {
        if (is_counted_) fetch_sub<order::relaxed, scope::device>(scheduler().workers, 1);
    }

    __device__ void count() {
        if (replace(is_counted_, true)) return;
        const u64 before = fetch_add<order::relaxed, scope::device>(scheduler().workers, 1);
        HIPTHREADS_INVARIANT(static_cast<u32>(before) < before >> 32);
    }

private:
    bool is_counted_ = false;
};

/// Reads all that a worker decides by, in one round trip to memory.
struct glance {
    __device__ explicit glance(u64 now) : is_alarm_due(own_lot().alarms().time_of(alarm_tree::root) <= now) {}

    __device__ bool has_colleagues() const { return workers >> 32 > 1; }
    __device__ u32 idle() const { return static_cast<u32>(workers); }
    __device__ bool has_shared_work() const { return is_alarm_due || has_work_items || has_postponed; }

    bool is_alarm_due;
    bool has_work_items = run_queue::length() > 0;
    u64 own_threads = platform::load<order::relaxed, scope::device>(own_worker().queued_at_home);
    bool has_offer = scheduler().offers.places() != 0;
    bool has_postponed = state().postponed.size() != 0;
    bool is_closed = state().workers.is_closed();
    u64 workers = load<order::relaxed, scope::device>(scheduler().workers);
};

/// Puts the queued threads in `blocks` in the run queue, unless they are there already.
__device__ void list_blocks(slab& own, u64 blocks) {
    blocks = own.mark_listed(blocks);
    const u32 count = count_bits(blocks);
    if (count == 0) return;
    run_queue& queue = own_lot().ready();
    queue.fill(queue.make_room(count), count, [&] {
        return work_item(work_item::start, own.block(lowest_bit(replace(blocks, blocks & (blocks - 1)))));
    });
}

/// Moves a postponed slab's threads to the run queue. While that is crowded it moves only one, so that those
/// threads still start in the end.
__device__ HIPTHREADS_OUTLINED void list_postponed(bool is_crowded) {
    u32 looks = 64;
    // Workers that each went on from their last find would end up at one place, and contend for it.
    u32 cursor = random_bits();
    const u32 number = state().postponed.take(state().pool.slabs_in_use(), cursor, looks);
    if (number == slab_set::none) return;
    slab& own = state().pool.slab_at(number);
    const u64 waiting = load<order::relaxed, scope::device>(own.queued);
    const u64 chosen = is_crowded && waiting != 0 ? bit(lowest_bit(waiting)) : waiting;
    list_blocks(own, chosen);
    if (chosen != waiting) state().postponed.add(number);
}

__device__ void list_or_postpone(slab& own, u64 blocks) {
    is_queue_crowded() ? state().postponed.add(own.number) : list_blocks(own, blocks);
}

/// A busy worker calls this between two threads, so that no source of work is starved.
__device__ work_item tend_other_sources(const glance& seen, u64 now) {
    constexpr u32 turns_between_rotations = 16;
    scheduler_worker& worker = own_worker();
    // A lone successor would only go through the empty queue, and come straight back.
    const bool keeps_own =
        count_bits(seen.own_threads) == 1 && !seen.has_shared_work() && !seen.has_offer && !seen.is_closed;
    if (seen.own_threads != 0 && !keeps_own) list_queued(*worker.records.home);
    if (seen.is_closed) return work_item();
    const bool rotates = ++worker.turn % turns_between_rotations == 0;
    if (const bool is_crowded = seen.has_postponed && is_queue_crowded();
        seen.has_postponed && (rotates || !is_crowded))
        list_postponed(is_crowded);
    if (now >= worker.next_look_at_host && (rotates || seen.has_work_items || seen.own_threads != 0)) {
        // Many workers share the duty.
        worker.next_look_at_host = now + 16 * microsecond + state().shape.workers * microsecond / 8;
        list_host_threads();
    }
    if (keeps_own && !rotates) return try_to_start(worker.records.home->block(lowest_bit(seen.own_threads)));
    if (!rotates) return work_item();
    if (keeps_own) list_queued(*worker.records.home);
    const bool joins = seen.has_offer && worker.turn / turns_between_rotations % 2 == 0;
    return joins ? join_offering_team() : steal_in_rotation();
}

}  // namespace

__device__ HIPTHREADS_OUTLINED void list_queued(slab& own) {
    if (const u64 queued = load<order::relaxed, scope::device>(own.queued)) list_or_postpone(own, queued);
}

__device__ HIPTHREADS_OUTLINED void list_host_threads() {
    host_queue::reader reader(state().from_host);
    if (reader.try_to_become()) reader.poll(false);
}

__device__ HIPTHREADS_OUTLINED void device::list(thread_record& thread) {
    list_or_postpone(slab::of(&thread), bit(slab::index_of(&thread)));
}

__device__ work_item find_work() {
    const u64 idle_since = own_worker().last_work = platform::nanoseconds();
    glance seen(idle_since);
    if (const work_item found = tend_other_sources(seen, idle_since)) return found;

    host_queue::reader reader(state().from_host);
    idle_count idle;
    for (u64 now = idle_since, polls = 0; !seen.is_closed; ++polls) {
        if (seen.is_alarm_due) ring_due_alarms(now);
        if (seen.has_shared_work() || seen.own_threads != 0) {
            reader.resign();
            if (seen.has_postponed && !seen.has_work_items) list_postponed(false);
            if (const work_item found = take_from_queue()) return found;
        }
        if (seen.has_offer) {
            reader.resign();
            if (const work_item found = join_offering_team()) return found;
        }
        // The reader is slow to see the host's threads while it looks elsewhere.
        const bool steals = reader.is_active() ? polls % 16 == 0 : seen.has_colleagues() || polls != 0;
        if (const work_item found = steals ? steal() : work_item()) return found;
        if (polls != 0) {
            idle.count();
            if (has_idled_enough(now)) break;
            const u64 nap = back_off(now - idle_since, 0, longest_nap, 16);
            platform::pause(static_cast<u32>(
                reader.is_active() ? nap / 32 : larger(nap, seen.idle() * time_between_polls)));
        }
        const bool is_reader = seen.has_colleagues() ? reader.try_to_become() : reader.seize();
        now = platform::nanoseconds();
        seen = glance(now);  // Its loads are in flight with the poll's.
        if (thread_record* const original = is_reader ? reader.poll(true) : nullptr)
            return start_posted(original);
    }
    return work_item();
}

__device__ bool gather_runnable_threads() {
    // Idle workers will take whatever there is.
    if (idle_workers() != 0) return false;
    if (state().workers.is_closed()) return true;
    list_queued(*own_worker().records.home);
    state().from_host.catch_up();
    ring_due_alarms(platform::nanoseconds());
    const home_batch batch(own_worker().next_victim);
    own_worker().next_victim = batch.next();
    for (u32 occupied = batch.occupied(); occupied != 0; occupied &= occupied - 1)
        list_queued(home_of(batch.first + lowest_bit(occupied)));
    return has_queued_work();
}

}  // namespace hipthreads::detail
