// What a running thread asks of the scheduler: to make, join and detach threads, and to give way.
#include "device_state.h"

namespace hipthreads::detail {
namespace {

/// After a thread has run on top of another.
__device__ void leave(thread_record& thread, thread_frame& beneath) {
    end_thread(thread);
    if (this_worker_storage().shared_size != 0) restore_shared_memory();
    make_current(beneath);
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
    device::start(*thread);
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
    make_current(thread);
    if (this_worker_storage().shared_size != 0) device::save_shared_memory(thread);
    thread.entry(thread.task);
    leave(thread, beneath);
    --this_worker().threads_beneath;
    announce_end(thread);
}

__device__ HIPTHREADS_OUTLINED thread_record* device::create_slow(thread_entry entry, std::size_t task_size,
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
        deallocate(thread, sizeof *thread);
        return nullptr;
    }
    const u64 last_id = fetch_add<order::relaxed, scope::wave>(this_worker_storage().last_id, id_step);
    return fill_in(*thread, last_id + id_step, entry, task, task_size, width, where);
}

__device__ HIPTHREADS_OUTLINED void device::leave_and_free(thread_record& thread) {
    leave(thread, *thread.joiner);
    free_record(thread);
}

__device__ bool device::wait_and_free(thread_record& thread, source_location where) {
    if (!wait_for_end(thread, deadline::never(), where)) return false;
    free_record(thread);
    return true;
}

__device__ bool device::await(thread_record& thread, deadline limit, source_location where) {
    // A timed wait must come back on time, so it runs nothing.
    if (limit.is_set() || !run_in_place(thread, where)) return wait_for_end(thread, limit, where);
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
