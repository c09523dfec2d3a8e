// The pinned memory through which the host and the scheduler talk. Each word has one writer at a time, and
// only loads and stores touch it: read-modify-write on host memory may silently do nothing on AMD.
#pragma once

#include <hip/__thread/record.h>
#include <hip/__wait/scheduler_link.h>

namespace hipthreads::detail {

/// Beside crew 0. Each takes a hardware queue while it is up: AMD has four for each priority, and NVIDIA
/// eight, which the user's streams need too.
inline constexpr u32 most_crews = 3;
inline constexpr u32 first_launch = 16;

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
    static constexpr u32 ring_size = 1 << 16;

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
    /// As `beyond`, for a reader who took `count` from another with no ordering, and so may have read a word
    /// that is older than that. No more can be new than the ring holds.
    __host__ __device__ u32 news_since(u32 count) const {
        return beyond(count) <= ring_size ? beyond(count) : 0;
    }
    __host__ __device__ bool is_for(u32 launch) const { return ((word_ ^ launch) & launch_mask) == 0; }

private:
    u64 word_;
};

/// A thread that is ordered in a stream waits at a gate, which a kernel on that stream opens. There are few
/// enough gates that those kernels do not fill CUDA's queue of launches, which would block the host.
inline constexpr u32 gate_count = 512;
/// No thread waits at this one. It is opened for the sake of the launch.
inline constexpr u32 refreshing_gate = 0;

/// One use of a gate. A later use of the same gate has a greater word, and every word is odd.
class gate_pass {
public:
    /// What a record has if its thread is not ordered.
    static constexpr u64 none = 0;
    /// What it has if the thread is ordered, and the host knows that the work before it is done.
    static constexpr u64 already_open = 1;

    __host__ __device__ explicit gate_pass(u64 word) : word_(word) {}
    /// `number` counts from 1.
    gate_pass(u32 gate, u64 number) : word_((number * gate_count + gate) * 2 + 1) {}

    __host__ __device__ u64 word() const { return word_; }
    __host__ __device__ u32 gate() const { return word_ / 2 % gate_count; }

private:
    u64 word_;
};

/// A wish to leave, which holds only if the host has posted no more than `count` threads.
__host__ __device__ constexpr u64 leave_request(u32 number, u32 count) { return u64{number} << 32 | count; }

/// How the pool grows. The counts only rise, and a crew has one order open at most.
struct crew_orders {
    u32 blocks[most_crews + 1];
    u32 count;  ///< Of the orders. Written last.
};

/// Thread storage comes in segments of this many slabs, each in one piece.
/// One short of a round number, so that with room for alignment an allocation is not rounded up.
inline constexpr u32 slabs_per_segment = 1023;
inline constexpr u32 most_segments = 1 << 15;

/// How thread storage grows. The counts are of slabs, and only rise.
struct storage_order {
    alignas(128) u32 wanted;  ///< Written by the device.

    // Written by the host, in this order.
    alignas(128) u64 segments[most_segments];
    u32 granted;
    u32 is_capped;  ///< By HIPTHREADS_THREAD_STORAGE, and not by the device's memory.
    u32 answered;   ///< The last `wanted` for which the host has done what it could.
};

/// The threads that wait at one line, or that run and were made there.
struct waiter_summary {
    static constexpr u32 most_names = 3;

    wait_kind kind;
    bool is_timed;
    u32 line;
    u32 threads;
    u32 keeping_workers;  ///< Those of them that could not park.
    u32 has_other_objects;
    u32 named;
    thread_name names[most_names];
};

struct waiter_group : waiter_summary {
    const void* object;  ///< One of those that they wait for.
    char file[256];
};

struct census {
    static constexpr u32 most_groups = 256;

    u64 started;
    u64 threads;  ///< Those that were seen, also if there was no room for their line.
    u64 queued;
    u32 taken_from_host;
    u32 group_count;
    waiter_group groups[most_groups];
    u32 posted;  ///< Its number. Written last.
};

/// Written by the device when `posted` equals `read`.
struct stall_census : census {
    bool is_stall;   ///< Otherwise it only asks whether a thread waits for the host.
    u32 timing_out;  ///< The threads that are in no untimed wait.

    // Written by the host.
    bool is_for_host;
    u32 read;
};

/// Threads have long been waiting for the pool to grow. Written by the device.
struct room_report {
    u32 threads;
    u32 workers;
    u32 posted;  ///< How many of these there have been. Written last.
};

struct mailbox {
    static constexpr u32 ring_size = posting::ring_size;

    // The bits of `requests`.
    static constexpr u32 wants_count = 1;
    static constexpr u32 wants_pause = 2;  ///< The program is ending.
    static constexpr u32 has_failed = 4;
    static constexpr u32 one_listing = 8;  ///< The rest is the number of the last listing that was asked for.

    // Written by the host.
    alignas(128) u64 latest;  ///< The newest posting. Naming the next launch in it tells this one to leave.
    alignas(128) u32 requests;
    u32 stream_joins;     ///< How many join_on has launched.
    u32 full_pool_until;  ///< The pool is to be full until that many of them have ended.
    u32 refused_pause;    ///< The number of a wish.
    alignas(128) u64 ring[ring_size];

    // Written by the device.
    alignas(128) u64 wish_to_leave;  ///< With the launch's number: all threads have ended.
    u64 wish_to_pause;  ///< No thread runs. It has a number of its own, and counts the stream joins too.
    u32 only_polls;     ///< The threads get nowhere, but keep the scheduler up.
    u32 started_launch;
    u32 concurrency;
    u32 can_switch;  ///< The context switch has passed its self-test.
    alignas(128) u32 ended_stream_joins;
    u32 is_pool_full;
    alignas(128) crew_orders crews;
    alignas(128) u64 opened[gate_count];  ///< The last pass for which each gate was opened.
    alignas(128) u32 taken[ring_size];    ///< The count of the last posting that was read from each slot.

    fatal_mailbox fatal;
    storage_order storage;
    room_report no_room;
    stall_census stall;
    census listing;
};

}  // namespace hipthreads::detail
