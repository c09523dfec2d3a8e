// The lanes of a wave move items through a channel here.
//
// Lanes that come together with the same call form a group, and its first lane deals with the channel for all
// of them. The group's items are dealt out like cards, so neighbouring lanes use neighbouring slots.
#pragma once

#include <hip/__algorithm/lanes.h>
#include <hip/__parallel/channel_end.h>

namespace hipthreads::detail {

enum class patience : u32 {
    tries,
    polls,  ///< The caller looks for a few microseconds at most, and will wait afterwards if it must.
    waits,
};

struct transferred {
    u32 count;
    bool is_closed;
};

/// This is one lane's part in a call. `Value` is const for a sender.
template <class Value, bool IsBatch> class transfer {
    static constexpr bool sends = std::is_const_v<Value>;
    using item_type = std::remove_const_t<Value>;

public:
    /// This keeps the sum over a wave within 32 bits.
    static constexpr u32 most_each = 1 << 24;

    /// Any lanes may call this. A sender goes on until it has sent `count` items, and a receiver until it has
    /// one. The arguments are values, since each acquire empties the cache that holds the caller's stack.
    __device__ HIPTHREADS_OUTLINED static transferred run(port whole, Value* values, u32 count,
                                                          deadline limit, bool may_wait,
                                                          source_location where) {
        if (!whole.expect_direction(sends, where)) return {0, true};
        const lane_mask lanes = active_lanes(where);
        const channel_end end(whole, sends);
        const lane_group group(lanes, reinterpret_cast<u64>(&end.words()), whole.generation() << 32 | count,
                               may_wait ? limit.time() : u64{1});
        transfer own(end, group, values, IsBatch ? count : 1, where);
        // All groups have a go at once. That is mostly enough, and without a loop it needs few registers.
        own.move_some(may_wait ? patience::polls : patience::tries, limit);
        const lane_mask turn = own.next_turn(lanes);
        if (turn == 0) return {own.own_count_, own.is_closed_};
        return take_turns(own, lanes, turn, may_wait ? patience::waits : patience::tries, limit);
    }

private:
    __device__ transfer(const channel_end& end, const lane_group& group, Value* values, u32 count,
                        source_location where)
        : end_(end), group_(group), values_(values), total_(count * group.size()), where_(where) {}

    /// The groups that are not done go on one at a time, since on AMD a lane that has been woken for an item
    /// could not take it while a sibling waits on.
    __device__ HIPTHREADS_OUTLINED static transferred take_turns(transfer own, lane_mask lanes,
                                                                 lane_mask turn, patience how,
                                                                 deadline limit) {
        for (; turn != 0; turn = own.next_turn(lanes)) {
            if ((turn & bit(platform::lane_index())) != 0) own.move_some(how, limit);
        }
        return {own.own_count_, own.is_closed_};
    }

    /// Returns the first group that is not done. The lanes meet here, so they are one group in their next
    /// call too.
    __device__ __forceinline__ lane_mask next_turn(lane_mask lanes) const {
        if (is_one_lane(lanes)) return is_over_ ? 0 : lanes;
        sync_fibers(lanes);
        const lane_mask blocked = platform::ballot(lanes, !is_over_);
        return blocked != 0 ? platform::broadcast(lanes, group_.lanes(), lowest_bit(blocked)) : 0;
    }

    /// Returns how many of the group's first `items` are the caller's.
    __device__ u32 share_of(u32 items) const {
        if constexpr (!IsBatch) return group_.rank() < items ? 1 : 0;
        return (items + group_.size() - 1 - group_.rank()) / group_.size();
    }

    /// Draws tickets once, and moves their items.
    __device__ __forceinline__ void move_some(patience how, deadline limit) {
        bool is_visitor = false;
        bool has_waited = false;
        ticket_range drawn{};
        if (group_.rank() == 0) drawn = draw(how, limit, is_visitor, has_waited);
        // This load is in flight during the copy.
        const u64 left_over = has_waited ? end_.own_permits().load() : 0;
        if (!group_.is_alone()) share(drawn, how);
        if (drawn.count != 0) copy_in_turn(drawn);
        if (!group_.is_alone()) group_.sync();
        if (is_visitor) {
            end_.whole().permits_of(!sends).wake(drawn.sleepers);
            end_.pass_on(left_over);
            end_.whole().leave(sends);
        }
        platform::reconverge();
        const u32 needed = sends || !IsBatch ? total_ : group_.size();
        is_closed_ = drawn.is_closed;
        is_over_ = is_closed_ || moved_ >= needed || (drawn.count == 0 && how != patience::polls);
    }

    __device__ __forceinline__ ticket_range draw(patience how, deadline limit, bool& is_visitor,
                                                 bool& has_waited) const {
        // Loads slow down the atomics on a word, so a caller that can wait for as long as it takes does not
        // look first.
        const bool looks_first = how != patience::polls || limit.is_set() || end_.items().faces_host();
        const permits own = end_.own_permits();
        const u64 seen = looks_first ? own.load() : 0;
        is_visitor = end_.whole().visit(sends);
        if (!is_visitor) return {0, 0, 0, true};
        const u32 wanted = smaller(total_ - moved_, u32{permits::most_at_once});
        // No permit may be taken before this, since on AMD a sibling would spin there for its ticket.
        if (how == patience::tries) return channel_end::draw_if_any(end_, wanted);
        u32 held = looks_first ? own.take_if_any(seen, wanted) : own.take(wanted);
        has_waited = held == 0 && (how == patience::waits || end_.items().faces_host());
        if (held == 0 && how == patience::waits)
            return channel_end::wait_and_draw(end_, wanted, limit, where_);
        if (held == 0 && !limit.is_set()) held = end_.poll_for_permits(wanted);
        return end_.draw(held);
    }

    __device__ __forceinline__ void share(ticket_range& drawn, patience how) const {
        const lane_mask lanes = group_.lanes();
        how == patience::waits ? sync_fibers(lanes) : group_.sync();
        drawn.first = platform::broadcast(lanes, drawn.first, lowest_bit(lanes));
        const u64 rest = platform::broadcast(lanes, 2 * drawn.count + drawn.is_closed, lowest_bit(lanes));
        drawn.count = static_cast<u32>(rest / 2);
        drawn.is_closed = rest % 2 != 0;
    }

    /// The copy is inside the loop, since on AMD a sibling that still waits may depend on this lane's stamps.
    __device__ __forceinline__ void copy_in_turn(const ticket_range& drawn) {
        const ring& items = end_.items();
        const u32 stride = group_.size();
        const u32 skipped = own_count_;
        const u32 first = skipped * stride + group_.rank() - moved_;
        moved_ += drawn.count;
        own_count_ = share_of(moved_);
        const u32 count = own_count_ - skipped;
        const ring::position start = items.position_of(drawn.first + first);
        const auto at = [&](u32 index) { return items.after(start, index * stride); };
        for (bool is_done = count == 0; !is_done; platform::reconverge()) {
            is_done = end_.try_to_acquire_slots(IsBatch ? count : 1, at);
            if (is_done) {
                copy(values_ + skipped, IsBatch ? count : 1, at);
                end_.release_slots(IsBatch ? count : 1, at);
            } else {
                platform::pause(20);
            }
        }
    }

    /// Small items are all read before any is written, so that the reads are in flight together.
    template <class At> __device__ __forceinline__ void copy(Value* values, u32 count, At at) const {
        constexpr u32 together = IsBatch ? smaller<u32>(64 / sizeof(Value), 8) : 1;
        const auto slot = [&](u32 index) {
            return reinterpret_cast<item_type*>(end_.items().item(at(index), sizeof(Value)));
        };
        const auto source = [&](u32 index) -> const item_type& {
            return sends ? values[index] : *slot(index);
        };
        const auto write = [&](u32 index, const item_type& value) {
            if constexpr (sends) {
                ::new (static_cast<void*>(slot(index))) item_type(value);
            } else {
                ::new (static_cast<void*>(values + index)) item_type(value);
            }
        };
        if constexpr (together <= 1) {
            for (u32 index = 0; index < count; ++index) write(index, source(index));
        } else {
            for (u32 done = 0; done < count; done += together) {
                item_bytes<item_type> read[together];
                for (u32 index = 0; index < together; ++index) {
                    if (done + index < count)
                        ::new (static_cast<void*>(read[index].bytes)) item_type(source(done + index));
                }
                for (u32 index = 0; index < together; ++index) {
                    if (done + index < count) write(done + index, read[index].get());
                }
            }
        }
    }

    const channel_end end_;
    const lane_group group_;
    Value* const values_;
    const u32 total_;  ///< This and `moved_` count the items of the whole group.
    const source_location where_;
    u32 moved_ = 0;
    u32 own_count_ = 0;  ///< This many of the moved items are the lane's.
    bool is_closed_ = false;
    bool is_over_ = false;
};

}  // namespace hipthreads::detail
