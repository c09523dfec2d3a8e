// All that the scheduler holds on one device.
#pragma once

#include <hip/__support/guards.h>

#include "entry_points.h"
#include "mailbox.h"
#include "record_pool.h"

namespace hipthreads::detail {

/// How the scheduler's kernel is launched on the current device.
struct scheduler_shape {
    /// Also raises the device's stack limit. Throws if the device cannot run the scheduler.
    static scheduler_shape choose();

    u32 workers;
    u32 wave_size;
    u32 stack_size;
    u32 slab_count;
};

unsigned wave_size_of_current_device();

/// The stream must be idle before this is destroyed.
struct device_resources {
    /// Only allocates, so that a failure leaves nothing running.
    explicit device_resources(scheduler_shape its_shape);

    /// Loads every kernel that the library will need, and sets up the device's state.
    void prepare();
    void launch_scheduler(u32 number) const;
    thread_entry entry_for(host::entry_point& point);

    mailbox& box() const { return *mailbox_memory.data(); }

    const scheduler_shape shape;
    unique_stream stream;
    unique_stream side_stream;  ///< For a kernel that must run beside the scheduler.
    pinned_buffer<mailbox> mailbox_memory{1};
    pinned_buffer<wait_notice> notices{shape.workers};
    pinned_buffer<thread_entry> fetched_entries{256};
    device_buffer<thread_record> blocks{std::size_t{shape.slab_count} * blocks_per_slab};
    device_buffer<u64> masks{2 * std::size_t{shape.slab_count}};
    record_pool records;
    entry_table entries;
};

}  // namespace hipthreads::detail
