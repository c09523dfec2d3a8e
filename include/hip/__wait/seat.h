#pragma once

#include <hip/__base/clock.h>
#include <hip/__wait/watch.h>

namespace hipthreads::detail {

/// A thread's place in the parking lot, in global memory. A thread has one, whatever its width.
///
/// The thread sits down while it still runs, and falls `asleep` only once its stack is put aside. Whoever
/// replaces `asleep` queues it; if it was `awake`, it sees the signal itself. An `unparked` or `handed_over`
/// seat has been taken out of its bucket, and that signal is the waker's last access.
struct seat {
    enum status_value : u32 {
        awake,
        asleep,
        alarmed,      ///< The time in `alarm` has come.
        changed,      ///< The sweep found that its condition holds.
        unparked,     ///< Its key was woken.
        handed_over,  ///< As `unparked`, and it now owns the mutex.
    };

    /// Whether its condition holds, as far as another wave can tell.
    __device__ bool is_seen_to_hold() const {
        return is_watched && (platform::sweeps_all_waits() || may_get_no_wake_up()) &&
               (condition.second.holds() || (!is_local && condition.first.holds()));
    }

    /// The host cannot unpark, and an unlock misses a waiter that comes in its last moment.
    __device__ bool may_get_no_wake_up() const {
        return kind == wait_kind::mutex || condition.first.may_be_host_memory() ||
               condition.second.may_be_host_memory();
    }

    // Under the bucket's lock.
    seat* next;
    seat* previous;
    u32 bucket;
    u32 generation;  ///< The bucket's, while the seat is in it.
    union {
        u64 alarm;
        u64 waker;  ///< Its trace_stamp, once a waker has taken the seat out.
    };

    u32 status;
    wait_kind kind;
    const void* key;
    u64 since;
    u64 starves_at;  ///< From then on an unlock hands its mutex over.
    wake_condition condition;
    u32 keeps_worker;  ///< Its other fibers are where they cannot be suspended.
    bool is_local;     ///< Only the thread itself can read the first watch.
    bool is_watched;   ///< Another wave can read a watch.
    bool is_untimed;

    const void* object;
    source_location where;
};

}  // namespace hipthreads::detail
