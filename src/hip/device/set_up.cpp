// These kernels run before the scheduler's first launch, and after its last.

#include "state.h"

namespace hipthreads::detail {

__device__ void device::needs_an_archive_built_for_this_gpu() {}

__global__ void set_up_scheduler(scheduler_setup setup) {
    const scheduler_shape& shape = setup.shape;
    scheduler_state& all = state();
    all = scheduler_state();
    all.box = setup.box;
    all.shape = shape;
    all.tables = setup.tables;
    platform::device_state<stall_rule>() = setup.stalls;
    all.sweeps_all = setup.sweeps_all;
    all.module = setup.module;
    all.first_id = setup.first_id;
    all.workers.set_up(setup.tables.is_present);
    all.from_host.set_up(setup.box, &all.workers);
    all.port.set_up(&setup.box->port);
    all.pool.set_up(setup, all.port);
    all.postponed.set_up(setup.tables.postponed_slabs);
    reset_keeper();
    forget_spare_channel_ends();
    platform::device_state<fatal_election>().mailbox = &setup.box->fatal;

    scheduler() = scheduler_link();
    scheduler_constants& constants = scheduler().constants;
    constants.sweep_cost = static_cast<u32>(32 * microsecond) / smaller(shape.workers, 16U);
    constants.most_workers = shape.workers;
    constants.suspend = suspend_thread;
    scheduler().word_owners = setup.tables.word_owners;
    scheduler().allocate = answer_storage_request;
    if constexpr (!platform::lanes_in_lockstep) {
        scheduler().wait_beside_seat = wait_beside_seat;
        constants.meet = meet_fibers;
    }
    u32 overflows_per_key = 4;
    while (overflows_per_key < smaller(shape.workers / 8, 256U)) overflows_per_key *= 2;
    constants.lot.set_up(setup.tables.buckets, shape.buckets, setup.tables.alarms, overflows_per_key);
    constants.lot.ready().set_up(setup.tables.queue_slots, shape.queue_capacity);
    set_up_trace(setup.tracing, setup.tables.trace_keys);
}

__global__ void close_scheduler(u32 /*unused*/) {
    scheduler().is_open = 0;
    platform::device_state<fatal_election>().mailbox = nullptr;
    set_up_trace({}, nullptr);
}

}  // namespace hipthreads::detail
