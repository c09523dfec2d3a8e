// What the headers see of the scheduler. Only code that runs on a worker looks here, so locks need no
// archive.
#pragma once

#include <hip/__support/report.h>

namespace hipthreads::detail {

enum class wait_kind : u32 {
    mutex,
    readers,
    condition_variable,
    latch,
    barrier,
    semaphore,
    future,
    stop_callback,
    join,
    join_without_stack,
    sleep,
};

/// In pinned memory: a worker tells the host of a long wait. The numbers change while it lasts.
struct wait_notice {
    u32 waited_ms;  ///< 0 if there is no such wait. The rest is written before this leaves 0.
    u32 busy_workers;
    u32 kind;
    u32 line;
    u64 object;
    u32 threads_beneath;
    u32 file[57];  ///< Text, in words so that the host can read it while a later wait overwrites it.
};

/// In pinned memory: the one fatal report of the scheduler's kernel.
struct fatal_mailbox {
    report_record report;
    u32 posted;   ///< Written by the device.
    u32 printed;  ///< Written by the host.
};

struct scheduler_link {
    /// The low half counts the workers that have a thread; the high half, how often one took a thread.
    alignas(128) u64 activity;
    alignas(128) u64 roll_call;  ///< See blocked_worker.
    u64 last_census;             ///< When the queued threads were last counted.

    alignas(128) u32 launched_workers;
    u32 settled_workers;  ///< hardware_concurrency(), or 0 while workers are still checking in.
    u32 checked_in;
    const u64* queued;  ///< A bit for each queued thread, in `slabs_in_use` words.
    u32 slabs_in_use;

    wait_notice* notices;
    u32* queued_on_device;  ///< In pinned memory, for the stall report.
    fatal_mailbox* fatal;

    /// "This waiter could give way", in two steps so that it can leave its line in between.
    thread_frame* (*take_queued_thread)();
    void (*run_on_top)(thread_frame*);
};

__device__ inline scheduler_link& scheduler() { return platform::device_state<scheduler_link>(); }

__device__ inline u32 busy_workers() {
    return static_cast<u32>(load<order::relaxed, scope::device>(scheduler().activity));
}

}  // namespace hipthreads::detail
