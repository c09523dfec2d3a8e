// What a running thread asks of the scheduler: to make, join and detach threads, and to give way.
#include "device_state.h"

namespace hipthreads::detail {
namespace {

// In fork-join the time goes on saving registers. So the calls on its path leave whatever is rare to a
// function of its own, and keep nothing across that call.

// A thread of width 1 runs on top of the caller, whose own thread has width 1 too, between these two.

__device__ __forceinline__ void enter(thread_record& thread) {
    make_current(thread);
    if (this_worker_state().shared_size != 0) save_shared_memory(thread);
}

__device__ void leave(thread_record& thread, thread_frame& beneath) {
    end_thread(thread);
    if (this_worker_state().shared_size != 0) restore_shared_memory();
    make_current(beneath);
}

__device__ HIPTHREADS_OUTLINED void leave_and_free(thread_record& thread) {
    leave(thread, *thread.joiner);
    free_record(thread);
}

__device__ __forceinline__ thread_record* fill_in(thread_record& thread, u64 count, thread_entry entry,
                                                  void* task, std::size_t task_size, u32 width,
                                                  source_location where) {
    thread.id = thread_id_for(worker_index() + 1, count);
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

__device__ HIPTHREADS_OUTLINED thread_record* create_slow(thread_entry entry, std::size_t task_size,
                                                          u32 width, source_location where) {
    if (!expect(is_in_thread(), misuse::no_runtime,
                "an ordinary kernel cannot make threads; make them on the host, or in another thread",
                where) ||
        !expect_stack(where)) {
        return nullptr;
    }
    auto* const thread = static_cast<thread_record*>(try_allocate(sizeof(thread_record)));
    if (!expect(thread != nullptr, misuse::out_of_resources, out_of_storage(), where)) return nullptr;
    void* const task =
        task_size <= thread_record::inline_capacity ? thread->inline_task : try_allocate(task_size);
    if (!expect(task != nullptr, misuse::out_of_resources, out_of_storage(), where)) {
        device::deallocate(thread, sizeof *thread);
        return nullptr;
    }
    const u64 count = fetch_add<order::relaxed, scope::wave>(this_worker_state().threads_made, 1);
    return fill_in(*thread, count, entry, task, task_size, width, where);
}

__device__ bool has_finished(const thread_record& thread) {
    return (load<order::relaxed, scope::device>(thread.state) & thread_record::finished) != 0;
}

__device__ HIPTHREADS_OUTLINED bool wait_for_end(const thread_record& thread, deadline limit,
                                                 source_location where) {
    if (!expect(!is_in_thread() || this_worker().top != &thread, misuse::self_join,
                "a thread is waiting for its own end; join it from another thread, or detach it", where)) {
        return false;
    }
    const bool lacks_stack = is_in_thread() && !has_stack_for_thread(this_worker());
    const wait_site site{lacks_stack ? wait_kind::join_without_stack : wait_kind::join, &thread, where,
                         &thread.id};
    if (!wait_until(site, limit, [&] { return ready_if(has_finished(thread)); })) return false;
    acquire_after<scope::device>(thread.state);
    return true;
}

/// A wider thread needs a whole wave, so it is left in the queue.
__device__ thread_record* keep_if_narrow(thread_record* thread) {
    if (thread == nullptr || thread->width == 1) return thread;
    state().pool.enqueue(*thread);
    return nullptr;
}

__device__ thread_record* take_narrow_from_device(u32 slabs) {
    device_pool& pool = state().pool;
    return pool.search(slabs, [&pool](u32 slab, u64 queued) -> thread_record* {
        for (; queued != 0; queued &= queued - 1) {
            if (thread_record* const thread = keep_if_narrow(pool.steal(slab, lowest_bit(queued))))
                return thread;
        }
        return nullptr;
    });
}

__device__ thread_record* take_narrow_from_host() {
    for (;;) {
        thread_record* original = state().from_host.take_available();
        host_queue::reader reader(state().from_host);
        if (original == nullptr && reader.try_to_become()) original = reader.poll(this_worker_state().launch);
        if (original == nullptr) return nullptr;
        auto* const thread =
            static_cast<thread_record*>(device::allocate(sizeof *original, original->made_at));
        import_thread(*thread, *original, 1);
        if (keep_if_narrow(thread) != nullptr) return thread;
    }
}

__device__ HIPTHREADS_OUTLINED thread_record* take_narrow_thread(u32 slabs) {
    thread_record* const thread = take_narrow_from_device(slabs);
    return thread != nullptr ? thread : take_narrow_from_host();
}

}  // namespace

__device__ thread_frame* take_queued_thread() { return take_narrow_thread(state().pool.slabs_in_use()); }

__device__ void give_way_to(thread_frame* queued) {
    auto& thread = *static_cast<thread_record*>(queued);
    thread_frame& beneath = *this_worker().top;
    ++this_worker().threads_beneath;
    enter(thread);
    thread.entry(thread.task);
    leave(thread, beneath);
    --this_worker().threads_beneath;
    announce_end(thread);
}

__device__ thread_record* device::create(thread_entry entry, std::size_t task_size, u32 width,
                                         source_location where) {
    const bool is_usual = is_lone_fiber() && task_size <= thread_record::inline_capacity &&
                          has_stack_for_library(this_worker());
    thread_record* const thread = is_usual ? state().pool.take_spare() : nullptr;
    if (thread == nullptr) return create_slow(entry, task_size, width, where);
    return fill_in(*thread, this_worker_state().threads_made++, entry, thread->inline_task, task_size, width,
                   where);
}

__device__ void device::start(thread_record& thread) { state().pool.enqueue(thread); }

__device__ bool device::begin_in_place(thread_record& thread, source_location where) {
    if (!is_lone_fiber() || thread.width != 1 || !has_stack_for_thread(this_worker()) ||
        !state().pool.take_back(thread)) {
        return false;
    }
    thread.joiner = this_worker().top;
    thread.joined_at = where;
    enter(thread);
    return true;
}

__device__ void device::end_in_place(thread_record& thread) {
    const bool is_usual = !has_work_at_end(thread) && this_worker_state().shared_size == 0 &&
                          thread.task_size <= thread_record::inline_capacity;
    if (!is_usual || !state().pool.keep_spare(&thread)) return leave_and_free(thread);
    make_current(*thread.joiner);
}

__device__ bool device::wait_and_free(thread_record& thread, source_location where) {
    if (!wait_for_end(thread, deadline::never(), where)) return false;
    free_record(thread);
    return true;
}

__device__ bool device::await(thread_record& thread, deadline limit, source_location where) {
    // A timed wait must come back on time, so it runs nothing.
    if (limit.is_set() || !begin_in_place(thread, where)) return wait_for_end(thread, limit, where);
    thread.entry(thread.task);
    leave(thread, *thread.joiner);
    store<order::release, scope::device>(thread.state, thread_record::finished);
    return true;
}

__device__ void device::detach(thread_record& thread) {
    if ((fetch_or<order::acq_rel, scope::device>(thread.state, thread_record::detached) &
         thread_record::finished) != 0) {
        free_record(thread);
    }
}

__device__ void device::yield() {
    // Callers loop on yield, so each call looks at a part of the queue.
    constexpr u32 slabs = 64;
    const bool is_due = is_in_thread() && busy_workers() >= settled_workers() && may_give_way(this_worker());
    if (thread_record* const thread =
            is_due ? take_narrow_thread(smaller(slabs, state().pool.slabs_in_use())) : nullptr) {
        give_way_to(thread);
    } else {
        platform::pause(microsecond / 4);
    }
}

}  // namespace hipthreads::detail
