// The device sends requests through the port, and the host answers. Spawns and joins do not use it.
//
// asked and answered | who may write
// are equal          | the device writes `request`, and then adds one to `asked`
// differ             | the host writes `answer`, and then copies `asked` to `answered`
//
// A request says all that the device wants, and an answer all that the host has to say. So no message can be
// missed, and a later one replaces an earlier. The host answers at once, also if the work will take time.
// When it has more to say, it changes `calls`, and the device then asks again.
#pragma once

#include <hip/__base/atomic.h>

namespace hipthreads::detail {

/// This many extra launches can be up beside the scheduler's own. Each takes a hardware queue meanwhile. AMD
/// has four for each priority, and NVIDIA eight, which the user's streams need too.
inline constexpr u32 most_extra_launches = 3;

/// The keeper asks to leave when no worker is present, and admits none until it has the answer.
struct leave_request {
    enum : u32 { none, with_no_threads, with_threads };

    u32 what;
    u32 seen_threads;        ///< The request holds only if the host has posted no more than this.
    u32 ended_stream_joins;  ///< If threads stay behind, the host must have launched no more joins.
    u32 word_of_host[2];     ///< These are the halves of scheduler_link::word_of_host.
};

/// The counts in a request only rise.
struct device_request {
    /// It counts, for each slot, the blocks of all the launches that were ordered.
    u32 blocks[most_extra_launches + 1];
    u32 slabs;        ///< Thread storage should have this many.
    u32 concurrency;  ///< It is 0 until the workers have been counted.
    u32 listing;      ///< This is the number of the listing that is in the mailbox.
    u32 questions;    ///< It changes when the mailbox has new questions about words.
    leave_request leave;
};

struct storage_grant {
    u32 slabs;      ///< The mailbox has the addresses of their segments.
    u32 answered;   ///< The host has done what it could for a request of this many.
    u32 is_capped;  ///< The limit was HIPTHREADS_THREAD_STORAGE, and not the device's memory.
};

struct host_answer {
    storage_grant storage;
    u32 wants_count;
    u32 listing;          ///< The keeper is to make a listing of this number.
    u32 stream_joins;     ///< join_on has launched this many kernels.
    u32 full_pool_until;  ///< The pool is to be full until this many of them have ended.
    u32 has_groups;       ///< Kernels may make threads at any time.
    u32 is_held;          ///< A request to leave would be refused.
    u32 is_ending;        ///< The program is ending, so all threads are to be paused as they are.
    u32 due_launch;       ///< The launch of this number is to leave as soon as it may.
    u32 dismissed_launch;
};

struct port_words {
    alignas(128) u32 asked;
    device_request request;
    alignas(128) u32 answered;
    u32 calls;
    host_answer answer;
};

/// The keeper writes this a few thousand times a second, and nobody answers. Its words may be of different
/// moments, so only reports and hints go by it.
struct scheduler_status {
    u32 launch;
    u32 milliseconds;  ///< This is the device's clock, which stands still under a debugger.
    u32 progress;      ///< It changes when a thread starts, ends or is woken.
    u32 waiting_for_device;
    u32 waiting_for_host;
    u32 rounds;          ///< The keeper has looked at the threads this often.
    u32 working_rounds;  ///< It has this often found a thread that was in no wait, or queued.
    u32 polls;           ///< It changes when a thread times out or yields.
    u32 present_workers;
    u32 idle_workers;
    u32 without_worker;  ///< This many threads wait for a worker that the pool could still add.
    u32 taken_items;     ///< The workers have taken this many from the run queue.
    u32 ended_stream_joins;
    u32 may_leave;  ///< Nothing kept the scheduler up in the keeper's last round.
};

/// Calls `copy(to, from)` for each word of a message.
template <class Message, class Copy>
__host__ __device__ void for_each_word(Message& to, const Message& from, Copy copy) {
    for (u32 index = 0; index < sizeof(Message) / sizeof(u32); ++index)
        copy(reinterpret_cast<u32*>(&to)[index], reinterpret_cast<const u32*>(&from)[index]);
}

}  // namespace hipthreads::detail
