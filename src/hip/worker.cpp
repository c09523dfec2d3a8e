// The scheduler's kernel: each block is one wave, a worker. Lane 0 finds a thread and the wave runs it.
#include "device_state.h"

namespace hipthreads::detail {
namespace {

/// How long the scheduler stays without work. hipDeviceSynchronize waits this long after the last thread.
constexpr u64 idle_time = 500 * microsecond;
/// Thousands of workers that sleep this long still look for work every few nanoseconds between them.
constexpr u64 longest_nap = 32 * microsecond;

/// Marks the address of a record in pinned memory.
constexpr u64 from_host = 1;

__device__ void count_busy() { fetch_add<order::relaxed, scope::device>(scheduler().activity, bit(32) + 1); }
__device__ void count_idle() { fetch_sub<order::release, scope::device>(scheduler().activity, 1); }

__device__ thread_record* steal(u32 turn) {
    device_pool& pool = state().pool;
    return pool.search(pool.share_of_search(), [&](u32 slab, u64 queued) -> thread_record* {
        // The lowest block has the oldest thread, and in fork-join the most work. Now and then take any
        // other, so that none is passed over for ever.
        const bool takes_any = turn % 16 == 15;
        if (!takes_any && pool.is_another_home(slab)) {
            slab = pool.best_victim_from(slab);
            queued = pool.queued_in(slab);
        }
        if (queued == 0) return nullptr;
        const u64 later = takes_any ? queued & ~low_bits(turn / 16 % blocks_per_slab) : 0;
        // Busy first, or the thread would be neither queued nor running when the reader looks.
        count_busy();
        thread_record* const thread = pool.steal(slab, lowest_bit(later != 0 ? later : queued));
        if (thread == nullptr) count_idle();
        return thread;
    });
}

/// True if no thread is running or queued. Only the host can then make one.
__device__ HIPTHREADS_OUTLINED bool is_all_quiet(bool have_host_threads_finished) {
    const u64 before = load<order::acquire, scope::device>(scheduler().activity);
    if (!have_host_threads_finished || static_cast<u32>(before) != 0 || state().pool.has_queued_threads())
        return false;
    acquire_after<scope::device>(scheduler().queued[0]);
    return load<order::relaxed, scope::device>(scheduler().activity) == before;
}

/// Returns the address of a record, marked if it is from_host, or 0 when it is time to leave.
__device__ u64 find_thread(u32 launch, u32 turn) {
    host_queue& queue = state().from_host;
    host_queue::reader reader(queue);
    const u64 idle_since = platform::nanoseconds();
    u64 next_look_round = idle_since + idle_time;
    for (u32 polls = 0;; ++polls) {
        // The reader is slow to see the host's threads while it looks elsewhere. The two queues take turns to
        // come first, so that neither starves the other.
        const bool is_reader = reader.is_active();
        const bool looks_elsewhere = !is_reader || polls % 8 == 0;
        if (looks_elsewhere && (polls != 0 || turn % 2 == 0)) {
            if (thread_record* const thread = steal(turn / 2)) return reinterpret_cast<u64>(thread);
        }
        thread_record* original = looks_elsewhere ? queue.take_available() : nullptr;
        if (original == nullptr && reader.try_to_become()) original = reader.poll(launch);
        if (original != nullptr) {
            count_busy();
            return reinterpret_cast<u64>(original) | from_host;
        }
        if (!reader.is_active() && queue.has_left(launch)) return 0;

        const u64 now = platform::nanoseconds();
        if (is_reader && reader.is_active() && now >= next_look_round) {
            if (is_all_quiet(reader.have_all_finished())) reader.ask_to_leave(launch);
            next_look_round = platform::nanoseconds() + idle_time / 4;
        }
        platform::pause(
            static_cast<u32>(smaller((now - idle_since) / (reader.is_active() ? 512 : 16), longest_nap)));
    }
}

__device__ void measure_stack(worker_context& worker, u32 stack_base) {
    constexpr u32 kernel_frame = 256;  // What lies under stack_base, at most.
    const u32 size = platform::stack_capacity(state().stack_size) - kernel_frame;
    const auto leaving = [size](u32 margin) { return size - smaller(margin, size); };
    worker.stack_base = stack_base;
    // This margin holds the library's frames and the reporter's.
    worker.depth_for_library = leaving(larger(size / 16, 1536U));
    // A thread that starts on top of another is promised a quarter of the stack, and more than that margin.
    worker.depth_for_thread = leaving(larger(size / 4, 2560U));
}

__device__ void check_in(worker_context& worker, u32 launch, u32 stack_base) {
    measure_stack(worker, stack_base);
    worker.width = 1;
    worker.has_blocked_lane = 0;
    worker.threads_beneath = 0;
    store<order::relaxed, scope::wave>(worker.launch, platform::launch_id() + 1);
    state().pool.reset_search();

    worker_state& self = this_worker_state();
    self.launch = launch;
    this_worker_storage().shared_size = platform::shared_memory().size;
    if (replace(self.has_checked_in, true)) return;
    fetch_add<order::relaxed, scope::device>(scheduler().checked_in, 1);
    state().from_host.announce_worker();
}

__device__ HIPTHREADS_OUTLINED void work(u32 launch, u32 stack_base) {
    const lane_mask wave = low_bits(platform::wave_size());
    const bool is_first = platform::lane_index() == 0;
    worker_context& worker = this_worker();
    // A block that did not fit starts only when the others have left, and must not be counted.
    if (platform::ballot(wave, is_first && state().from_host.has_left(launch)) != 0) return;
    if (is_first) check_in(worker, launch, stack_base);
    thread_record& inbox = state().pool.inbox();

    for (u32 turn = 0;; ++turn) {
        u64 found = is_first ? find_thread(launch, turn) : 0;
        platform::sync_lanes(wave);
        found = platform::broadcast(wave, found, 0);
        if (found == 0) break;
        auto* thread = reinterpret_cast<thread_record*>(found & ~from_host);
        if ((found & from_host) != 0) {
            import_thread(inbox, *thread, platform::wave_size());
            thread = &inbox;
        }

        if (is_first) {
            make_current(*thread);
            worker.width = thread->width;
        }
        platform::sync_lanes(wave);
        if (platform::lane_index() < thread->width) thread->entry(thread->task);
        platform::sync_lanes(wave);
        if (is_first) {
            end_thread(*thread);
            worker.width = 1;
            announce_end(*thread);
            count_idle();
        }
        platform::reconverge();
    }
    if (is_first) store<order::relaxed, scope::wave>(worker.launch, 0);
}

}  // namespace

__global__ void set_up_scheduler(scheduler_setup setup) {
    if (threadIdx.x == 0) {
        scheduler_link& link = scheduler();
        link = scheduler_link();
        link.launched_workers = setup.workers;
        link.notices = setup.notices;
        link.queued_on_device = &setup.box->queued_on_device;
        link.fatal = &setup.box->fatal;
        link.take_queued_thread = take_queued_thread;
        link.run_on_top = give_way_to;
        state().stack_size = setup.stack_size;
        state().from_host.set_up(setup.box);
    }
    for (u32 worker = threadIdx.x; worker < setup.workers; worker += blockDim.x) {
        state().workers[worker].has_checked_in = false;
    }
    state().pool.set_up(setup);
}

__global__ void run_scheduler(u32 launch) {
    // There are at least two blocks, so that a worker can tell this kernel by its shape.
    if (worker_index() < scheduler().launched_workers) work(launch, platform::stack_address());
}

}  // namespace hipthreads::detail
