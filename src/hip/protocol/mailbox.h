// The host and the scheduler talk through this pinned memory. Each word has one writer at a time, and only
// loads and stores touch it: read-modify-write on host memory may silently do nothing on AMD.
#pragma once

#include <hip/__thread/record.h>
#include <hip/__wait/word_owners.h>

#include "port.h"

namespace hipthreads::detail {

inline constexpr u32 first_launch = 16;

/// A posting announces a thread that the host has posted. It is one word, so the device gets it in one read.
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
    /// Returns how many threads were posted after the first `count`.
    __host__ __device__ u32 beyond(u32 count) const {
        return (static_cast<u32>(word_ >> 2) - count) & count_mask;
    }
    /// Works like `beyond`, for a reader who took `count` from another reader with no ordering, and so may
    /// have read an older posting. That case returns 0, since no more threads can be new than the ring holds.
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
/// No thread waits at this gate. It is opened only because the launch that opens it refreshes the caches.
inline constexpr u32 refreshing_gate = 0;

/// A pass is one use of a gate. A later use of the same gate has a greater word, and every word is odd.
class gate_pass {
public:
    /// A record has this if its thread is not ordered.
    static constexpr u64 none = 0;
    /// A record has this if its thread is ordered, and the host knows that the work before it is done.
    static constexpr u64 already_open = 1;

    __host__ __device__ explicit gate_pass(u64 word) : word_(word) {}
    /// `number` counts from 1.
    gate_pass(u32 gate, u64 number) : word_((number * gate_count + gate) * 2 + 1) {}

    __host__ __device__ u64 word() const { return word_; }
    __host__ __device__ u32 gate() const { return word_ / 2 % gate_count; }

private:
    u64 word_;
};

/// Thread storage comes in segments of this many slabs, each in one piece.
/// The number is one short of a round one, so that an allocation with room for alignment is not rounded up.
inline constexpr u32 slabs_per_segment = 1023;
inline constexpr u32 most_segments = 1 << 15;
/// A worker claims this many slabs when it first checks in, and one more when it first parks a thread.
inline constexpr u32 slabs_for_worker = 2;

/// This sums up the threads that wait at one line of source, or that run and were made there.
struct waiter_summary {
    static constexpr u32 most_names = 3;

    wait_kind kind;
    bool is_timed;
    u32 line;
    u32 threads;
    u32 keeping_workers;  ///< This many of them could not park.
    u32 has_other_objects;
    u32 named;
    thread_name names[most_names];
};

struct waiter_group : waiter_summary {
    const void* object;  ///< This is one of the objects that the threads wait for.
    char file[256];
};

/// A listing says who waits where. It serves hip::print_threads and the reports of a stall.
struct thread_listing {
    static constexpr u32 most_groups = 256;

    u64 started;
    u64 threads;  ///< All that were seen are counted here, also if there was no room for their line.
    u64 untimed;  ///< This many of them are in a wait with no deadline.
    u64 queued;
    u64 longest_timeout;  ///< The waits for the host are left out.
    u32 taken_from_host;
    u32 group_count;
    waiter_group groups[most_groups];
};

struct mailbox {
    static constexpr u32 ring_size = posting::ring_size;

    // These words serve the spawns and joins.
    /// This is the host's newest posting. Naming the next launch in it tells this one to leave.
    alignas(128) u64 latest;
    alignas(128) u32 has_failed;
    alignas(128) u64 ring[ring_size];
    /// The device writes here the count of the posting that it has read from each slot of the ring.
    alignas(128) u32 taken[ring_size];
    /// The device writes here the last pass for which it has opened each gate.
    alignas(128) u64 opened[gate_count];

    port_words port;
    alignas(128) scheduler_status status;

    // These hold what is too large for the port, whose messages only announce it.
    alignas(128) u64 segments[most_segments];
    thread_listing listing;
    /// Any worker may write over another's question, which is then asked again.
    u64 word_questions[word_owner::table_size];
    u64 word_answers[word_owner::table_size];

    u32 can_switch;  ///< The self-test of the context switch sets this.
    /// A lane that must trap cannot wait for the port, whose holder may be the one that has failed.
    fatal_mailbox fatal;
};

}  // namespace hipthreads::detail
