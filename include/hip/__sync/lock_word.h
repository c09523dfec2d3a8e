#pragma once

#include <hip/__wait/lock_order.h>
#include <hip/__wait/waiter.h>

namespace hipthreads::detail {

/// After a read-modify-write that leaves one of `bits` set, unless the word is in host memory.
__device__ inline bool expect_effect(const u64& word, u64 bits, source_location where) {
    return expect(
        (anywhere::load<order::relaxed, scope::device>(word) & bits) != 0, misuse::host_memory,
        "this GPU's atomics do nothing to the memory that this lock is in, which is pinned or managed; "
        "keep it in memory from hipMalloc, or in a __device__ variable",
        where);
}

/// The lock under every mutex. All-zero bytes are a free lock.
///
/// owner_ alone gives exclusion:
///
/// owner_             | meaning
/// id                 | free; `id` is the last holder, or 0 if there has been none
/// id | taken         | won by, or handed to, a lane that has yet to write its name
/// id | taken | named | held by `id`
///
/// A lane that was the last holder has nothing new to see, so it skips the acquire, which would empty the
/// cache of every wave on its compute unit.
///
/// The tickets give fairness. A lane that finds the lock taken draws one and sleeps by its place in line, and
/// only the head of the line polls owner_. Newcomers may pass the head, since that is cheaper than a
/// hand-over, but for 20 microseconds at most: then it sets `head_is_next` and they queue.
///
/// Whoever leaves the line, from any place, advances serving_ once. So a lock that times out or is skipped
/// leaves no hole.
///
/// A thread that sees the holder stall leaves the line, sets `has_parked` and parks. An unlock clears that
/// bit and wakes one thread, which sets it again for the rest: meanwhile the running threads lock at full
/// speed. A woken thread that loses goes back to the front, and after a millisecond of that is handed the
/// lock.
class lock_word {
public:
    constexpr lock_word() = default;
    lock_word(const lock_word&) = delete;
    lock_word& operator=(const lock_word&) = delete;

    /// Only the caller ever writes or removes its own name, so the nearest copy gives the right answer.
    __device__ bool is_held_by(const caller& self) const {
        return platform::load_own(&owner_) == (self.id | held);
    }

    __device__ bool try_lock(const caller& self, source_location where) {
        const bool is_logged = lock_order::is_on();
        const u64 before = claim_if_open();
        return is_won(before) && settle<false>(self, before, is_logged, where);
    }

    __device__ bool try_lock(const caller& self, deadline limit, source_location where) {
        const bool is_logged = lock_order::is_on();
        u64 before = claim_if_open();
        if (!is_won(before)) before = try_lock_slow(limit, where);
        return is_won(before) && settle<false>(self, before, is_logged, where);
    }

    /// For one lane of a wave. False if it was skipped as misuse.
    __device__ bool lock(source_location where) {
        // No access depends on another, so they cost one round trip, which also hides finding the caller.
        const bool is_logged = lock_order::is_on();
        u32 line = 0;
        u64 before = 0;
        if (platform::has_atomics(&owner_)) {
            line = load<order::relaxed, scope::device>(serving_);
            before = fetch_or<order::relaxed, scope::device>(owner_, taken);
        } else {
            before = claim();
        }
        const caller self;
        if (!is_won(before) || (line & head_is_next) != 0) {
            before = lock_slow(self.id, before, where);
            if (!is_won(before)) return false;
        }
        return settle<true>(self, before, is_logged, where);
    }

    /// For a reader of a shared mutex, who has not taken this.
    __device__ HIPTHREADS_OUTLINED void log_reader(bool may_have_waited, source_location where) {
        lock_order::note_lock(
            {this, may_have_waited, anywhere::load<order::relaxed, scope::device>(owner_) == 0}, where);
        anywhere::compare_exchange<order::relaxed, scope::device>(owner_, 0, by_another);
    }

    __device__ bool expect_not_held_by(const caller& self, source_location where) const {
        return expect_other_owner(is_held_by(self), where);
    }

    __device__ bool expect_held_by(const caller& self, source_location where) const {
        return expect(is_held_by(self), misuse::unlock_not_owned,
                      "the caller does not hold this mutex; unlock it once, from the lane that locked it",
                      where);
    }

    /// The caller must hold the lock, or have synchronised with the sibling that does.
    __device__ void unlock(const caller& self) {
        const bool is_logged = lock_order::is_on();
        // The load overlaps the fence. An exchange would add a round trip, to catch what the sweep catches.
        if (platform::has_atomics(&owner_)) {
            const u32 line = load<order::relaxed, scope::device>(serving_);
            platform::release_fence();
            if ((line & has_parked) == 0) {
                store<platform::after_release_fence, scope::device>(owner_, self.id);
            } else {
                unlock_and_wake(self.id);
            }
        } else {
            owner_ = self.id;
        }
        self.count_unlock();
        if (is_logged) lock_order::note_unlock(this);
    }

    /// Runs `section` as the owner of a lock that the caller or a sibling holds, and still holds it
    /// afterwards.
    template <class Section>
    __device__ void take_turn(const caller& self, Section& section, source_location where) {
        sign(self);
        section();
        if (!is_held_by(self)) recover_from_unlock(where);
    }

private:
    static constexpr u64 taken = bit(63);
    static constexpr u64 named = bit(62);
    static constexpr u64 held = taken | named;
    static constexpr u64 by_another = named;  ///< As the last holder, who is not known.

    // In serving_, under the ticket.
    static constexpr u32 head_is_next = 1;
    static constexpr u32 has_parked = 2;
    static constexpr u32 one_ticket = 4;

    static constexpr u64 longest_losing = millisecond;
    static constexpr u64 shortest_wait_in_line = 200 * microsecond;
    static constexpr u64 patience = 20 * microsecond;
    static constexpr u32 shortest_turn = 400;  // Nanoseconds.

    __device__ wait_site site(source_location where) const {
        return {wait_kind::mutex, this, where, &owner_, held};
    }

    __device__ static bool expect_other_owner(bool is_owner, source_location where) {
        return expect(!is_owner, misuse::recursive_lock,
                      "the caller already holds this mutex; unlock it first, or use hip::recursive_mutex",
                      where);
    }

    /// Never 0.
    __device__ static u32 short_clock() { return static_cast<u32>(platform::nanoseconds()) | 1; }

    // A claim returns what owner_ held before.
    __device__ static bool is_won(u64 before) { return (before & taken) == 0; }
    __device__ u64 claim() { return anywhere::fetch_or<order::relaxed, scope::device>(owner_, taken); }

    __device__ u64 claim_if_open() {
        const u32 line = anywhere::load<order::relaxed, scope::device>(serving_);
        const bool is_free = is_won(anywhere::load<order::relaxed, scope::device>(owner_));
        return is_free && (line & head_is_next) == 0 ? claim() : u64{taken};
    }

    /// For the head of the line. Looking first lets a holder that locks again at once keep the lock, and its
    /// cache.
    __device__ u64 watch_and_claim() {
        constexpr u32 looks = 16;
        HIPTHREADS_ROLLED
        for (u32 look = 0; look < looks; ++look) {
            if (is_won(anywhere::load<order::relaxed, scope::device>(owner_))) return claim();
        }
        return taken;
    }

    /// Other waves' claims leave a taken word as it is.
    __device__ void sign(const caller& self) { platform::store_own(&owner_, self.id | held); }

    template <bool MayHaveWaited>
    __device__ bool settle(const caller& self, u64 last_holder, bool is_logged, source_location where) {
        if (platform::may_drop_atomics && last_holder == 0 && !expect_effect(owner_, taken, where))
            return false;
        if (last_holder != self.id) anywhere::acquire_after<scope::device>(owner_);
        if (is_logged) lock_order::note_lock({this, MayHaveWaited, last_holder == 0}, where);
        self.count_lock();
        sign(self);
        return true;
    }

    __device__ HIPTHREADS_OUTLINED void recover_from_unlock(source_location where) {
        report_misuse(misuse::unlock_not_owned,
                      "with_lock's function unlocked the mutex; leave that to with_lock", where);
        if (!lock(where)) report_fatal(misuse::deadlock, "with_lock could not lock the mutex again", where);
    }

    /// Takes the result of the fast path's claim, and returns that of its own last one.
    __device__ HIPTHREADS_OUTLINED u64 lock_slow(lane_id self, u64 before, source_location where) {
        if (!expect_other_owner(before == (self | held), where)) return before;
        if (is_won(before))
            anywhere::fetch_and<order::relaxed, scope::device>(owner_, ~taken);  // It was the head's turn.

        return wait(deadline::never(), true, where);
    }

    __device__ HIPTHREADS_OUTLINED u64 try_lock_slow(deadline limit, source_location where) {
        // Leaving from the middle upsets the line's order. And on AMD a lane could not leave before its
        // siblings.
        const bool takes_ticket =
            count_bits(active_lanes(where)) == 1 && limit.left() >= shortest_wait_in_line;
        return wait(limit, takes_ticket, where);
    }

    /// Spins and parks in turn. Returns the result of the last claim.
    __device__ __forceinline__ u64 wait(deadline limit, bool takes_ticket, source_location where) {
        const wait_site own_site = site(where);
        waiter turn(own_site, limit);
        u64 claimed = taken;
        u64 starves_at = no_time;
        const auto poll_beside_line = [&] { return ready_if(is_won(claimed = claim_if_open())); };
        while ((takes_ticket ? spin_in_line(turn, claimed) : turn.spin(poll_beside_line)) ==
               wait_result::should_park) {
            const wait_result result = park(turn, starves_at);
            if (result == wait_result::handed_over) claimed = by_another;
            if (result == wait_result::handed_over || result == wait_result::skipped) break;
        }
        if (starves_at != no_time) answer_for_the_parked(is_won(claimed));
        return claimed;
    }

    __device__ wait_result spin_in_line(waiter& turn, u64& claimed) {
        const u32 ticket = anywhere::fetch_add<order::relaxed, scope::device>(next_ticket_, one_ticket);
        u32 at_head_since = 0;
        bool has_insisted = false;
        const wait_result result = turn.spin([&]() -> poll_result {
            if (at_head_since == 0) {
                const u32 serving =
                    anywhere::load<order::relaxed, scope::device>(serving_) & ~(one_ticket - 1);
                const int ahead = static_cast<int>(ticket - serving) / int{one_ticket};
                if (ahead > 0) return static_cast<u32>(ahead - 1) * shortest_turn + 2 * soon;
                at_head_since = short_clock();
            }
            claimed = watch_and_claim();
            if (is_won(claimed)) return ready;
            if (!has_insisted && short_clock() - at_head_since > patience) {
                has_insisted = (anywhere::fetch_or<order::relaxed, scope::device>(serving_, head_is_next) &
                                head_is_next) == 0;
            }
            return soon;
        });
        anywhere::fetch_add<order::relaxed, scope::device>(
            serving_, has_insisted ? one_ticket - head_is_next : one_ticket);
        return result;
    }

    /// Sets `starves_at` once an unlock may have chosen the caller.
    __device__ HIPTHREADS_OUTLINED wait_result park(waiter& turn, u64& starves_at) {
        anywhere::fetch_or<order::relaxed, scope::device>(serving_, has_parked);
        const wait_result result = turn.park(
            {this, watch::equals(owner_, 0, taken), watch::equals(serving_, 0, has_parked)}, starves_at);
        if (starves_at == no_time && result != wait_result::look_again)
            starves_at = platform::nanoseconds() + longest_losing;
        return result;
    }

    /// The duty of a thread that an unlock has chosen.
    __device__ HIPTHREADS_OUTLINED void answer_for_the_parked(bool has_locked) {
        if (!has_locked) return unpark(this, 1);
        if (own_lot().may_have(this)) anywhere::fetch_or<order::relaxed, scope::device>(serving_, has_parked);
    }

    __device__ HIPTHREADS_OUTLINED void unlock_and_wake(lane_id self) {
        anywhere::fetch_and<order::relaxed, scope::device>(serving_, ~has_parked);
        platform::full_fence();
        parking_lot* const lot = lot_for(this);
        seat* const next = lot != nullptr ? lot->take_one(this) : nullptr;
        const bool hands_over = next != nullptr && platform::nanoseconds() >= next->starves_at;
        anywhere::store<order::release, scope::device>(owner_, hands_over ? self | taken : self);
        if (next != nullptr) lot->signal(*next, hands_over ? seat::handed_over : seat::unparked);
    }

    u64 owner_ = 0;
    u32 next_ticket_ = 0;
    u32 serving_ = 0;
};

}  // namespace hipthreads::detail
