// This file has the scheduler's state on the device, and declares what its files ask of each other.
#pragma once

#include <hip/__thread/fork_join.h>
#include <hip/__wait/waiter.h>

#include "../../backend/context_interface.h"
#include "host_queue.h"
#include "pool.h"
#include "storage.h"

namespace hipthreads::detail {

/// The scheduler stays this long without work, so hipDeviceSynchronize waits this long after the last thread.
inline constexpr u64 idle_time = 500 * microsecond;
/// Thousands of workers that rest this long still look for work every few nanoseconds between them.
inline constexpr u64 longest_nap = 32 * microsecond;

struct scheduler_state {
    mailbox* box;
    scheduler_shape shape;
    scheduler_tables tables;
    bool sweeps_all;
    u64 module;
    u64 first_id;
    u64 no_queued_threads;  ///< It stands in for slab::queued of a worker that has no home slab.

    alignas(128) u32 concurrency;  ///< It is 0 until the workers have been counted.
    u32 wants_count;
    u32 ended_stream_joins;
    u32 has_word_questions;
    alignas(128) u32 queued_sweeps;  ///< It counts the work_item::ring_alarms entries in the run queue.
    alignas(128) u64 made_by_kernels;
    /// It counts the host's threads that are at a gate, or in a work_item::start_gated.
    alignas(128) u32 set_aside;
    u32 gate_openings;  ///< It counts only where the workers refresh __constant__ memory.

    worker_pool workers;
    host_queue from_host;
    host_port port;
    slab_pool pool;
    /// These slabs have queued threads that were kept out of the run queue, because it was crowded. So there
    /// is no limit to the number of threads that have yet to start.
    slab_set postponed;
};

__device__ inline scheduler_state& state() { return platform::device_state<scheduler_state>(); }
__device__ inline bool is_first_lane() { return platform::lane_index() == 0; }

/// Returns what the run queue holds, less the scheduler's own sweeps, and the places on offer. A postponed
/// slab counts as one thread.
__device__ inline u32 queued_threads() {
    const int sweeps = static_cast<int>(load<order::relaxed, scope::device>(state().queued_sweeps));
    return static_cast<u32>(larger(run_queue::length() - sweeps, 0)) + state().postponed.size() +
           scheduler().offers.places();
}

/// Returns whether a worker would find anything without stealing.
__device__ inline bool has_queued_work() {
    return run_queue::length() > 0 || state().postponed.size() != 0 || scheduler().offers.places() != 0;
}

/// The rest of the run queue is kept for threads that are woken.
__device__ inline bool is_queue_crowded() {
    return run_queue::length() > static_cast<int>(state().shape.queue_capacity / 8);
}

/// The worker's lanes call this together. It calls `fn` in lane 0, and gives the result to all.
template <class Fn> __device__ __forceinline__ u64 from_first_lane(Fn fn) {
    const lane_mask wave = low_bits(context::worker_lanes());
    platform::sync_lanes(wave);
    const u64 result = is_first_lane() ? u64{fn()} : 0;
    platform::sync_lanes(wave);
    return platform::broadcast(wave, result, 0);
}

/// This is a seat, with what a thread takes along from its worker when it is suspended.
struct suspended_thread : seat {
    thread_frame* top;
    lane_id id;
    u32 width;
    u32 seat_holder;
    lane_mask fibers;  ///< These fibers were saved.
    lane_mask ended_fibers;
    paged_buffer stack;
    paged_buffer shared;
};

__device__ inline suspended_thread& own_seat() { return static_cast<suspended_thread&>(seat_of_worker()); }

/// Returns whether a seat's condition holds, as far as another wave can tell.
__device__ inline bool is_seen_to_hold(const seat& place) {
    return place.is_watched && (state().sweeps_all || place.style.whom != waker::device) &&
           (place.condition.second.holds() || (!place.is_local && place.condition.first.holds()));
}

// allocation.cpp defines these.

inline constexpr const char* heap_advice = "the device heap is used up; raise hipLimitMallocHeapSize";

/// `size` is at most slab_pool::largest. Returns null if there is no room.
__device__ void* try_allocate(slab_claim& claim, std::size_t size);
/// Allocates from the pool if the caller is a thread and the size fits, and else from the device heap.
__device__ void* try_allocate(std::size_t size);
/// Sees that the claim has a spare block. Returns false if there is no room.
__device__ bool try_to_stock(slab_claim& claim);
/// Frees what the buffer has, and allocates anew. Returns false if there is no room.
__device__ bool try_reserve(paged_buffer& buffer, u32 size);
__device__ void free_buffer(paged_buffer& buffer);

// transfer.cpp defines these. Each of `lanes`, from lane 0 up, must call them.

/// Copies a host's thread to the device, where it is fast to read.
__device__ void import_thread(thread_record& thread, thread_record& original, u32 lanes);
__device__ void save_shared_memory(paged_buffer to, u32 lanes);
__device__ void restore_shared_memory(paged_buffer from, u32 lanes);

// gates.cpp defines this.

/// Lane 0 calls this for an ordered thread that was just imported. It returns false if the thread was set
/// aside, to start later.
__device__ bool pass_gate(thread_record& thread);

// threads.cpp defines these.

/// Fills in a new record. If it or its `large_task` found no room, that is reported, and the result is null.
__device__ thread_record* complete_record(thread_record* thread, void* large_task, u64 id, thread_entry entry,
                                          std::size_t task_size, u32 width, source_location where);
/// Tells whoever waits for a thread that had a worker of its own. One lane calls it, with no sibling running.
__device__ void announce_end(thread_record& thread);

// thread_signs.cpp defines this, and one lane calls it.

/// Shows the keeper what the worker runs, which may be nothing.
__device__ void show_running(thread_frame* thread);

// tracing.cpp defines these, and one lane calls them.

__device__ void set_up_trace(const trace_setup& setup, u64* keys);
/// Records an event of the running thread, with its name and the place that made it.
__device__ void trace_thread(trace_event::kind what, u64 stamp);
__device__ void trace_parking(const seat& place);
__device__ void trace_resumption(const seat& place);

// channels.cpp defines this.

/// The ends that threads' channels have left were in the storage of an earlier runtime.
__device__ void forget_spare_channel_ends();

// listing.cpp defines this.

/// The keeper's lanes call this.
__device__ void make_listing(thread_listing& result);

// These belong to relays.cpp.

/// A thread's own seat begins a block of storage, and a relay's never does.
__device__ inline bool is_relay(const seat& place) { return reinterpret_cast<u64>(&place) % block_size != 0; }
/// Wakes the thread for which a relay was signalled.
__device__ void pass_on_signal(seat& relay);

// find_work.cpp defines these.

/// Puts the threads that are queued in a slab in the run queue too.
__device__ void list_queued(slab& own);
/// Returns a work_item::resume, a work_item::start that the caller has won, a work_item::start_posted with
/// the address of the host's record, or nothing when it is time to check out.
__device__ work_item find_work();
/// Puts the host's new threads in the run queue, and learns whether the host says to leave.
__device__ void list_host_threads();
/// Puts all that the caller's worker can cheaply find in the run queue. Returns false if the caller may as
/// well keep its worker.
__device__ bool gather_runnable_threads();

// alarms.cpp defines these.

/// Claims the alarm tree's root if it is due by `now`, and acts on it.
__device__ void ring_due_alarms(u64 now);
/// Acts on a node that has been claimed.
__device__ void ring_alarms(u32 node);

// keeper.cpp defines these.

__device__ void reset_keeper();
/// The keeper's lanes call this. It returns when all workers have gone.
__device__ void keep_pool();

// parking.cpp defines these.

__device__ void take_new_seat();
/// The worker's lanes call this after a thread was suspended.
__device__ void save_suspended();
/// The worker's lanes call this before they resume the thread.
__device__ void take_up(suspended_thread& thread);

// Code in the headers calls these by pointer. gathering.cpp defines all but answer_storage_request.

__device__ void suspend_thread(own_signature /*tag*/);
__device__ void answer_storage_request(own_signature /*tag*/);
__device__ void wait_beside_seat(own_signature /*tag*/, const wake_condition& condition, deadline limit);
__device__ void meet_fibers(own_signature /*tag*/, u32 fibers);

}  // namespace hipthreads::detail
