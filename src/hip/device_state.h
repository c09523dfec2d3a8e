// The scheduler's state on the device, and the steps that workers, joiners and waiters share.
#pragma once

#include <hip/__support/wait.h>
#include <hip/__thread/fork_join.h>

#include "device_pool.h"
#include "host_queue.h"

namespace hipthreads::detail {

struct alignas(32) worker_state {
    u32 launch;
    void* saved_shared;  ///< See save_shared_memory.
    bool has_checked_in;
};

struct scheduler_state {
    u32 stack_size;
    host_queue from_host;
    device_pool pool;
    worker_state workers[max_workers];
};

__device__ inline scheduler_state& state() { return platform::device_state<scheduler_state>(); }
__device__ inline worker_state& this_worker_state() { return state().workers[worker_index()]; }

/// A thread of width 1 has its worker's spare blocks to itself, and may run another thread.
__device__ inline bool is_lone_fiber() { return is_in_thread() && this_worker().width == 1; }

__device__ inline void free_task(thread_record& thread) {
    if (thread.task_size > thread_record::inline_capacity) device::deallocate(thread.task, thread.task_size);
}

__device__ HIPTHREADS_OUTLINED inline void free_record(thread_record& thread) {
    free_task(thread);
    device::deallocate(&thread, sizeof thread);
}

__device__ HIPTHREADS_OUTLINED inline void end_thread_slow(thread_record& thread) {
    expect(!holds_locks(thread), misuse::exit_holding_lock,
           "the thread made here ended while it held a lock; unlock it first, or use a guard",
           thread.made_at);
    for (auto* action = reinterpret_cast<exit_action*>(thread.exit_actions); action != nullptr;) {
        exit_action* const current = replace(action, action->next);
        current->run(current);
    }
}

/// After the thread's function has returned, while it is still the current one.
__device__ inline void end_thread(thread_record& thread) {
    if (has_work_at_end(thread)) end_thread_slow(thread);
}

/// Tells whoever waits for the thread. For one lane, with no sibling running.
__device__ inline void announce_end(thread_record& thread) {
    if (thread_record* const original = thread.original) {
        state().from_host.finish(*original);
        if (&thread == &state().pool.inbox()) return free_task(thread);
    } else if ((fetch_or<order::acq_rel, scope::device>(thread.state, thread_record::finished) &
                thread_record::detached) == 0) {
        return;
    }
    free_record(thread);
}

// In device_memory.cpp.

/// Null if there is no room.
__device__ void* try_allocate(std::size_t size);
__device__ const char* out_of_storage();
/// Copies a host's thread to the device, where it is fast to read. Each of `lanes`, from lane 0 up, must
/// call.
__device__ void import_thread(thread_record& thread, thread_record& original, u32 lanes);
/// Undoes device::save_shared_memory.
__device__ void restore_shared_memory();

// In device_threads.cpp: the wait loop's hooks.

__device__ thread_frame* take_queued_thread();
__device__ void give_way_to(thread_frame* thread);

}  // namespace hipthreads::detail
