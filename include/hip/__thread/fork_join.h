// The usual way through a spawn and a join on the device.
//
// A lone lane pays for each instruction, branch and saved register in full. So these steps are inline and
// leave all that is rare to the archive, and each finds its worker anew, since the user's calls lie between.
#pragma once

#include <hip/__thread/scheduler.h>
#include <hip/__thread/worker_storage.h>

namespace hipthreads::detail {

/// Unlike `&&`, it lets the conditions' loads be in flight together, and takes one branch.
template <class... Bool> __device__ bool all_of(Bool... conditions) { return (conditions & ...); }

/// The worker's width must be the thread's.
__device__ inline void make_current(thread_frame& thread, worker_context& worker = this_worker()) {
    const lane_id id = thread.id;
    worker.id = id;
    worker.top = &thread;
}

__device__ inline bool has_work_at_end(const thread_record& thread) {
    return !all_of(!holds_locks(thread), thread.exit_actions == 0);
}

namespace device {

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
    const u32 index = platform::block_z_anew();
    if (task_size <= thread_record::inline_capacity && is_in_thread(index) && this_worker(index).width == 1) {
        worker_storage& storage = this_worker_storage(index);
        if (all_of(has_stack_for_library(this_worker(index)), storage.spare != 0)) {
            const u64 id = storage.last_id + id_step;
            thread_record& thread = storage.take_spare();
            storage.last_id = id;
            return fill_in(thread, id, entry, thread.inline_task, task_size, width, where);
        }
    }
    return create_slow(entry, task_size, width, where);
}

__device__ __forceinline__ void start(thread_record& thread) {
    this_worker_storage(platform::block_z_anew()).enqueue(thread);
}

/// A thread that has not started runs on top of the caller, if both have width 1 and the stack allows. It is
/// still the current thread afterwards.
__device__ __forceinline__ bool run_in_place(thread_record& thread, source_location where) {
    const u32 index = platform::block_z_anew();
    if (!is_in_thread(index)) return false;
    // These are read first, so that the loads overlap the atomic.
    worker_context& worker = this_worker(index);
    const worker_storage& storage = this_worker_storage(index);
    const bool has_shared_memory = storage.shared_size != 0;
    thread_frame* const beneath = worker.top;
    const lane_id id = thread.id;
    if (!all_of(worker.width == 1, thread.width == 1, has_stack_for_thread(worker)) ||
        !storage.take_back(thread)) {
        return false;
    }
    thread.joiner = beneath;
    thread.joined_at = where;
    worker.id = id;
    worker.top = &thread;
    if (has_shared_memory) save_shared_memory(thread);
    thread.entry(thread.task);
    return true;
}

/// Waits for the thread, running it in place if it can, and frees its record. False if skipped as misuse.
__device__ __forceinline__ bool join(thread_record& thread, source_location where) {
    if (!run_in_place(thread, where)) return wait_and_free(thread, where);
    const u32 index = platform::block_z_anew();
    worker_storage& storage = this_worker_storage(index);
    if (all_of(!has_work_at_end(thread), storage.shared_size == 0,
               thread.task_size <= thread_record::inline_capacity, storage.is_at_home(&thread))) {
        make_current(*thread.joiner, this_worker(index));
        storage.keep_spare(&thread);
    } else {
        leave_and_free(thread);
    }
    return true;
}

}  // namespace device
}  // namespace hipthreads::detail
