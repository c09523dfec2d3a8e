#pragma once

#include <hip/__base/clock.h>
#include <hip/__wait/wait_site.h>
#include <hip/__wait/watch.h>

namespace hipthreads::detail {

/// A seat is a thread's entry in the parking lot, in global memory. A thread has one, whatever its width.
///
/// The thread sits down while it still runs, and falls `asleep` only once its stack is put aside. Whoever
/// replaces `asleep` puts the seat in the run queue; a thread that is `awake` sees the signal itself. An
/// `unparked` or `handed_over` seat is out of its bucket, and that signal is the waker's last access.
struct seat {
    enum status_value : u32 {
        awake,
        asleep,
        alarmed,      ///< The time in `alarm` has come.
        changed,      ///< The sweep found that its condition holds.
        unparked,     ///< A waker has unparked its key.
        handed_over,  ///< A waker has unparked its key, and has given it what it waits for.
    };

    // The bucket's lock guards this group of fields.
    seat* next;
    seat* previous;
    u32 bucket;
    u32 generation;  ///< This equals the bucket's generation while the seat is in the bucket.
    union {
        u64 alarm;
        u64 woken_by;  ///< This is the waker's trace_stamp, once it has taken the seat out.
    };

    u32 status;
    wait_style style;  ///< Under the bucket's lock, the sweep replaces an unknown waker by the real one.
    const void* key;
    u64 since;
    u64 starves_at;  ///< From this time on, a waker that can hand over should do so.
    wake_condition condition;
    u32 keeps_worker;  ///< This is set while the thread's other fibers are where they cannot be suspended.
    bool is_local;     ///< This is set if only the thread itself can read the first watch.
    bool is_watched;   ///< This is set if another wave can read one of the watches.
    bool is_on_clock;  ///< The wait was counted in scheduler_link::for_clock before the thread sat down.
    bool is_untimed;

    const void* object;
    source_location where;
};

}  // namespace hipthreads::detail
