// The wait graph proves that lock waits and joins form a cycle.
//
// A wait that has lasted a while takes a slot in a table, and is then known by a token: the slot and its
// generation. It looks up the lane that it depends on. If that lane was in one wait of the table both before
// and after it was seen to hold the lock, it cannot let go until that wait is over: "my wait ends after that
// one". Such a fact never goes stale, so a cycle of them is a deadlock however far apart in time they were
// found, and a slow holder, which is in no wait, is never part of one.
#pragma once

#include <hip/__wait/caller.h>

namespace hipthreads::detail {

class wait_graph {
public:
    /// A token holds a slot and its generation, and is never 0.
    using token = u32;

    /// Puts the calling lane's wait in the table. Returns 0 if it needs no slot, or the table is too full.
    __device__ HIPTHREADS_OUTLINED token add(const wait_site& site) {
        const caller self;
        const thread_frame* const top = self.is_thread ? this_worker().top : nullptr;
        if (top != nullptr && !may_be_awaited(*top)) return 0;
        const token mine =
            add_one(self.id, site.has_holder() ? role::locks : role::joins, site.where, site.object, top);
        // The threads that run the caller in place wait as long as it does.
        token above = mine;
        for (const thread_frame* joined = top; above != 0 && joined != nullptr && joined->joiner != nullptr;
             joined = joined->joiner) {
            const thread_frame& joiner = *joined->joiner;
            if (joiner.joiner != nullptr && !holds_locks(joiner)) continue;  // Nothing can be waiting for it.
            const token listed =
                add_one(joiner.id, role::joins_in_place, joined->joined_at, nullptr, &joiner);
            slot_of(above).beneath = listed;
            if (listed != 0) set_successor(listed, above);
            above = listed;
        }
        return mine;
    }

    __device__ HIPTHREADS_OUTLINED void remove(token wait) {
        // If this wait was in a cycle, the report has read its slot.
        load<order::acquire, scope::device>(text_is_taken_);
        while (wait != 0) {
            slot& entry = slot_of(wait);
            wait = entry.beneath;
            store<order::relaxed, scope::device>(entry.edge, 0);
            store<order::release, scope::device>(entry.waiter, 0);
        }
    }

    /// Notes which wait this one must outlast. Returns true if that closes a cycle for the caller to report.
    __device__ HIPTHREADS_OUTLINED bool closes_cycle(token mine, const wait_site& site) {
        const lane_id holder = site.awaited();
        const token theirs = find(holder, !site.has_holder());
        if (theirs == 0 || site.awaited() != holder) return false;
        if (token_in(edge_of(theirs)) != theirs) return false;
        set_successor(mine, theirs);
        return leads_cycle(mine);
    }

    /// Every member of the cycle stays where it is until this returns.
    __device__ HIPTHREADS_OUTER_STEP void report_cycle(const token& mine, const wait_site& site) {
        // All cycles take turns with one text. The report is made inside the loop, where a sibling cannot
        // delay it.
        for (bool is_done = false; !is_done; platform::reconverge()) {
            is_done = try_to_take_text();
            if (!is_done) continue;
            description text(*this, mine);
            while (text.add_member()) {
            }
            report_text(site);
        }
    }

private:
    static constexpr u32 slot_bits = 14;
    static constexpr u32 slot_count = 1 << slot_bits;
    static constexpr u32 probes = 32;

    /// Roles are in the order in which a member is chosen to report: a skipped lock leaves least to clear up.
    enum class role : u32 { locks, joins, joins_in_place };

    struct slot {
        lane_id waiter;  ///< This is 0 if the slot is free.
        /// The high half is this wait's token, and the low half is that of the wait which it must outlast.
        u64 edge;
        u32 generation;
        u32 its_role;
        token beneath;  ///< This is the wait of the next thread down the same stack that has a slot.
        source_location where;
        const void* object;
        const thread_frame* thread;
    };

    /// Returns false if no one can be waiting for this stack's threads. Such a stack is in no cycle, so even
    /// a million of them take no slots.
    __device__ static bool may_be_awaited(const thread_frame& top) {
        for (const thread_frame* thread = &top; thread != nullptr; thread = thread->joiner) {
            const u32 state = load<order::relaxed, scope::device>(thread->state);
            if (holds_locks(*thread) || (state & thread_frame::awaited) != 0) return true;
        }
        return false;
    }

    __device__ static token token_in(u64 edge) { return static_cast<token>(edge >> 32); }
    __device__ static u32 index_for(lane_id waiter, u32 probe) {
        // Siblings start from the same slot, so that a join can find any fiber of its thread.
        return (static_cast<u32>((wave_of(waiter) * scatter) >> (64 - slot_bits)) + probe) % slot_count;
    }

    __device__ slot& slot_of(token wait) { return slots_[wait % slot_count]; }
    __device__ u64 edge_of(token wait) { return load<order::acquire, scope::device>(slot_of(wait).edge); }

    __device__ void set_successor(token wait, token successor) {
        store<order::release, scope::device>(slot_of(wait).edge, u64{wait} << 32 | successor);
    }

    /// Returns 0 if the wait is over or has no successor.
    __device__ token successor_of(token wait) {
        const u64 edge = edge_of(wait);
        return token_in(edge) == wait ? static_cast<token>(edge) : 0;
    }

    __device__ HIPTHREADS_OUTLINED token add_one(lane_id waiter, role its_role, source_location where,
                                                 const void* object, const thread_frame* thread) {
        for (u32 probe = 0; probe < probes; ++probe) {
            const u32 index = index_for(waiter, probe);
            slot& entry = slots_[index];
            if (compare_exchange<order::acquire, scope::device>(entry.waiter, 0, waiter) != 0) continue;
            entry.generation = entry.generation % static_cast<u32>(low_bits(32 - slot_bits)) + 1;
            store<order::relaxed, scope::device>(entry.its_role, static_cast<u32>(its_role));
            entry.beneath = 0;
            entry.where = where;
            entry.object = object;
            entry.thread = thread;
            const token listed = entry.generation << slot_bits | index;
            set_successor(listed, 0);
            return listed;
        }
        return 0;
    }

    __device__ HIPTHREADS_OUTLINED token find(lane_id waiter, bool any_fiber) {
        for (u32 probe = 0; waiter != 0 && probe < probes; ++probe) {
            const u32 index = index_for(waiter, probe);
            // The token is read first: if it still stands later, the id that is read now belongs to it. No
            // test sees this acquire, since only two wrong edges at once would close a false cycle.
            const token listed = token_in(edge_of(index));
            const lane_id found = load<order::acquire, scope::device>(slots_[index].waiter);
            if (listed != 0 && (any_fiber ? wave_of(found) == wave_of(waiter) : found == waiter))
                return listed;
        }
        return 0;
    }

    __device__ u64 rank_of(token wait) {
        return u64{load<order::relaxed, scope::device>(slot_of(wait).its_role)} << 32 | wait;
    }

    /// Returns true if the chain from `mine` comes back to it, and no member ranks before it.
    __device__ bool leads_cycle(token mine) {
        // A bystander's chain runs into a cycle without it; Brent's moving checkpoint ends that walk.
        token checkpoint = mine;
        token wait = successor_of(mine);
        for (u32 steps = 1; wait != mine; ++steps, wait = successor_of(wait)) {
            if (wait == 0 || wait == checkpoint || rank_of(wait) < rank_of(mine)) return false;
            if ((steps & (steps - 1)) == 0) checkpoint = wait;
        }
        return true;
    }

    __device__ HIPTHREADS_INNER_STEP bool try_to_take_text() {
        if (compare_exchange<order::acquire, scope::device>(text_is_taken_, 0, 1) == 0) return true;
        platform::pause(100 * microsecond);
        return false;
    }

    __device__ HIPTHREADS_INNER_STEP void report_text(const wait_site& site) {
        report_misuse(misuse::deadlock, text_, site.where);
        store<order::release, scope::device>(text_is_taken_, 0);
    }

    __device__ HIPTHREADS_OUTLINED static void name(text_writer& text, lane_id waiter,
                                                    const thread_frame* thread) {
        if (thread != nullptr) {
            write_thread(text, waiter, thread->name());
        } else {
            text << "lane " << (waiter & low_bits(lane_bits)) << " of kernel wave "
                 << (wave_of(waiter) & low_bits(24));
        }
    }

    __device__ HIPTHREADS_OUTLINED static void describe_member(text_writer& text, const slot& previous,
                                                               const slot& member, const slot& next) {
        name(text << "\n    ", member.waiter, member.thread);
        if (previous.its_role == static_cast<u32>(role::locks))
            text << " holds mutex " << previous.object << " and";
        if (member.its_role == static_cast<u32>(role::locks)) {
            text << " wants mutex " << member.object << " at " << member.where;
            return;
        }
        if (member.its_role == static_cast<u32>(role::joins)) {
            name(text << " joins ", next.waiter, next.thread);
            text << " at " << member.where;
            return;
        }
        // The threads between the two on one stack have no slots, and are linked only downwards.
        for (const thread_frame* joiner = member.thread; joiner != next.thread;) {
            const thread_frame* joined = next.thread;
            while (joined->joiner != joiner) joined = joined->joiner;
            if (joiner != member.thread) name(text << "\n    ", joiner->id, joiner);
            name(text << " joins ", joined->id, joined);
            text << " at " << joined->joined_at;
            joiner = joined;
        }
    }

    class description {
    public:
        __device__ HIPTHREADS_INNER_STEP description(wait_graph& graph, token first)
            : graph_(graph), text_(graph.text_), member_(first) {
            text_
                << "these wait for each other; lock in one order or with hip::scoped_lock, and unlock before "
                   "joining:";
            while (graph_.successor_of(member_) != first) member_ = graph_.successor_of(member_);
            last_ = member_;
        }

        /// Returns false after the last member.
        __device__ __forceinline__ bool add_member() {
            if (advance()) describe_member(text_, *previous_, *own_, *next_);
            return goes_on();
        }

    private:
        /// Moves to the next member. Returns false if the text has no room for it.
        __device__ HIPTHREADS_INNER_STEP bool advance() {
            previous_ = &graph_.slot_of(member_);
            member_ = graph_.successor_of(member_);
            own_ = &graph_.slot_of(member_);
            next_ = &graph_.slot_of(graph_.successor_of(member_));
            unlisted_ += text_.room() > 512 ? 0 : 1;
            return unlisted_ == 0;
        }

        __device__ HIPTHREADS_INNER_STEP bool goes_on() {
            if (member_ == last_ && unlisted_ != 0) text_ << "\n    and " << u64{unlisted_} << " more";
            return member_ != last_;
        }

        wait_graph& graph_;
        text_writer text_;
        token member_;
        token last_ = 0;
        u32 unlisted_ = 0;
        const slot* previous_ = nullptr;
        const slot* own_ = nullptr;
        const slot* next_ = nullptr;
    };

    slot slots_[slot_count];
    u32 text_is_taken_;
    char text_[longest_explanation];
};

}  // namespace hipthreads::detail
