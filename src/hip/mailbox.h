// The pinned memory through which the host and the scheduler talk. Each word has one writer at a time, and
// only loads and stores touch it: read-modify-write on host memory may silently do nothing on AMD.
#pragma once

#include <hip/__support/scheduler_link.h>
#include <hip/__thread/worker_storage.h>

namespace hipthreads::detail {

/// A thread that the host has posted, in one word so that one read gives the device all of it.
///
/// bits   | meaning
/// 63..22 | the address of its record, over 64
/// 21..2  | how many threads have been posted, this one included
/// 1..0   | the launch that is to stay. A failure can dismiss one before the one ahead of it has gone.
class posting {
public:
    static constexpr u32 count_mask = (1 << 20) - 1;
    static constexpr u32 launch_mask = 3;

    __host__ __device__ explicit posting(u64 word) : word_(word) {}
    __host__ __device__ posting(const thread_record* record, u32 count, u32 launch)
        : word_(reinterpret_cast<u64>(record) << 16 | (count & count_mask) << 2 | (launch & launch_mask)) {}

    __host__ __device__ u64 word() const { return word_; }
    __host__ __device__ thread_record* record() const {
        return reinterpret_cast<thread_record*>(word_ >> 22 << 6);
    }
    /// How many were posted after the first `count`.
    __host__ __device__ u32 beyond(u32 count) const {
        return (static_cast<u32>(word_ >> 2) - count) & count_mask;
    }
    __host__ __device__ bool is_for(u32 launch) const { return ((word_ ^ launch) & launch_mask) == 0; }

private:
    u64 word_;
};

/// "This launch has run all of the first `count` threads and their descendants, and would like to leave."
__host__ __device__ constexpr u64 leave_request(u32 launch, u32 count) { return u64{launch} << 32 | count; }

struct mailbox {
    static constexpr u32 ring_size = 1 << 16;

    // Written by the host.
    alignas(128) u64 latest;  ///< The newest posting. Naming the next launch in it tells this one to leave.
    alignas(128) u64 ring[ring_size];

    // Written by the device.
    alignas(128) u64 wish_to_leave;
    u32 queued_on_device;
    alignas(128) u32 taken[ring_size];  ///< The count of the last posting that was read from each slot.
    u32 has_checked_in[max_workers];
    fatal_mailbox fatal;
};

/// What the host hands to the device once, before the first launch.
struct scheduler_setup {
    mailbox* box;
    wait_notice* notices;
    thread_record* blocks;
    u64* masks;  ///< Two for each slab.
    u32 slab_count;
    u32 workers;
    u32 stack_size;
};

/// For one wave.
__global__ void set_up_scheduler(scheduler_setup setup);
/// One wave for each worker, along z. Launches are numbered from 1.
__global__ void run_scheduler(u32 launch);

}  // namespace hipthreads::detail
