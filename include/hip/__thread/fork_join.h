// The usual way through a spawn and a join on the device.
//
// A lone lane pays for each instruction, branch and saved register in full. So these steps are inline and
// leave all that is rare to the archive.
#pragma once

#include <hip/__thread/scheduler.h>
#include <hip/__thread/shared_guard.h>

namespace hipthreads::detail {

__device__ inline bool expect_thread(source_location where) {
    return expect(
        is_in_thread(), misuse::no_runtime,
        "an ordinary kernel can make threads only through a hip::spawner; get one from a hip::thread_group "
        "on the host",
        where);
}

}  // namespace hipthreads::detail

namespace hipthreads::detail::device {

__device__ __forceinline__ thread_record* fill_in(thread_record& thread, u64 id, thread_entry entry,
                                                  void* task, std::size_t task_size, u32 width,
                                                  source_location where) {
    thread.id = id % in_ordinary_kernel;
    thread.width = width;
    thread.locks_held = 0;
    thread.joiner = nullptr;
    thread.entry = entry;
    thread.made_at = where;
    thread.task = task;
    thread.exit_actions = 0;
    thread.original = nullptr;
    thread.task_size = static_cast<u32>(task_size);
    thread.state = 0;
    return &thread;
}

/// Returns a record whose task is yet to be constructed, or null if the call was skipped as misuse.
__device__ __forceinline__ thread_record* create(thread_entry entry, std::size_t task_size, u32 width,
                                                 source_location where) {
    if (task_size <= thread_record::inline_capacity && is_in_thread()) {
        spawning_worker& own = this_spawning_worker();
        // In a wide thread a sibling may be changing `spare`, but there its value does not count.
        if (all_of(this_worker().width == 1, stack_depth() < this_spawning_worker().depth_for_inline_spawn,
                   platform::load_own(&own.records.spare) != 0)) {
            auto& thread = *static_cast<thread_record*>(platform::in_global_memory(take_spare(own.records)));
            return fill_in(thread, own.last_id += id_step, entry, thread.inline_task, task_size, width,
                           where);
        }
    }
    return create_slow(entry, task_size, width, where);
}

/// Thieves look only in the workers' home slabs.
__device__ __forceinline__ void start(thread_record& thread) {
    slab::of(&thread).enqueue(&thread);
    if (this_worker().width != 1 || !is_at_home(this_spawning_worker().records, &thread)) list(thread);
}

__device__ __forceinline__ void make_current(thread_frame& thread, lane_id id) {
    this_worker().id = id;
    this_worker().top = &thread;
}

/// Runs the current thread to its end, on a worker of its own or on top of its joiner. Each of its fibers
/// calls this, and the last to finish gets true. The worker may be another by then.
template <bool IsInPlace> __device__ __forceinline__ bool run_thread(thread_record& thread) {
    if (IsInPlace && this_spawning_worker().shared_size != 0) borrow_shared_memory(thread);
    IsInPlace ? platform::call_unseen(thread.entry, thread.task) : thread.entry(thread.task);
    if constexpr (!IsInPlace) check_shared_guard(thread);
    check_stack_guard<IsInPlace ? platform::stack_guard_size / 8 : platform::stack_guard_size>(
        thread.made_at);
    spawning_worker& worker = this_spawning_worker();
    if (!IsInPlace && worker.width != 1) {
        // One lane acts for those that end together, since atomics on one word take turns.
        const lane_mask own = platform::lanes_at_hand();
        const lane_mask all = low_bits(worker.width);  // The last fiber to end changes the width.
        platform::sync_lanes(own);
        if (threadIdx.x != lowest_bit(own)) return false;
        if ((fetch_or<order::acq_rel, scope::wave>(worker.ended_fibers, own) | own) != all) return false;
    }
    if (!all_of(!holds_locks(thread), thread.exit_actions == 0, !IsInPlace || worker.shared_size == 0))
        end_slow(thread);
    return true;
}

/// A thread that has not started runs on top of the caller, if both have width 1 and the stack allows.
template <bool IsTraced = false>
__device__ __forceinline__ bool run_in_place(thread_record& thread, source_location where) {
    if (!is_in_thread()) return false;
    const lane_id id = thread.id;  // Read first, so that the load overlaps the atomic.
    if (!all_of(this_worker().width == 1, thread.width == 1,
                IsTraced ? has_stack_for_thread()
                         : stack_depth() < this_spawning_worker().depth_for_inline_join) ||
        !slab::of(&thread).try_to_take(&thread)) {
        return false;
    }
    thread.joiner = this_worker().top;
    thread.joined_at = where;
    thread.joiner_id = this_worker().id;
    if constexpr (IsTraced) trace_start_in_place(thread);
    make_current(thread, id);
    run_thread<true>(thread);
    if constexpr (IsTraced) trace_end_in_place(thread);
    make_current(*thread.joiner, thread.joiner_id);
    return true;
}

/// Waits for the thread, running it in place if it can, and frees its record. Returns false if the join was
/// skipped as misuse.
__device__ __forceinline__ bool join(thread_record& thread, source_location where) {
    if (!run_in_place(thread, where)) return wait_and_free(thread, where);
    slab_claim& records = this_spawning_worker().records;
    if (all_of(thread.task_size <= thread_record::inline_capacity, is_at_home(records, &thread))) {
        keep_spare(records, &thread);
    } else {
        free_record(thread);
    }
    return true;
}

}  // namespace hipthreads::detail::device
