// This file declares the scheduler's kernels, and what the host hands to them.
#pragma once

#include "mailbox.h"

namespace hipthreads::detail {

/// The host chooses these sizes for each device.
struct scheduler_shape {
    u32 workers;
    u32 resident_workers;  ///< This many come and go with the keeper.
    u32 extra_launches;    ///< This many can be up at once, to add the other workers.
    /// This is true if a launch holds the stacks of all its blocks until the last one has ended.
    bool launches_hold_stacks;
    bool leaves_at_once;  ///< This is true if a launch with no threads need not wait a moment for more.
    u32 wave_size;
    u32 stack_size;
    /// The linker has found that no thread needs more stack than this. It is 0 if threads may recurse.
    u32 proved_stack;
    u32 buckets;         ///< It is a power of alarm_tree::fan_out.
    u32 queue_capacity;  ///< It is a power of two.
    u32 first_slabs;     ///< Thread storage starts with this many slabs.
    u32 most_slabs;
};

/// A worker shows here which thread it runs. Each pointer is safe to follow, even after the thread's end.
struct running_thread_sign {
    const char* file;  ///< The thread was made in this file. It is null if the worker runs no thread.
    const seat* place;
    const thread_name* name;
    u32 line;
};

/// A worker keeps these members of its state from one launch to the next.
struct worker_cache {
    slab_claim records;
    slab_claim seats;
    slab_claim stacks;
    u64 last_id;
    seat* own_seat;
    seat* spare_seat;
};

/// The tables are in zeroed device memory, and have the sizes that the shape implies.
struct scheduler_tables {
    seat_bucket* buckets;
    u64* alarms;
    u64* queue_slots;
    worker_cache* caches;
    running_thread_sign* signs;
    u32* is_present;       ///< It says for each worker whether a block is that worker now.
    u64* homes;            ///< It holds the address of each worker's home slab.
    u64* slabs_with_room;  ///< It has a bit for each slab.
    u64* postponed_slabs;  ///< It has a bit for each slab.
    u64* word_owners;
    u64* segments;  ///< It is a copy of mailbox::segments.
    u64* gates;
    u64* trace_keys;
};

struct trace_head {
    handshake before_trap;
    u64 first_time;  ///< The trace began at this time, by the device's clock.
};

/// The pointers lead to zeroed pinned memory, or are null if there is no trace.
struct trace_setup {
    trace_head* head;
    u64* events;
    u64 capacity;  ///< It is a power of two.
    trace_text* texts;
};

struct scheduler_setup {
    mailbox* box;
    scheduler_shape shape;
    scheduler_tables tables;
    trace_setup tracing;
    stall_rule stalls;
    bool sweeps_all;   ///< If false, only the waits for the host are swept, and a lost wake-up is a hang.
    u64 time_for_hip;  ///< A lane waits at least this many nanoseconds for the host to add storage.
    u64 module;        ///< It tells the program and its shared libraries apart.
    u64 first_id;      ///< The counts in the threads' ids start here.
};

/// One lane runs this before the scheduler's first launch.
HIPTHREADS_PER_MODULE __global__ void set_up_scheduler(scheduler_setup setup);

/// One lane runs this before the tables and the trace are freed, since the user's kernels may still run.
HIPTHREADS_PER_MODULE __global__ void close_scheduler(u32 unused);

struct gate_opening {
    mailbox* box;
    u64* gates;
    gate_pass pass;
};

/// Lets the thread with that pass start. One lane runs it.
HIPTHREADS_PER_MODULE __global__ void open_gate(gate_opening opening);

struct stream_join {
    const mailbox* box;
    thread_record* thread;
};

/// Ends when the thread has ended. One lane runs it.
HIPTHREADS_PER_MODULE __global__ void hold_stream(stream_join join);

/// This launch has a single worker, which prepares the context switch and tests it.
inline constexpr u32 trial_launch = 0;

/// Returns at least two, so that a worker can tell the scheduler's kernel by the shape of its grid.
__host__ __device__ constexpr u32 launch_size_for(u32 workers) { return larger(workers, 2U); }

/// Each block is one wave, with scheduler_shared_size of dynamic __shared__ memory, and the blocks lie along
/// z. `launch` is the slot of an extra launch, or else counts the scheduler's own launches from first_launch.
HIPTHREADS_PER_MODULE __global__ void run_scheduler(u32 launch);

}  // namespace hipthreads::detail
