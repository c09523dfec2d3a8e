// A running thread asks the scheduler here to make, end, join and detach threads.
#include "state.h"

namespace hipthreads::detail {
namespace {

__device__ paged_buffer borrowed_buffer(void* data) {
    return {data, slab_pool::size_in_blocks(own_worker().shared_size) * block_size};
}

__device__ HIPTHREADS_OUTLINED bool wait_for_end(thread_record& thread, deadline limit,
                                                 source_location where) {
    if (!expect(!is_in_thread() || own_worker().top != &thread, misuse::self_join,
                "a thread is waiting for its own end; join it from another thread, or detach it", where)) {
        return false;
    }
    const auto mark = [&] { fetch_or<order::relaxed, scope::device>(thread.state, thread_record::awaited); };
    if (!is_in_thread()) mark();  // A lane never parks, but the search for deadlocks needs the mark too.
    const wait_result result =
        wait_until({wait_kind::join, &thread, where, &thread.id}, limit,
                   {&thread, watch::differs(thread.state, 0, thread_record::finished)}, mark);
    acquire_after<scope::device>(thread.state);
    return result == wait_result::satisfied;
}

__device__ HIPTHREADS_OUTLINED bool trace_in_place(thread_record& thread, source_location where) {
    return device::run_in_place<true>(thread, where);
}

/// The inline code declines to run a thread in place during a trace, so this is tried after it.
__device__ bool runs_in_place_in_trace(thread_record& thread, source_location where) {
    return is_in_thread() && own_worker().is_traced && trace_in_place(thread, where);
}

/// The caller must have made a release fence. Returns the earlier state.
__device__ u32 mark_finished(thread_record& thread) {
    const u32 before = fetch_or<order::acquire, scope::device>(thread.state, thread_record::finished);
    HIPTHREADS_INVARIANT((before & thread_record::finished) == 0);
    if ((before & thread_record::awaited) != 0) unpark(&thread);
    return before;
}

}  // namespace

__device__ thread_record* complete_record(thread_record* thread, void* large_task, u64 id, thread_entry entry,
                                          std::size_t task_size, u32 width, source_location where) {
    const bool is_inline = task_size <= thread_record::inline_capacity;
    if (thread != nullptr && (is_inline || large_task != nullptr)) {
        if (is_traced()) thread->maker = trace_stamp::of_caller();
        return device::fill_in(*thread, id, entry, is_inline ? thread->inline_task : large_task, task_size,
                               width, where);
    }
    const bool is_for_heap = thread != nullptr && task_size > slab_pool::largest;
    report_misuse(misuse::out_of_resources, is_for_heap ? heap_advice : state().pool.advice(), where);
    if (thread != nullptr) device::deallocate(thread, sizeof *thread);
    return nullptr;
}

__device__ HIPTHREADS_OUTLINED thread_record* device::create_slow(thread_entry entry, std::size_t task_size,
                                                                  u32 width, source_location where) {
    if (!expect_thread(where) || !expect_stack(where)) return nullptr;
    auto* const thread = static_cast<thread_record*>(try_allocate(sizeof(thread_record)));
    const bool needs_task = thread != nullptr && task_size > thread_record::inline_capacity;
    void* const task = needs_task ? try_allocate(task_size) : nullptr;
    const u64 last_id = fetch_add<order::relaxed, scope::wave>(own_worker().last_id, id_step);
    return complete_record(thread, task, last_id + id_step, entry, task_size, width, where);
}

__device__ HIPTHREADS_OUTLINED void device::borrow_shared_memory(thread_record& borrower) {
    paged_buffer saved{};
    if (!try_reserve(saved, own_worker().shared_size))
        report_fatal(misuse::out_of_resources, state().pool.advice(), borrower.made_at);
    borrower.borrowed_shared = saved.data;
    save_shared_memory(saved, 1);
}

__device__ HIPTHREADS_OUTLINED void device::end_slow(thread_record& thread) {
    expect(!holds_locks(thread), misuse::exit_holding_lock,
           "the thread made here ended while it held a lock; unlock it first, or use a guard",
           thread.made_at);
    if (thread.exit_actions != 0) show_running(thread.joiner);
    while (exit_action* const action = exit_action::at(thread.exit_actions)) {
        thread.exit_actions = action->next;
        if (action->run != nullptr) {
            action->run({}, action);
        } else {
            deallocate(action, sizeof(stored_name));
        }
    }
    if (thread.joiner == nullptr || own_worker().shared_size == 0) return;
    paged_buffer saved = borrowed_buffer(thread.borrowed_shared);
    restore_shared_memory(saved, 1);
    free_buffer(saved);
}

__device__ void announce_end(thread_record& thread) {
    if (thread_record* const original = thread.original) {
        store<order::release, scope::system>(original->state, thread_record::finished);
    } else if ((platform::load_own(&thread.state) & thread_record::unowned) ==
               0) {  // That bit never changes.
        platform::release_fence();
        if ((mark_finished(thread) & thread_record::detached) == 0) return;
    }
    device::free_record(thread);
}

__device__ HIPTHREADS_OUTLINED void device::free_record(thread_record& thread) {
    if (thread.task_size > thread_record::inline_capacity) deallocate(thread.task, thread.task_size);
    deallocate(&thread, sizeof thread);
}

__device__ bool device::wait_and_free(thread_record& thread, source_location where) {
    if (!runs_in_place_in_trace(thread, where) && !wait_for_end(thread, deadline::never(), where))
        return false;
    free_record(thread);
    return true;
}

__device__ bool device::await(thread_record& thread, deadline limit, source_location where) {
    // A timed wait must come back on time, so it runs nothing.
    if (limit.is_set() || !(run_in_place(thread, where) || runs_in_place_in_trace(thread, where)))
        return wait_for_end(thread, limit, where);
    platform::release_fence();
    mark_finished(thread);
    return true;
}

__device__ void device::detach(thread_record& thread) {
    if ((fetch_or<order::acq_rel, scope::device>(thread.state, thread_record::detached) &
         thread_record::finished) != 0) {
        free_record(thread);
    }
}

}  // namespace hipthreads::detail
