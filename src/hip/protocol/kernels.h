// The scheduler's kernels, and what the host hands to them.
#pragma once

#include "mailbox.h"

namespace hipthreads::detail {

/// The sizes that the host chooses for a device.
struct scheduler_shape {
    u32 workers;
    u32 resident_workers;  ///< Those that come and go with the keeper.
    u32 extra_launches;    ///< This many can be up at once, to add the other workers.
    /// Whether a launch holds the stacks of all its blocks until the last one has ended.
    bool launches_hold_stacks;
    u32 wave_size;
    u32 stack_size;
    /// The linker has found that no thread needs more stack than this. It is 0 if threads may recurse.
    u32 proved_stack;
    u32 buckets;         ///< A power of alarm_tree::fan_out.
    u32 queue_capacity;  ///< A power of two.
    u32 first_slabs;     ///< What thread storage starts with.
    u32 most_slabs;
};

/// What a worker shows of the thread that it runs. Each word is safe to follow, even after that has ended.
struct running_thread_sign {
    const char* file;  ///< Where it was made. Null if there is none.
    const seat* place;
    const thread_name* name;
    u32 line;
};

/// Zeroed device memory, of the sizes that the shape implies.
struct scheduler_tables {
    seat_bucket* buckets;
    u64* alarms;
    u64* queue_slots;
    worker_cache* caches;
    running_thread_sign* signs;
    u32* is_present;       ///< For each worker, whether a block is that worker now.
    u64* homes;            ///< The address of each worker's home slab.
    u64* slabs_with_room;  ///< A bit for each slab.
    u64* postponed_slabs;  ///< A bit for each slab.
    u64* word_owners;
    u64* segments;  ///< A copy of what the mailbox has.
    u64* gates;
    u64* trace_keys;
};

struct trace_head {
    handshake before_trap;
    u64 first_time;  ///< By the device's clock.
};

/// Zeroed pinned memory, or null if there is no trace.
struct trace_setup {
    trace_head* head;
    u64* events;
    u64 capacity;  ///< A power of two.
    trace_text* texts;
};

struct scheduler_setup {
    mailbox* box;
    scheduler_shape shape;
    scheduler_tables tables;
    trace_setup tracing;
    stall_rule stalls;
    bool sweeps_all;   ///< If not, only the waits for the host are swept, and a lost wake-up is a hang.
    u64 time_for_hip;  ///< The stall time for a launch, in nanoseconds.
    u64 module;        ///< Tells the program and its shared libraries apart.
    u64 first_id;      ///< Where the counts in the threads' ids start.
};

/// For one lane, before the first launch.
HIPTHREADS_PER_MODULE __global__ void set_up_scheduler(scheduler_setup setup);

/// For one lane, before the tables and the trace are freed under the user's kernels.
HIPTHREADS_PER_MODULE __global__ void close_scheduler(u32 unused);

struct gate_opening {
    mailbox* box;
    u64* gates;
    gate_pass pass;
};

/// For one lane. It lets the thread with that pass start.
HIPTHREADS_PER_MODULE __global__ void open_gate(gate_opening opening);

struct stream_join {
    const mailbox* box;
    thread_record* thread;
};

/// For one lane. It ends when the thread has.
HIPTHREADS_PER_MODULE __global__ void hold_stream(stream_join join);

/// This launch has a single worker, which prepares the context switch and tests it.
inline constexpr u32 trial_launch = 0;

/// At least two, so that a worker can tell this kernel by its shape.
__host__ __device__ constexpr u32 launch_size_for(u32 workers) { return larger(workers, 2U); }

/// One wave for each block, along z, with scheduler_shared_size of dynamic __shared__ memory. `launch` is the
/// slot of an extra launch, or else counts the scheduler's own launches from first_launch.
HIPTHREADS_PER_MODULE __global__ void run_scheduler(u32 launch);

}  // namespace hipthreads::detail
