// This is the worker's side of parking: a suspended thread leaves with its seat, and comes back with it.
#include <new>

#include "state.h"

namespace hipthreads::detail {
namespace {

static_assert(sizeof(suspended_thread) <= block_size);

__device__ bool moves_shared_memory() {
    return context::leaves_shared_memory_behind() && own_worker().shared_size != 0;
}

__device__ bool is_about_right(const paged_buffer& buffer, u32 size) {
    return size <= buffer.capacity && buffer.capacity - size <= size / 2 + block_size;
}

__device__ void reserve(paged_buffer& buffer, u32 size) {
    if (!is_about_right(buffer, size) && !try_reserve(buffer, size))
        context::report_no_room_to_park(state().pool.advice());
}

__device__ HIPTHREADS_OUTLINED seat* make_seat() {
    scheduler_worker& own = own_worker();
    void* const memory = try_allocate(own.seats, sizeof(suspended_thread));
    if (memory == nullptr) {
        report_fatal(misuse::out_of_resources, state().pool.advice(),
                     own.own_seat != nullptr ? own.own_seat->where : source_location::current());
    }
    auto* const fresh = ::new (memory) suspended_thread;
    fresh->stack = fresh->shared = {};
    fresh->status = seat::unparked;
    return fresh;
}

/// A worker keeps one spare seat, with its buffers, since a resumed thread is likely to park again.
__device__ void put_away(suspended_thread& unused) {
    auto* const extra = static_cast<suspended_thread*>(replace<seat*>(own_worker().spare_seat, &unused));
    if (extra == nullptr) return;
    free_buffer(extra->stack);
    free_buffer(extra->shared);
    device::deallocate(extra, sizeof *extra);
}

}  // namespace

__device__ paged_buffer context::saved_stack() { return own_seat().stack; }
__device__ void context::reserve_saved_stack(u32 size) { reserve(own_seat().stack, size); }

__device__ void context::report_no_room_to_park(const char* what) {
    report_fatal(misuse::out_of_resources, what, own_seat().where);
}

__device__ void take_new_seat() {
    scheduler_worker& own = own_worker();
    own.own_seat = own.spare_seat != nullptr ? take(own.spare_seat) : make_seat();
}

__device__ void save_suspended() {
    const lane_mask wave = low_bits(context::worker_lanes());
    scheduler_worker& worker = own_worker();
    suspended_thread& thread = own_seat();
    check_shared_guard(this_worker_thread());
    check_stack_guard(thread.where);
    if (moves_shared_memory()) {
        if (is_first_lane()) reserve(thread.shared, worker.shared_size);
        platform::sync_lanes(wave);
        save_shared_memory(thread.shared, context::worker_lanes());
    }
    platform::sync_lanes(wave);
    if (!is_first_lane()) return;
    if (worker.is_traced) trace_parking(thread);
    thread.top = worker.top;
    thread.id = worker.id;
    thread.width = worker.width;
    thread.ended_fibers = worker.ended_fibers;
    thread.seat_holder = take(worker.seat_holder);
    worker.is_suspending = 0;
    worker.width = 1;
    take_new_seat();
    const u32 status =
        compare_exchange<order::release, scope::device>(thread.status, seat::awake, seat::asleep);
    HIPTHREADS_INVARIANT(status != seat::asleep);
    if (status != seat::awake) own_lot().ready().push({work_item::resume, &thread});
}

__device__ void take_up(suspended_thread& thread) {
    scheduler_worker& worker = own_worker();
    if (is_first_lane()) {
        put_away(own_seat());
        const suspended_thread& saved = *platform::in_global_memory(&thread);
        device::make_current(*saved.top, saved.id);
        worker.width = saved.width;
        platform::note_fibers(low_bits(saved.width));
        worker.ended_fibers = saved.ended_fibers;
        worker.seat_holder = saved.seat_holder;
        worker.own_seat = &thread;
        if (worker.is_traced) trace_resumption(thread);
    }
    platform::sync_lanes(low_bits(context::worker_lanes()));
    context::prefetch_saved_stack();
    if (is_first_lane()) show_running(worker.top);
    if (moves_shared_memory()) restore_shared_memory(thread.shared, context::worker_lanes());
    platform::sync_lanes(low_bits(context::worker_lanes()));
}

__device__ HIPTHREADS_OUTLINED void device::yield() {
    constexpr u32 short_rest = 250;
    if (is_in_thread()) note_poll();
    if (is_in_thread() && take_seat_from_outer_wait()) {
        const source_location where = this_worker_thread().made_at;
        if (gather_runnable_threads() && expect_stack(where)) {
            // A seat that is already signalled goes straight to the back of the run queue.
            seat& place = own_seat();
            place.style = wait_kind::yield;
            place.status = seat::unparked;
            place.where = where;
            platform::call_to_suspend(own_worker().constants.suspend);
        } else {
            platform::pause(short_rest);
        }
        give_up_seat();
    } else if (!platform::lanes_in_lockstep && is_in_thread()) {
        wait_beside_seat({}, {nullptr}, deadline::after(std::chrono::microseconds(20)));
    } else {
        platform::pause(short_rest);
    }
    platform::reconverge();
}

}  // namespace hipthreads::detail
