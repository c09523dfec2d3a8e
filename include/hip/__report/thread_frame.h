// This header has what the reports, the locks and the waits know of a thread.
#pragma once

#include <hip/__base/atomic.h>
#include <hip/__base/source_location.h>

namespace hipthreads::detail {

/// Identifies a lane among all running kernels, and is never zero.
///
/// bits   | a thread's fiber    | a lane of an ordinary kernel
/// 63..62 | 0, left to locks    | 0
/// 61     | 0                   | 1
/// 60..6  | the thread's number | a hash of the launch and the block, then the wave
/// 5..0   | the fiber           | the lane
using lane_id = u64;

/// Something to do when a thread has ended.
struct exit_action {
    /// Ends a list, as 0 does, but sends the thread's end the slow way.
    static constexpr u64 nothing = 1;

    __device__ static exit_action* at(u64 link) {
        return link > nothing ? reinterpret_cast<exit_action*>(link) : nullptr;
    }

    using signature = detail::signature<1>;

    u64 next;
    void (*run)(signature, exit_action*);  ///< It is null in a stored_name.
};

struct alignas(u64) thread_name {
    char text[64];
};

/// It is kept among the exit actions, so that a thread with no name pays nothing.
struct stored_name : exit_action {
    thread_name name;
};

struct thread_frame {
    // The bits of `state`.
    static constexpr u32 finished = 1;
    static constexpr u32 detached = 2;
    static constexpr u32 awaited = 4;  ///< Its joiner may have parked.
    static constexpr u32 unowned = 8;  ///< It never had a handle.
    static constexpr u32 joined_by_stream =
        16;  ///< A stream has seen it end, and no longer reads the record.

    /// Any fiber of the thread may call this.
    __device__ void add(exit_action& action) {
        update<order::release, scope::wave>(exit_actions, [&](u64 first) {
            action.next = first;
            return reinterpret_cast<u64>(&action);
        });
    }

    /// Returns null if the thread has no name.
    __device__ thread_name* name() const {
        exit_action* action = exit_action::at(load<order::acquire, scope::wave>(exit_actions));
        while (action != nullptr && action->run != nullptr) action = exit_action::at(action->next);
        return action != nullptr ? &static_cast<stored_name*>(action)->name : nullptr;
    }

    u64 exit_actions;           ///< The link to the first.
    thread_frame* joiner;       ///< The thread under this one, if that is running it in place.
    source_location joined_at;  ///< The joiner waits there.
    lane_id id;                 ///< It is the id of fiber 0.
    u32 width;
    u32 locks_held;
    u32 state;
    u32 task_size;
};

}  // namespace hipthreads::detail
