// This is the host's part of a channel's protocol. __parallel/port.h explains that.
#pragma once

#include <hip/__parallel/ring.h>

#include <algorithm>
#include <cstring>

namespace hipthreads::detail {

/// One host thread at a time may call the members that are not const. No member waits for a thread.
class host_end {
public:
    host_end(const ring& items, std::size_t item_size) : ring_(items), item_size_(item_size) {}

    const ring& items() const { return ring_; }

    /// Sends as many of the values from `first` up to `last` as there is room for, and returns that number.
    /// It calls `look_for_fault()` while it waits for a lane that is in the middle of closing.
    template <class Look>
    std::size_t send(const void* values, std::size_t first, std::size_t last, Look look_for_fault) {
        const u64 ticket = count();
        const u32 moved = closed() ? 0 : count_ready(last - first);
        if (moved == 0) return 0;
        const char* const from = static_cast<const char*>(values) + first * item_size_;
        pass(moved, [from](char* items, std::size_t offset, std::size_t size) {
            std::memcpy(items, from + offset, size);
        });
        u64 limit = 0;
        while ((limit = read(ring_.words().limit)) == tally::is_closing) look_for_fault();
        return limit == 0 ? moved
                          : std::min<u64>(moved, limit / tally::one - std::min(ticket, limit / tally::one));
    }

    /// Receives what is there, and returns how many items that was.
    std::size_t receive(void* values, std::size_t most) {
        const u32 moved = count_ready(most);
        if (moved == 0) return 0;
        pass(moved, [to = static_cast<char*>(values)](char* items, std::size_t offset, std::size_t size) {
            std::memcpy(to + offset, items, size);
        });
        return moved;
    }

    void close() { publish(tally_ | tally::is_closed); }

    bool closed() const {
        return (read(ring_.words().moved) & tally::is_closed) != 0 || read(ring_.words().limit) != 0;
    }
    bool has_limit() const { return (read(ring_.words().limit) & tally::is_closed) != 0; }

    /// Returns whether no further item can ever be moved.
    bool is_over() const {
        return sends() ? closed() : read(ring_.words().limit) == (count() * tally::one | tally::is_closed);
    }

    /// A thread that could move nothing takes a snapshot before it asks `is_over`, and waits for a change.
    struct snapshot {
        ring::position next;
        u64 moved;
        u64 limit;
    };

    snapshot take_snapshot() const { return {next_, tally_, read(ring_.words().limit)}; }

    bool has_changed(const snapshot& old) const {
        return is_ready(old.next) || read(ring_.words().moved) != old.moved ||
               read(ring_.words().limit) != old.limit;
    }

private:
    static u64 read(const u64& word) { return __atomic_load_n(&word, __ATOMIC_SEQ_CST); }
    void publish(u64 value) { __atomic_store_n(&ring_.words().moved, tally_ = value, __ATOMIC_SEQ_CST); }

    bool sends() const { return ring_.direction() == flow::to_device; }
    u64 count() const { return tally_ / tally::one; }

    bool is_ready(ring::position at) const {
        return __atomic_load_n(&ring_.stamp(at), __ATOMIC_ACQUIRE) == ring::turn(at, sends());
    }

    u32 count_ready(std::size_t most) const {
        const std::size_t end = std::min<std::size_t>(most, ring_.capacity());
        u32 found = 0;
        while (found < end && is_ready(ring_.after(next_, found))) ++found;
        return found;
    }

    /// Calls `copy` for the one or two runs of bytes that the next items take, and then counts them as moved.
    template <class Copy> void pass(u32 items, Copy copy) {
        const std::size_t before_end = std::min(items, ring_.capacity() - next_.slot) * item_size_;
        copy(ring_.item(next_, item_size_), 0, before_end);
        copy(ring_.item({}, item_size_), before_end, items * item_size_ - before_end);
        next_ = ring_.after(next_, items);
        publish(tally_ + items * tally::one);
    }

    const ring ring_;
    const std::size_t item_size_;
    u64 tally_ = 0;
    ring::position next_{};
};

}  // namespace hipthreads::detail
