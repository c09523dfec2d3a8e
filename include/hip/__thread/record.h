#pragma once

#include <hip/__thread/spawning_worker.h>
#include <hip/__wait/caller.h>

namespace hipthreads::detail {

class device_runtime;

/// Runs a task and destroys it. Every fiber of the thread calls it.
using thread_entry = void (*)(void* task);

/// A record describes a thread from its creation until it is joined. The host's records are in pinned memory,
/// and a worker runs a copy. Fields of one size that are used together are neighbours, so that a lane moves
/// 16 bytes at a time.
struct alignas(64) thread_record : thread_frame {
    static constexpr std::size_t inline_capacity = 128;

    thread_entry entry;
    void* task;  ///< This points to the callable and its arguments, in `inline_task` or in an allocation.
    source_location made_at;
    union {
        thread_record* original;  ///< On the device, this is the host's record if the host made the thread.
        device_runtime* runtime;  ///< On the host, this is the runtime that made the thread.
    };
    union {
        lane_id joiner_id;  ///< This is set while the thread runs in place, on top of its joiner.
        u64 pass;           ///< This is the thread's gate_pass, if the host made it.
    };
    union {
        u64 maker;              ///< In a trace, this is the maker's trace_stamp until the thread starts.
        void* borrowed_shared;  ///< See borrow_shared_memory.
    };
    alignas(16) unsigned char inline_task[inline_capacity];
};

static_assert(sizeof(thread_record) == block_size);

/// A thread's id holds the number of its maker, and above that the maker's count of threads. The number is 0
/// for the host, a worker's index plus 1, or max_workers for all ordinary kernels.
inline constexpr u64 id_step = u64{max_workers + 1} << lane_bits;
__host__ __device__ constexpr u64 before_first_id(u32 maker) { return u64{maker} << lane_bits; }

/// The caller must be a thread.
__device__ inline thread_record& this_worker_thread() {
    return *static_cast<thread_record*>(this_worker().top);
}

/// Returns the bytes to reserve for a T. An over-aligned T asks for more than fits inline, so that it gets an
/// allocation and its alignment.
template <class T> __host__ __device__ constexpr std::size_t reserved_size() {
    static_assert(alignof(T) <= 128, "hipthreads stores values that are aligned to at most 128 bytes");
    return alignof(T) <= 16 ? sizeof(T) : larger(sizeof(T), thread_record::inline_capacity + 16);
}

}  // namespace hipthreads::detail
