// This is the device's part of a channel's protocol, for items of any type.
//
// The senders are one *end* of a channel, and the receivers the other. Nobody takes a lock. A lane takes a
// permit of its end, draws a ticket, and gives the other end a permit. Then it waits for the stamp of the
// ticket's slot, copies its item, and stamps the slot. That wait is short, because a permit shows that the
// lane before it at that slot has drawn its ticket, and no lane blocks while it has a ticket. All real
// waiting is for a permit.
//
// If the host is the other end, a lane that finds no permit reads the host's tally, and makes permits of what
// is new in that.
//
// Closing marks the senders' tickets. Those that were drawn before are the *limit*, so `send` returns true
// for exactly the items that can be received. The host cannot draw tickets. So if it sends, the closer first
// sets `is_closing` and then reads the host's tally, and the host looks for that flag after each send.
#pragma once

#include <hip/__parallel/permits.h>
#include <hip/__parallel/ring.h>
#include <hip/__wait/waiter.h>

namespace hipthreads::detail {

/// This is one end of a channel, in device memory. All-zero bytes are a new one.
///
/// It outlasts its channel and serves later ones, so that an old port has something safe to look at. A port
/// changes it, and touches the ring, only as a *visitor*, and only if the generation is still its own.
struct end_words {
    static constexpr u64 one_visit = bit(32);

    alignas(128) u64 life;  ///< This has the number of visits that have begun, above the generation.
    /// These count the visits that have ended, for even and odd generations. So a destroyer waits only for
    /// the visits that began before it came, however often old ports come back.
    u32 ended_visits[2];
    alignas(128) u64 permit_word;
    alignas(128) u64 tickets;  ///< This is a tally.
    u64 heard;                 ///< This is the host's count, as far as it has been made into permits.
    u64 limit;
    u64 sleeps;
    u32 is_closing;
};

/// A port names a channel, and may be copied.
class port {
public:
    constexpr port() = default;
    /// `ends` points to the receivers' end, and the senders' follows it.
    __host__ __device__ port(const ring& items, end_words* ends, u32 generation)
        : ring_(items), ends_(ends), generation_(generation) {}

    __host__ __device__ bool has_channel() const { return ends_ != nullptr; }
    __host__ __device__ const ring& items() const { return ring_; }
    __host__ __device__ u64 generation() const { return generation_; }
    __host__ __device__ end_words& end(bool sends) const { return ends_[sends ? 1 : 0]; }

    __device__ permits permits_of(bool sends) const {
        return {*platform::in_global_memory(&end(sends).permit_word), sends ? ring_.capacity() : 0};
    }

    /// If this returns true, the ring stays until `leave`.
    __device__ bool visit(bool sends) const {
        end_words& own = *platform::in_global_memory(&end(sends));
        const auto found =
            static_cast<u32>(fetch_add<order::relaxed, scope::device>(own.life, end_words::one_visit));
        if (found == generation_) return true;
        // With the release in `destroy`, this keeps the count below from landing before its last reset.
        acquire_after<scope::device>(own.life);
        fetch_add<order::relaxed, scope::device>(own.ended_visits[found % 2], 1);
        return false;
    }

    /// The release covers the stamps, which follow the visitor's last fence.
    __device__ void leave(bool sends) const {
        fetch_add<order::release, scope::device>(
            platform::in_global_memory(&end(sends))->ended_visits[generation_ % 2], 1);
    }

    __device__ HIPTHREADS_OUTLINED void close(source_location where) const {
        if (!expect_channel(where) || !visit(true)) return;
        close_as_visitor(*this);
        leave(true);
    }

    __device__ HIPTHREADS_OUTLINED bool closed(source_location where) const {
        if (!expect_channel(where) || !visit(true)) return true;
        if (ring_.faces_host() &&
            (load<order::acquire, scope::system>(ring_.words().moved) & tally::is_closed) != 0)
            close_as_visitor(*this);
        const u64 flags = load<order::acquire, scope::device>(end(true).tickets);
        leave(true);
        return (flags & tally::is_closed) != 0;
    }

    /// Returns once the channel is closed, by the caller or by another lane.
    __device__ HIPTHREADS_OUTLINED static void close_as_visitor(port own) {
        if (exchange<order::relaxed, scope::device>(own.end(true).is_closing, 1) == 0) own.close_first();
        platform::reconverge();
        static_cast<void>(own.await_limit());
    }

    /// Some lane must have begun to close.
    __device__ HIPTHREADS_OUTLINED u64 await_limit() const {
        const u64& limit = end(false).limit;
        u64 seen = 0;
        while ((seen = load<order::acquire, scope::device>(limit)) == 0) platform::pause(200);
        return seen / tally::one;
    }

    /// One lane calls this. From then on every port of this channel finds it closed and empty. It returns
    /// when none can touch the ring, with the ends ready for the next generation.
    __device__ HIPTHREADS_OUTLINED void destroy(source_location where) const {
        close_as_visitor(*this);
        for (end_words* each = ends_; each != ends_ + 2; ++each) {
            const auto begun = static_cast<u32>(
                exchange<order::release, scope::device>(each->life, static_cast<u32>(generation_ + 1)) /
                end_words::one_visit);
            u32& ended = each->ended_visits[generation_ % 2];
            const auto is_deserted = [&] { return load<order::relaxed, scope::device>(ended) == begun; };
            while (!is_deserted() && !holds_shortly(100, is_deserted))
                sleep_on_device(deadline::after(std::chrono::microseconds(20)), where);
            exchange<order::acquire, scope::device>(ended, 0);
        }
        for (end_words* each = ends_; each != ends_ + 2; ++each) {
            for (u64* word : {&each->permit_word, &each->tickets, &each->heard, &each->limit, &each->sleeps})
                store<order::relaxed, scope::device>(*word, 0);
            store<order::relaxed, scope::device>(each->is_closing, 0);
        }
    }

    __device__ bool expect_direction(bool sends, source_location where) const {
        return expect_channel(where) &&
               expect(ring_.direction() != (sends ? flow::to_device : flow::to_host), misuse::invalid_channel,
                      sends
                          ? "only the host sends on a hip::flow::to_device channel; answer through a second "
                            "channel"
                          : "only the host receives from a hip::flow::to_host channel; use a second channel",
                      where);
    }

private:
    __device__ bool expect_channel(source_location where) const {
        return expect(has_channel(), misuse::invalid_channel,
                      "this port belongs to no channel; get one from hip::channel::port", where);
    }

    __device__ HIPTHREADS_OUTLINED void close_first() const {
        u64 limit = fetch_or<order::release, scope::device>(end(true).tickets, tally::is_closed) / tally::one;
        const u64 received =
            fetch_or<order::relaxed, scope::device>(end(false).tickets, tally::is_closed) / tally::one;
        if (ring_.direction() == flow::to_device) {
            store<order::relaxed, scope::system>(ring_.words().limit, tally::is_closing);
            platform::system_fence();
            limit = larger(received, load<order::acquire, scope::system>(ring_.words().moved) / tally::one);
        }
        const u64 closed_tally = limit * tally::one | tally::is_closed;
        if (ring_.faces_host()) store<order::release, scope::system>(ring_.words().limit, closed_tally);
        store<order::release, scope::device>(end(false).limit, closed_tally);
        // Whoever takes an endless permit must find the tickets marked.
        platform::release_fence();
        permits_of(true).make_endless();
        permits_of(false).make_endless();
        if (ring_.faces_host()) unpark(&ring_.words().moved);
    }

    ring ring_;
    end_words* ends_ = nullptr;
    u64 generation_ = 0;
};

}  // namespace hipthreads::detail
