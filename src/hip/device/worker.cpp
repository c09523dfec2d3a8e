// In the scheduler's kernel each block but the keeper is a worker, which is one wave. Lane 0 finds a thread
// and the wave runs it.
#include "stealing.h"

namespace hipthreads::detail {
namespace {

__device__ void measure_stack(scheduler_worker& worker) {
    constexpr u32 kernel_frame = 256;  // At most this many bytes lie under stack_base.
    const u32 capacity = platform::stack_capacity(state().shape.stack_size);
    const auto less_frame = [](u32 depth) { return depth - smaller(depth, u32{kernel_frame}); };
    // This margin holds the library's frames and the reporter's.
    const u32 for_library = larger(capacity / 16, 1536U) + context::stack_for_switch();
    worker.stack_base = platform::stack_address();
    worker.depth_for_library = less_frame(capacity - smaller(for_library, capacity));
    worker.depth_for_thread = less_frame(capacity / (1 + promise_over_nesting));
    if (const u32 proved = state().shape.proved_stack; proved != 0) {
        // Whatever starts at this depth is sure to fit, so the library need not check.
        worker.depth_for_library = capacity;
        worker.depth_for_thread = less_frame(capacity - proved);
    }
    worker.depth_for_inline_spawn = worker.is_traced ? 0 : worker.depth_for_library;
    worker.depth_for_inline_join = worker.is_traced ? 0 : worker.depth_for_thread;
}

/// Returns false if there is no storage for a further worker. The others can still run the threads.
__device__ HIPTHREADS_OUTLINED bool try_to_check_in_first_time(scheduler_worker& worker) {
    const bool has_room = try_to_stock(worker.seats) && try_to_stock(worker.records);
    if (!has_room && worker.slot != 0) return false;
    if (!has_room) report_fatal(misuse::out_of_resources, state().pool.advice(), source_location::current());
    worker.last_id = state().first_id + before_first_id(worker.index + 1);
    take_new_seat();
    return true;
}

__device__ bool try_to_take_up_cache(scheduler_worker& worker) {
    const worker_cache& kept = state().tables.caches[worker.index];
    worker.records = kept.records;
    worker.seats = kept.seats;
    worker.stacks = kept.stacks;
    worker.last_id = kept.last_id;
    worker.own_seat = kept.own_seat;
    worker.spare_seat = kept.spare_seat;
    if (worker.own_seat == nullptr && !try_to_check_in_first_time(worker)) return false;
    worker.queued_at_home = &worker.records.home->queued;
    return true;
}

/// Returns false if the block is to end.
__device__ HIPTHREADS_OUTLINED bool rest_until_called() {
    scheduler_worker& worker = own_worker();
    do {
        state().tables.caches[worker.index] = {worker.records, worker.seats,    worker.stacks,
                                               worker.last_id, worker.own_seat, worker.spare_seat};
        if (!state().workers.check_out_until_called()) return false;
    } while (!try_to_take_up_cache(worker));
    return true;
}

/// Refreshes the caches as a launch would, for whatever was written before a host's thread could start.
__device__ void keep_constants_fresh() {
    if constexpr (platform::can_refresh_constants) {
        const u32 starts =
            state().from_host.seen() + load<order::relaxed, scope::device>(state().gate_openings);
        if (replace(own_worker().constants_as_of, starts) != starts) platform::refresh_constants();
    }
}

__device__ u64 next_work_item() {
    own_worker().top = nullptr;
    show_running(nullptr);
    work_item found;
    while (!(found = find_work()) && rest_until_called()) {
    }
    keep_constants_fresh();
    return found.word();
}

/// Reading the host's record is slow, so `made_at` is read only if the allocation might fail.
__device__ void* allocate_copy_of(const thread_record& original) {
    slab_claim& records = own_worker().records;
    return records.spare != 0 ? take_spare(records) : device::allocate(sizeof original, original.made_at);
}

/// The worker's lanes call this. It makes the thread the current one, or returns false if the thread's stream
/// holds it back.
__device__ bool prepare_to_start(work_item found) {
    const lane_mask wave = low_bits(context::worker_lanes());
    auto* thread = &found.subject<thread_record>();
    const bool is_posted = found.what() == work_item::start_posted;
    if (is_posted) {
        void* const copy = reinterpret_cast<void*>(
            from_first_lane([thread] { return reinterpret_cast<u64>(allocate_copy_of(*thread)); }));
        import_thread(*static_cast<thread_record*>(copy), *thread, context::worker_lanes());
        thread = static_cast<thread_record*>(copy);
    }
    // The misses of the record's fields would otherwise follow each other.
    if (const u32 offset = 32 * platform::lane_index(); offset < sizeof *thread)
        platform::prefetch(reinterpret_cast<char*>(thread) + offset);
    if (is_first_lane()) {
        device::make_current(*thread, thread->id);
        own_worker().width = thread->width;
        platform::note_fibers(low_bits(thread->width));
        own_worker().ended_fibers = 0;
        show_running(thread);
        // The gate comes last, so that all else is done while its kernel is on the way.
        if (is_posted && thread->pass != gate_pass::none) {
            if (!pass_gate(*thread)) {
                own_worker().top = nullptr;
                own_worker().width = 1;
            }
            keep_constants_fresh();
        }
        if (own_worker().is_traced && own_worker().top != nullptr)
            trace_thread(trace_event::started, thread->maker);
    }
    platform::sync_lanes(wave);
    return own_worker().top != nullptr;
}

}  // namespace

__device__ HIPTHREADS_OUTLINED bool context::check_in(u32 block, u32 launch) {
    const scheduler_shape& shape = state().shape;
    scheduler_worker& worker = own_worker();
    worker = {};
    worker.constants = scheduler().constants;
    worker.is_traced = own_trace().events != nullptr;
    measure_stack(worker);
    set_shared_guard();
    worker.width = 1;
    worker.shared_size = static_cast<u32>(platform::shared_memory().size);
    if (launch >= first_launch) {
        state().workers.begin(worker.launch = launch);
        // If there is room for one block only, a worker gets it.
        worker.is_keeper = block == 1;
        worker.index = block - (block != 0 ? 1 : 0);
    } else {
        worker.launch = state().workers.launch();
        worker.slot = launch;
        worker.index = smaller(shape.resident_workers + block, shape.workers - 1);
    }
    worker.sign = state().tables.signs + worker.index;
    worker.next_victim = worker.index;
    worker.next_in_rotation = worker.next_slab_with_room = worker.index * blocks_per_slab;
    if (worker.is_keeper) return true;
    return state().workers.arrive() && (try_to_take_up_cache(worker) || rest_until_called());
}

__device__ void context::run_fiber() {
    thread_record& thread = this_worker_thread();
    if (!device::run_thread<false>(thread)) return;
    own_worker().width = 1;
    announce_end(thread);
    if (own_worker().is_traced) trace(trace_event::ended, 0, 0, 0);
    count_end();
}

__device__ void context::work() {
    const lane_mask wave = low_bits(worker_lanes());
    platform::sync_lanes(wave);
    if (own_worker().is_keeper) {
        keep_pool();
        return leave();
    }
    for (;;) {
        platform::sync_lanes(wave);
        if (own_worker().is_suspending != 0) save_suspended();
        const work_item found(from_first_lane(next_work_item));
        if (!found) break;
        if (is_first_lane()) begin_turn(platform::nanoseconds());
        if (found.what() == work_item::resume) {
            take_up(found.subject<suspended_thread>());
            resume(found.subject<suspended_thread>().fibers);
        } else if (prepare_to_start(found)) {
            start(own_worker().width);
        }
    }
    leave();
}

__global__ void run_scheduler(u32 launch) {
    if (launch == trial_launch) return context::prepare(&state().box->can_switch);
    context::enter(launch);
}

}  // namespace hipthreads::detail
