#pragma once

#include <hip/__thread/fork_join.h>

namespace hipthreads::detail {

/// This is what it takes to make a member of a loop's team, and a team begins with it.
struct team_head {
    /// A member finds this in its task.
    struct membership {
        team_head* team;
        u64 start;
    };

    /// Nobody joins a member, since the team counts them.
    __device__ void make_member(thread_record& thread, u64 start) {
        ::new (static_cast<void*>(thread.inline_task)) membership{this, start};
        thread.state = thread_record::unowned;
    }

    thread_entry run_member;
    source_location where;
    u64 maker;  ///< In a trace, this is the trace_stamp of the loop's caller.
};

}  // namespace hipthreads::detail
