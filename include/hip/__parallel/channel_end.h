// A lane gets the tickets of a channel here, and waits if there are none. port.h explains the protocol.
#pragma once

#include <hip/__parallel/port.h>

namespace hipthreads::detail {

struct ticket_range {
    u64 first;
    u32 count;
    u32 sleepers;  ///< The caller wakes this many at the other end, once it has stamped its slots.
    bool is_closed;
};

/// This is one end of a channel, as its visitor sees it. What is out of line takes a copy, so that the
/// caller's can stay in registers: each acquire empties the cache that holds the stack.
class channel_end {
public:
    channel_end() = default;
    __device__ channel_end(const port& whole, bool sends) : port_(whole), sends_(sends) {}

    __device__ const port& whole() const { return port_; }
    __device__ const ring& items() const { return port_.items(); }
    __device__ bool sends() const { return sends_; }
    __device__ end_words& words() const { return *platform::in_global_memory(&port_.end(sends_)); }
    __device__ permits own_permits() const { return port_.permits_of(sends_); }

    /// Draws a ticket for each permit that the caller holds.
    __device__ __forceinline__ ticket_range draw(u32 held) const {
        if (held == 0) return {};
        const u64 before = fetch_add<order::relaxed, scope::device>(words().tickets, held * tally::one);
        const u64 heard = items().faces_host() ? load<order::relaxed, scope::device>(words().heard) : 0;
        const u64 first = before / tally::one;
        if ((before & tally::is_closed) != 0) return cut_at_limit(*this, first, held);
        if (!items().faces_host()) return {first, held, port_.permits_of(!sends_).give(held), false};
        acquire_from_host(heard, first + held);
        return {first, held, 0, false};
    }

    /// Draws up to `wanted` tickets, and none only if the ring is really empty, or full. A lane that has
    /// overdrawn hides permits for a moment, and the host's are not there until a lane has looked.
    __device__ HIPTHREADS_OUTLINED static ticket_range draw_if_any(channel_end end, u32 wanted) {
        ticket_range drawn{};
        // The tickets are drawn inside the loop, since on AMD a sibling could spin for them.
        for (bool is_done = false; !is_done; platform::reconverge()) {
            const u64 exhausted = end.tally_if_exhausted();
            const u64 other = platform::peek(&end.other_tally());
            u32 held = end.items().faces_host() && other != exhausted ? end.hear_host(other, wanted) : 0;
            if (held == 0) held = end.own_permits().take_if_any(end.own_permits().load(), wanted);
            drawn = end.draw(held);
            is_done = held != 0 || other == exhausted;
            if (!is_done) platform::pause(100);
        }
        return drawn;
    }

    /// Polls for a few microseconds, and returns how many permits it has taken.
    __device__ __forceinline__ u32 poll_for_permits(u32 wanted) const {
        const auto briefly = [](const auto& has_news) { return has_news() || holds_shortly(0, has_news); };
        return await_permits(
            wanted, is_in_thread(), [&](u64 /*exhausted*/, const auto& has_news) { briefly(has_news); },
            [&](bool or_no_listener) {
                holds_shortly(100, [&] { return own_permits().has_any(or_no_listener); });
            });
    }

    /// Draws up to `wanted` tickets, and none only on a timeout or if the channel is closed. Only one lane of
    /// a wave may call it at a time.
    __device__ HIPTHREADS_OUTLINED static ticket_range wait_and_draw(channel_end end, u32 wanted,
                                                                     deadline limit, source_location where) {
        u32 held = 0;
        for (bool is_in_time = true; held == 0 && is_in_time; is_in_time = is_in_time && limit.left() != 0) {
            // A timed wait listens by itself, since only a wait for the host lets the scheduler pause.
            held = end.await_permits(
                wanted, is_in_thread() && !limit.is_set(),
                [&](u64 exhausted, const auto& has_news) {
                    is_in_time = end.wait_for_host(exhausted, has_news, limit, where);
                },
                [&](bool or_no_listener) {
                    is_in_time = end.wait_for_permits(or_no_listener, limit, where);
                });
        }
        return held != 0 ? end.draw(held) : draw_if_any(end, wanted);
    }

    /// A lane that has waited calls this, once it has stamped its slots. It read `word` from its end's
    /// permits after it had taken its own.
    __device__ void pass_on(u64 word) const { own_permits().pass_on(word, items().faces_host()); }

    /// Returns whether the slots `at(0)` to `at(count - 1)` may be used. The host's are, once they are drawn.
    template <class At> __device__ __forceinline__ bool try_to_acquire_slots(u32 count, At at) const {
        if (items().faces_host()) return true;
        u32 wrong = 0;
        for (u32 index = 0; index < count; ++index)
            wrong |=
                load<order::relaxed, scope::device>(items().stamp(at(index))) ^ ring::turn(at(index), sends_);
        if (wrong == 0) acquire_after<scope::device>(items().stamp(at(0)));
        return wrong == 0;
    }

    /// Stamps the slots `at(0)` to `at(count - 1)`.
    template <class At> __device__ __forceinline__ void release_slots(u32 count, At at) const {
        const auto stamp_all = [&](auto reach) {
            platform::release_fence<decltype(reach)::value>();
            for (u32 index = 0; index < count; ++index)
                store<order::relaxed, decltype(reach)::value>(items().stamp(at(index)),
                                                              ring::turn(at(index), sends_) + 1);
        };
        items().faces_host() ? stamp_all(std::integral_constant<scope, scope::system>())
                             : stamp_all(std::integral_constant<scope, scope::device>());
    }

    /// Returns what a lane waits for if it shares no listener.
    __device__ wake_condition until_news() const {
        return items().faces_host() ? until_host_is_past(tally_if_exhausted())
                                    : own_permits().until_any(false);
    }

    /// The host then has a thread unpark its word, when it changes that.
    __device__ void ask_host_to_wake() const {
        store<order::relaxed, scope::system>(items().words().sleeps,
                                             fetch_add<order::relaxed, scope::device>(words().sleeps, 1) + 1);
        platform::system_fence();
    }

private:
    __device__ u64 head_start() const { return sends_ ? items().capacity() : 0; }

    __device__ const u64& other_tally() const {
        return items().faces_host() ? items().words().moved : port_.end(!sends_).tickets;
    }

    /// Returns the value that the other end's tally has if this end can draw no ticket. It never has the
    /// result once this end is closed.
    __device__ u64 tally_if_exhausted() const {
        const u64 own = load<order::relaxed, scope::device>(words().tickets);
        return (own & tally::is_closed) != 0 ? tally::is_closing : own - head_start() * tally::one;
    }

    /// The permits may have come from other news than the slots did, so the acquire is of `heard`.
    __device__ void acquire_from_host(u64 heard, u64 end) const {
        while (heard + head_start() < end) heard = load<order::relaxed, scope::device>(words().heard);
        acquire_after<scope::device>(words().heard);
    }

    __device__ HIPTHREADS_OUTLINED static ticket_range cut_at_limit(channel_end closed, u64 first, u32 held) {
        // This also acquires all that the host has sent.
        const u64 limit = closed.port_.await_limit();
        const u64 left = closed.sends_ ? 0 : limit - smaller(first, limit);
        return {first, static_cast<u32>(smaller<u64>(held, left)), 0, left < held};
    }

    /// Makes permits of what is new in the host's tally, and returns how many of them the caller holds.
    __device__ u32 hear_host(u64 moved, u32 wanted) const {
        acquire_after<scope::system>(other_tally());
        const u64 count = moved / tally::one;
        const auto news = static_cast<u32>(
            count - smaller(count, fetch_max<order::release, scope::device>(words().heard, count)));
        if (news > wanted) own_permits().wake(own_permits().give(news - wanted));
        if ((moved & tally::is_closed) != 0) port::close_as_visitor(port_);
        platform::reconverge();
        return smaller(news, wanted);
    }

    /// Waits once, by `for_host` or by `for_permits`, and returns how many permits it has then taken.
    ///
    /// Reads of one word of the host's follow each other. So of the callers that `share`, only the listener
    /// reads it, and the others wait for the permits that it makes. A kernel must not depend on a thread.
    template <class ForHost, class ForPermits>
    __device__ __forceinline__ u32 await_permits(u32 wanted, bool shares, ForHost for_host,
                                                 ForPermits for_permits) const {
        u32 held = 0;
        const u64 exhausted = items().faces_host() ? tally_if_exhausted() : 0;
        if (items().faces_host() && (!shares || own_permits().try_to_become_listener())) {
            u64 moved = 0;
            for_host(exhausted, [&] {
                const u64 own = load<order::relaxed, scope::device>(words().tickets);
                moved = platform::peek(&other_tally());
                return !all_of(moved == exhausted, (own & tally::is_closed) == 0);
            });
            if (moved != exhausted) held = hear_host(moved, wanted);
            if (shares) own_permits().resign_as_listener();
        } else {
            for_permits(items().faces_host());
        }
        return held != 0 ? held : own_permits().take_if_any(own_permits().load(), wanted);
    }

    // These two return false on a timeout.

    template <class HasNews>
    __device__ HIPTHREADS_OUTLINED bool wait_for_host(u64 exhausted, const HasNews& has_news, deadline limit,
                                                      source_location where) const {
        const wake_condition news = until_host_is_past(exhausted);
        return detail::wait_until({{wait_kind::channel, waker::host}, news.key, where}, limit, news, has_news,
                                  [this] { ask_host_to_wake(); }) == wait_result::satisfied;
    }

    __device__ HIPTHREADS_OUTLINED bool wait_for_permits(bool or_no_listener, deadline limit,
                                                         source_location where) const {
        const wake_condition any = own_permits().until_any(or_no_listener);
        bool is_sleeper = false;
        const auto become_sleeper = [&] {
            if (!replace(is_sleeper, true)) own_permits().add_sleeper();
        };
        const wait_site site{wait_style(wait_kind::channel).one_at_a_time(), any.key, where};
        const wait_result result = detail::wait_until(
            site, limit, any, [&] { return own_permits().has_any(or_no_listener); }, become_sleeper);
        if (is_sleeper) own_permits().remove_sleeper();
        return result == wait_result::satisfied;
    }

    __device__ wake_condition until_host_is_past(u64 exhausted) const {
        return {&other_tally(), watch::differs(other_tally(), exhausted),
                watch::differs(words().tickets, 0, tally::is_closed)};
    }

    port port_;
    bool sends_;
};

}  // namespace hipthreads::detail
