#pragma once

#include <hip/__base/clock.h>
#include <hip/__wait/wait_site.h>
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
        handed_over,  ///< As `unparked`, and the waker has given it what it waits for.
    };

    // Under the bucket's lock.
    seat* next;
    seat* previous;
    u32 bucket;
    u32 generation;  ///< The bucket's, while the seat is in it.
    union {
        u64 alarm;
        u64 woken_by;  ///< Its trace_stamp, once a waker has taken the seat out.
    };

    u32 status;
    wait_style style;  ///< Under the bucket's lock, the sweep replaces an unknown waker by the real one.
    const void* key;
    u64 since;
    u64 starves_at;  ///< From then on a waker that can hand over should do so.
    wake_condition condition;
    u32 keeps_worker;  ///< Its other fibers are where they cannot be suspended.
    bool is_local;     ///< Only the thread itself can read the first watch.
    bool is_watched;   ///< Another wave can read a watch.
    bool is_untimed;

    const void* object;
    source_location where;
};

}  // namespace hipthreads::detail
