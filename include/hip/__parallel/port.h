// A channel as device code sees it.
#pragma once

#include <hip/__parallel/ring.h>
#include <hip/__sync/with_lock.h>
#include <hip/__wait/private_address.h>

namespace hipthreads {
namespace detail {

/// In device memory. All-zero bytes are a new one.
///
/// It outlasts its channel and serves later ones, so that an old port has something safe to look at. A port
/// touches the ring only under `access` or as a visitor, and only if the generation is still its own.
struct alignas(128) device_end {
    static constexpr u64 one_generation = bit(32);

    __device__ bool serves(u32 generation) const {
        return load<order::relaxed, scope::device>(life) / one_generation == generation;
    }

    /// If this returns true, the ring stays until `leave`.
    __device__ bool visit(u32 generation) {
        // Looking first keeps old ports from holding up the end of a later channel.
        if (!serves(generation)) return false;
        // No test sees this acquire, since the CPU's model never makes a later read before it.
        if (fetch_add<order::acquire, scope::device>(life, 1) / one_generation == generation) return true;
        leave();
        return false;
    }
    __device__ void leave() { fetch_sub<order::release, scope::device>(life, 1); }

    u64 life;  ///< The generation, above the number of visitors.
    lock_word access;
    /// One thread at a time waits for the ring, and the others for this. So an item wakes one thread, and not
    /// all.
    lock_word line;
    ring_end known;
    u64 sleeps;
    u32 is_closed;  ///< By this end. It is nearer than the ring's word.
};

/// All that does not depend on the items' type.
class port {
public:
    constexpr port() = default;
    /// The receivers' end, and then the senders'.
    port(const ring& items, device_end* ends, u32 generation)
        : ring_(items), ends_(ends), generation_(generation) {}

    const ring& items() const { return ring_; }

    template <bool Sends, class Copy>
    __device__ bool move(deadline limit, bool may_wait, Copy copy, source_location where) const {
        if (!expect_direction(Sends, where)) return false;
        outcome latest = attempt<Sends>(0, copy, where);
        if (latest.result == transfer::blocked && may_wait)
            latest = wait_and_move<Sends>(latest, limit, copy, where);
        return latest.result == transfer::done;
    }

    __device__ HIPTHREADS_OUTLINED void close(source_location where) const {
        if (!expect_channel(where)) return;
        const bool as_senders = ring_.direction() != flow::to_device;
        device_end& end = ends_[as_senders];
        const auto close_end = [&] {
            if (!end.serves(generation_)) return;
            ring_.close(end.known, as_senders);
            store<order::release, scope::device>(end.is_closed, 1);
        };
        run_locked(end.access, close_end, where);
        wake_everyone();
    }

    __device__ bool closed(source_location where) const {
        if (!expect_channel(where) || !ends_->visit(generation_)) return true;
        const bool is_closed = ring_.closed();
        ends_->leave();
        return is_closed;
    }

    /// For one lane. From then on every port of this channel finds it closed and empty. Returns when none can
    /// touch the ring, with the ends ready for the next generation.
    __device__ void destroy(source_location where) const {
        for (device_end* end = ends_; end != ends_ + 2; ++end) {
            const auto pass_on = [end] {
                fetch_add<order::relaxed, scope::device>(end->life, device_end::one_generation);
                store<order::release, scope::device>(end->is_closed, 1);
            };
            run_locked(end->access, pass_on, where);
        }
        wake_everyone();
        for (device_end* end = ends_; end != ends_ + 2; ++end) {
            while (load<order::acquire, scope::device>(end->life) % device_end::one_generation != 0)
                sleep_on_device(deadline::after(std::chrono::microseconds(20)), where);
            end->known = {};
            store<order::relaxed, scope::device>(end->sleeps, 0);
            store<order::relaxed, scope::device>(end->is_closed, 0);
        }
    }

private:
    struct outcome {
        transfer result;
        u64 other_word;
    };

    __device__ void wake_everyone() const {
        unpark(&ring_.word_of(true));
        unpark(&ring_.word_of(false));
    }

    __device__ bool expect_channel(source_location where) const {
        return expect(ends_ != nullptr, misuse::invalid_channel,
                      "this port belongs to no channel; get one from hip::channel::port", where);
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

    /// One try at the ring, under its end's lock. It has copies of all that it needs, as each acquire empties
    /// the cache.
    template <bool Sends, class Copy> struct section {
        __device__ __forceinline__ void operator()() {
            if (!end.serves(generation)) {
                latest.result = transfer::closed;
                return;
            }
            ring_end known = end.known;
            if constexpr (Sends) {
                latest.result = items.send(known, copy);
            } else {
                ring::learn_of_items(known, latest.other_word);
                latest.result = items.receive_on_device<Copy::item_size>(known, copy);
            }
            latest.other_word = known.other;
            end.known = known;
        }

        ring items;
        device_end& end;
        u32 generation;
        Copy copy;
        outcome latest;
    };

    template <bool Sends, class Copy>
    __device__ __forceinline__ section<Sends, Copy> section_for(u64 other_word, Copy copy) const {
        return {ring_,
                *platform::in_global_memory(ends_ + Sends),
                generation_,
                copy,
                {transfer::closed, other_word}};
    }

    template <bool Sends, class Copy>
    __device__ HIPTHREADS_INNER_STEP outcome attempt_alone(u64 other_word, Copy copy) const {
        auto own = section_for<Sends>(other_word, copy);
        platform::prefetch(&own.end.known);
        return own.end.access.try_to_run(caller(), own) ? own.latest : outcome{transfer::busy, other_word};
    }

    template <bool Sends, class Copy>
    __device__ HIPTHREADS_OUTLINED outcome attempt_in_turn(u64 other_word, Copy copy,
                                                           source_location where) const {
        auto own = section_for<Sends>(other_word, copy);
        detail::run_locked(own.end.access, [&] { own(); }, where);
        return own.latest;
    }

    template <bool Sends, class Copy>
    __device__ __forceinline__ outcome attempt(u64 other_word, Copy copy, source_location where) const {
        const bool is_on_device = ring_.direction() == flow::on_device;
        outcome latest{transfer::busy, other_word};
        if (is_one_lane(platform::lanes_at_hand())) latest = attempt_alone<Sends>(other_word, copy);
        if (latest.result == transfer::busy) latest = attempt_in_turn<Sends>(other_word, copy, where);
        // Publishing came with a fence.
        if (latest.result == transfer::done && is_on_device)
            unpark_seen(&ring_.word_of(Sends), parking_lot::everyone);
        return latest;
    }

    template <bool Sends, class Copy>
    __device__ HIPTHREADS_OUTLINED outcome wait_and_move(outcome latest, deadline limit, Copy copy,
                                                         source_location where) const {
        const auto go_on = [&] {
            for (bool is_in_time = true; is_in_time && latest.result == transfer::blocked &&
                                         wait(Sends, latest.other_word, limit, where);
                 is_in_time = limit.left() != 0) {
                latest = attempt<Sends>(latest.other_word, copy, where);
            }
        };
        if (!ends_[Sends].visit(generation_)) return {transfer::closed, 0};
        if (is_in_thread() && !limit.is_set()) {
            detail::run_locked(ends_[Sends].line, go_on, where);
        } else {
            go_on();
        }
        ends_[Sends].leave();
        return latest;
    }

    /// Until the other end's word differs from `seen`, which is then acquired anew, or this end has closed.
    /// False on a timeout.
    __device__ HIPTHREADS_OUTLINED bool wait(bool sends, u64& seen, deadline limit,
                                             source_location where) const {
        const u64& word = ring_.word_of(!sends);
        const u64 old = seen;
        const wake_condition changed{&word, watch::differs(word, old),
                                     watch::differs(ends_[sends].is_closed, 0)};
        const auto has_changed = [&] {
            const bool is_closed = changed.second.holds();
            return (seen = platform::peek(&word)) != old || is_closed;
        };
        const bool is_over = (!limit.is_set() && holds_shortly(0, has_changed)) ||
                             wait_long(sends, changed, has_changed, limit, where);
        acquire_after<scope::system>(word);
        return is_over;
    }

    template <class HasChanged>
    __device__ __forceinline__ bool wait_long(bool sends, const wake_condition& changed,
                                              HasChanged has_changed, deadline limit,
                                              source_location where) const {
        const bool faces_host = ring_.direction() != flow::on_device;
        const wait_site site{
            {wait_kind::channel, faces_host ? waker::host : waker::device}, changed.key, where};
        const auto tell_host = [&] {
            if (!faces_host) return;
            ring_.publish(ring_.words().sleeps,
                          fetch_add<order::relaxed, scope::device>(ends_[sends].sleeps, 1) + 1);
        };
        return detail::wait_until(site, limit, changed, has_changed, tell_host) == wait_result::satisfied;
    }

    ring ring_;
    device_end* ends_ = nullptr;
    u32 generation_ = 0;
};

}  // namespace detail

/// A channel's handle for threads and kernels. Once the channel is destroyed, it finds that closed and empty.
///
/// For any set of lanes, but a lane must not depend on a sibling's call.
template <class T> class channel_port {
    using place = detail::source_location;
    using deadline = detail::deadline;

public:
    constexpr channel_port() = default;
    explicit channel_port(const detail::port& untyped) : port_(untyped) {}

    /// Waits for room. False if the channel is closed.
    __device__ bool send(const T& value, place where = place::current()) const {
        return put(value, true, where);
    }
    __device__ bool try_send(const T& value, place where = place::current()) const {
        return put(value, false, where);
    }

    /// Waits for an item. False if the channel is closed and empty.
    __device__ bool receive(T& value, place where = place::current()) const {
        return port_.move<false>(deadline::never(), true, reader{__builtin_addressof(value)}, where);
    }
    __device__ bool try_receive(T& value, place where = place::current()) const {
        return port_.move<false>(deadline::never(), false, reader{__builtin_addressof(value)}, where);
    }
    template <class Duration>
    __device__ bool receive_for(T& value, const Duration& duration, place where = place::current()) const {
        return port_.move<false>(deadline::after(duration), true, reader{__builtin_addressof(value)}, where);
    }

    /// Wakes all that wait. What was sent can still be received.
    __device__ void close(place where = place::current()) const { port_.close(where); }
    __device__ bool closed(place where = place::current()) const { return port_.closed(where); }

private:
    struct writer {
        __host__ __device__ void operator()(void* items, detail::u64 index) const {
            ::new (static_cast<void*>(static_cast<T*>(items) + index)) T(*value);
        }
        const T* value;
    };

    struct reader {
        static constexpr std::size_t item_size = sizeof(T);

        __host__ __device__ void operator()(void* items, detail::u64 index) const {
            ::new (static_cast<void*>(value)) T(static_cast<const T*>(items)[index]);
        }
        T* value;
    };

    __device__ bool put(const T& value, bool may_wait, place where) const {
        return detail::expect(
                   detail::reach::of(value).is_everyone(), misuse::private_address,
                   "this value holds the address of a local or __shared__ variable, which its receiver "
                   "cannot reach; send the value, or keep the variable in global memory",
                   where) &&
               (detail::doubts<T>::arise_from(value) ? put_spoiled(value, may_wait, where)
                                                     : put_as_it_is(value, may_wait, where));
    }

    __device__ HIPTHREADS_OUTLINED bool put_spoiled(const T& value, bool may_wait, place where) const {
        T copy(value);
        detail::doubts<T>(value).spoil(copy, where);
        return put_as_it_is(copy, may_wait, where);
    }

    __device__ bool put_as_it_is(const T& value, bool may_wait, place where) const {
        return port_.move<true>(deadline::never(), may_wait, writer{__builtin_addressof(value)}, where);
    }

    detail::port port_;
};

}  // namespace hipthreads
