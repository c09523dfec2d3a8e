// A primitive declares its wait with these types, so the wait loop and the scheduler know no primitive.
#pragma once

#include <hip/__base/anywhere.h>
#include <hip/__report/origin.h>

namespace hipthreads::detail {

/// Chooses the words of a report or a trace.
enum class wait_kind : unsigned char {
    mutex,
    readers,
    writer,
    condition_variable,
    latch,
    barrier,
    semaphore,
    atomic,
    channel,
    future,
    stop_callback,
    join,
    sleep,
    yield,
    none,  ///< A listing has this for a thread that runs.
};

/// A waker says who can end a wait.
enum class waker : unsigned char {
    device,
    kernel,   ///< A lane of an ordinary kernel wakes the waiter, but can miss one that has just sat down.
    host,     ///< The host cannot unpark, so the sweep looks often. The scheduler may pause meanwhile.
    unknown,  ///< It is the device or the host, by the memory that the word is in. See word_owners.h.
    clock,
};

__device__ constexpr bool may_be_host(waker whom) { return whom == waker::host || whom == waker::unknown; }

struct wait_style {
    wait_style() = default;
    __host__ __device__ constexpr wait_style(wait_kind name, waker ended_by = waker::device)
        : kind(name), whom(ended_by), wakes_one(false), changing_word(0) {}

    /// Declares that only one waiter can succeed. The sweep then wakes one, which passes on what is left.
    __device__ constexpr wait_style one_at_a_time() const {
        wait_style changed = *this;
        changed.wakes_one = true;
        return changed;
    }

    /// Declares that the object's state is `offset` bytes from its start.
    __device__ constexpr wait_style with_state_at(std::size_t offset) const {
        wait_style changed = *this;
        changed.changing_word = static_cast<unsigned char>(offset / sizeof(u64));
        return changed;
    }

    wait_kind kind;
    waker whom;
    bool wakes_one;
    unsigned char changing_word;  ///< A kernel's wait is no stall while this word of the object changes.
};

struct wait_site {
    wait_style style;
    const void* object;
    source_location where;
    /// This points to a lock's owner or a joined thread's id, if the wait depends on one.
    const u64* depends_on = nullptr;
    u64 tag = 0;  ///< A lock sets these bits beside its owner's id while it is held.

    /// A lock changes hands while the caller waits, and its holder may be a sibling of the caller.
    __device__ bool has_holder() const { return tag != 0; }

    /// Returns the id of the lane that the wait depends on. It is no lane's id if the tag is not there. The
    /// acquire keeps the wait graph's next look after this one. No test sees it, since only two wrong edges
    /// at once would close a false cycle.
    __device__ lane_id awaited() const {
        return anywhere::load<order::acquire, scope::device>(*depends_on) ^ tag;
    }
};

}  // namespace hipthreads::detail
