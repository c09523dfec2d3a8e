#pragma once

#include <hip/__sync/host_memory.h>
#include <hip/__sync/lock_queuer.h>
#include <hip/__wait/lock_order.h>

namespace hipthreads::detail {

/// Every mutex is built on a lock_word. All-zero bytes are a free lock.
///
/// owner_ alone gives exclusion:
///
/// owner_             | meaning
/// id                 | free; `id` is the last holder, or 0 if there has been none
/// named              | free; the last holder is not known
/// id | taken         | won by, or handed to, a lane that has yet to write its name
/// id | taken | named | held by `id`
///
/// A lane that was the last holder has nothing new to see, so it skips the acquire, which would empty the
/// cache of every wave on its compute unit.
///
/// The tickets give fairness. A lane that finds the lock taken draws one and rests according to its place in
/// line, and only the head of the line polls owner_. Newcomers may pass the head, since that is cheaper than
/// a hand-over, but for 20 microseconds at most: then the head sets `head_is_next` and they queue.
///
/// A lane that leaves the line, from any place, advances serving_ once. So a call that times out or is
/// skipped leaves no hole.
///
/// A thread that sees the holder stall leaves the line, sets `has_parked` and parks. An unlock clears that
/// bit and wakes one thread, which sets it again for the rest: meanwhile the running threads lock at full
/// speed. A woken thread that loses goes back to the front, and after a millisecond of that is handed the
/// lock.
///
/// An unlock is a plain store, so it cannot itself tell whether a thread has parked. A thread that holds the
/// lock therefore sets `is_listening`, and clears both flags in one access before it unlocks. A waiter stays
/// in its seat only if both are set after it has sat down. That access is then yet to come, so no wake-up is
/// lost.
///
/// Those two atomics would slow a kernel's contended lock by a quarter, so its lanes only read `has_parked`.
/// A thread that waits for such a lane declares waker::kernel, and the sweep then checks the lock for it too.
class lock_word {
public:
    constexpr lock_word() = default;
    lock_word(const lock_word&) = delete;
    lock_word& operator=(const lock_word&) = delete;

    /// Only the caller ever writes or removes its own id, so the nearest cached copy gives the right answer.
    __device__ bool is_held_by(const caller& self) const {
        return platform::load_own(&owner_) == (self.id | held);
    }

    __device__ bool try_lock(const caller& self, source_location where) {
        const u64 before = claim_if_open();
        return is_won(before) && settle<false>(self, before, where);
    }

    __device__ bool try_lock(const caller& self, deadline limit, source_location where) {
        u64 before = claim_if_open();
        if (is_won(before)) listen_early();
        platform::reconverge();
        if (!is_won(before)) before = try_lock_slow(limit, where);
        return is_won(before) && settle<false>(self, before, where);
    }

    /// Only one lane of a wave may call this at a time. Returns false if the call was skipped as misuse.
    __device__ bool lock(source_location where) {
        return lock_as([] { return caller(); }, where);
    }

    template <class FindCaller>
    __device__ __forceinline__ bool lock_as(FindCaller find_caller, source_location where) {
        // No access depends on another, so they cost one round trip, which also hides finding the caller.
        u32 line = 0;
        u64 before = 0;
        if (platform::has_atomics(&owner_)) {
            line = load<order::relaxed, scope::device>(serving_);
            before = fetch_or<order::relaxed, scope::device>(owner_, taken);
        } else {
            before = claim();
        }
        const caller self = find_caller();
        if (!is_won(before) || (line & head_is_next) != 0) {
            before = lock_slow(self.id, before, where);
            if (!is_won(before)) return false;
        }
        return settle<true>(self, before, where);
    }

    /// Tells the lock-order check of a reader of a shared mutex, which has not taken this lock_word.
    __device__ HIPTHREADS_OUTLINED void log_reader(bool may_have_waited, source_location where) {
        lock_order::note_lock(this, may_have_waited,
                              anywhere::load<order::relaxed, scope::device>(owner_) == 0, where);
        anywhere::compare_exchange<order::relaxed, scope::device>(owner_, 0, by_another);
    }

    __device__ static bool expect_other_owner(bool is_owner, source_location where) {
        return expect(!is_owner, misuse::recursive_lock,
                      "the caller already holds this mutex; unlock it first, or use hip::recursive_mutex",
                      where);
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
        // The access to the flags overlaps the fence, where an exchange of owner_ would add a round trip.
        const auto release_with = [&](u32 line) {
            platform::release_fence();
            release<has_parked>(self.id, line);
        };
        if (!platform::has_atomics(&owner_)) {
            owner_ = self.id;
        } else if (self.is_thread) {
            release_with(fetch_and<order::relaxed, scope::device>(serving_, ~waking_flags));
        } else {
            release_with(load<order::relaxed, scope::device>(serving_));
        }
        if (!keeps_books(self)) return;
        self.count_unlock();
        if (lock_order::is_on()) lock_order::note_unlock(this);
    }

    /// Runs `section` as the owner of a lock that the caller or a sibling holds. The caller still holds the
    /// lock afterwards.
    template <class Section>
    __device__ void take_turn(const caller& self, Section& section, source_location where) {
        sign(self);
        section();
        if (!is_held_by(self)) recover_from_unlock(self, where);
    }

private:
    friend class exclusive_claim;
    friend class shared_claim;
    friend lock_queuer<lock_word>;

    static constexpr u64 taken = bit(63);
    static constexpr u64 named = bit(62);
    static constexpr u64 held = taken | named;
    static constexpr u64 by_another = named;  ///< This stands for a last holder that is not known.

    // These flags are the bits of serving_ below the ticket.
    static constexpr u32 head_is_next = 1;
    static constexpr u32 has_parked = 2;
    static constexpr u32 is_listening = 4;
    static constexpr u32 waking_flags = has_parked | is_listening;
    static constexpr u32 is_reserved = 8;  ///< Only `atomically` heeds this flag.
    static constexpr u32 one_ticket = 16;

    __device__ wait_site site(source_location where) const {
        return {wait_style(wait_kind::mutex).one_at_a_time(), this, where, &owner_, held};
    }

    // A claim returns what owner_ held before.
    __device__ static bool is_won(u64 before) { return (before & taken) == 0; }
    __device__ u64 claim() { return anywhere::fetch_or<order::relaxed, scope::device>(owner_, taken); }

    /// The addition clears the top bit, and needs no second constant in a kernel's registers.
    __device__ void withdraw_claim() {
        const u64 before = anywhere::fetch_add<order::relaxed, scope::device>(owner_, taken);
        HIPTHREADS_INVARIANT(!is_won(before) || platform::may_be_host_memory(this));
    }

    /// The caller must acquire first, or the last holder's clearing of the flag could land after this.
    __device__ HIPTHREADS_INNER_STEP void listen() {
        anywhere::fetch_or<order::relaxed, scope::device>(serving_, is_listening);
    }

    /// Listens at once, since on AMD the winner of a timed lock may stand still while a sibling waits.
    /// No test sees the acquire, since in the CPU's model a write never lands late.
    __device__ HIPTHREADS_INNER_STEP void listen_early() {
        if (!is_in_thread()) return;
        anywhere::acquire_after<scope::device>(owner_);
        listen();
    }

    /// A release fence must come first. `line` is a late value of serving_.
    /// Any of `Flags` there sends it the slow way, which also clears them.
    template <u32 Flags = waking_flags> __device__ void release(lane_id self, u32 line) {
        if ((line & Flags) != 0) return unlock_and_wake(self, line);
        anywhere::store<order::relaxed, scope::device>(owner_, self);
    }

    __device__ u64 claim_if_open() {
        const u32 line = anywhere::load<order::relaxed, scope::device>(serving_);
        const bool is_free = is_won(anywhere::load<order::relaxed, scope::device>(owner_));
        return is_free && (line & head_is_next) == 0 ? claim() : u64{taken};
    }

    __device__ bool is_line_empty() const {
        return anywhere::load<order::relaxed, scope::device>(next_ticket_) ==
               (anywhere::load<order::relaxed, scope::device>(serving_) & ~is_listening);
    }

    /// The head of the line polls with this. Loading before it claims lets a holder that locks again at once
    /// keep the lock, and its cache.
    __device__ u64 watch_and_claim() {
        constexpr u32 looks = 16;
        HIPTHREADS_ROLLED
        for (u32 look = 0; look < looks; ++look) {
            if (is_won(anywhere::load<order::relaxed, scope::device>(owner_))) return claim();
        }
        return taken;
    }

    /// Writes the caller's id as the holder. A store is enough, since claims leave a taken word as it is.
    __device__ void sign(const caller& self) { platform::store_own(&owner_, self.id | held); }

    /// Returns whether to count or log the lock. It makes one test, since a lone lane pays for each branch.
    __device__ static bool keeps_books(const caller& self) {
        return !all_of(!self.is_thread, !lock_order::is_on());
    }

    template <bool MayHaveWaited>
    __device__ bool settle(const caller& self, u64 last_holder, source_location where) {
        if (platform::may_drop_atomics && last_holder == 0 && !expect_effect(has_any(owner_, taken), where))
            return false;
        if (last_holder != self.id) anywhere::acquire_after<scope::device>(owner_);
        sign(self);
        if (!keeps_books(self)) return true;
        if (self.is_thread) listen();
        self.count_lock();
        if (lock_order::is_on()) lock_order::note_lock(this, MayHaveWaited, last_holder == 0, where);
        return true;
    }

    __device__ HIPTHREADS_OUTER_STEP void recover_from_unlock(caller self, source_location where) {
        report_misuse(misuse::unlock_not_owned,
                      "with_lock's function unlocked the mutex; leave that to with_lock", where);
        if (!lock_as([&] { return self; }, where))
            report_fatal(misuse::deadlock, "with_lock could not lock the mutex again", where);
    }

    /// Takes the result of the fast path's claim, and returns that of its own last one.
    __device__ HIPTHREADS_OUTLINED u64 lock_slow(lane_id self, u64 before, source_location where) {
        wait_site own_site = site(where);
        lock_queuer<lock_word> own(*this, own_site, before);
        if (own.must_wait(self)) own.wait(deadline::never(), true);
        return own.last_claim();
    }

    __device__ HIPTHREADS_OUTLINED u64 try_lock_slow(deadline limit, source_location where) {
        constexpr u64 shortest_wait_in_line = 200 * microsecond;
        // Leaving from the middle upsets the line's order. And on AMD a lane could not leave before its
        // siblings.
        const bool takes_ticket =
            count_bits(active_lanes(where)) == 1 && limit.left() >= shortest_wait_in_line;
        wait_site own_site = site(where);
        lock_queuer<lock_word> own(*this, own_site, taken);
        own.wait(limit, takes_ticket);
        return own.last_claim();
    }

    __device__ void mark_parked() { anywhere::fetch_or<order::relaxed, scope::device>(serving_, has_parked); }

    /// Marks the lock, declares the waker in `site`, and sets `condition` to what ends the wait.
    __device__ HIPTHREADS_INNER_STEP void prepare_to_park(wait_site& site, wake_condition& condition) {
        const bool is_held_by_thread = is_fiber(anywhere::load<order::relaxed, scope::device>(owner_));
        mark_parked();
        site.style.whom = is_held_by_thread ? waker::device : waker::kernel;
        const u32 flags = is_held_by_thread ? waking_flags : has_parked;
        condition = {this, watch::equals(owner_, 0, taken), watch::differs(serving_, flags, flags)};
    }

    /// Returns once the lock is free, or its cleared flags show that it has been. Returns false if the wait
    /// was skipped as misuse.
    __device__ HIPTHREADS_OUTLINED bool wait_for_unlock(source_location where) {
        wait_site own_site = site(where);
        wake_condition condition;
        prepare_to_park(own_site, condition);
        const wait_result result = wait_until(own_site, deadline::never(), condition, needs_no_mark());
        if (is_in_thread()) answer_for_the_parked(false);
        return result == wait_result::satisfied;
    }

    /// A thread that an unlock has chosen must mark the lock again for the other waiters, or wake the next.
    __device__ HIPTHREADS_OUTER_STEP void answer_for_the_parked(bool has_locked) {
        if (has_locked) return mark_if_any_parked();
        unpark(this, 1);
    }

    __device__ HIPTHREADS_INNER_STEP void mark_if_any_parked() {
        if (own_lot().may_have(this)) mark_parked();
    }

    __device__ HIPTHREADS_OUTLINED void unlock_and_wake(lane_id self, u32 line) {
        line |= anywhere::fetch_and<order::relaxed, scope::device>(serving_, ~waking_flags);
        platform::full_fence();
        parking_lot* const lot = (line & has_parked) != 0 ? lot_for(this) : nullptr;
        seat* const next = lot != nullptr ? lot->take_one(this) : nullptr;
        const bool hands_over = next != nullptr && platform::nanoseconds() >= next->starves_at;
        // The new holder may have to wait for a worker, so threads that want the lock meanwhile must be able
        // to park and give up their workers.
        if (hands_over) listen();
        // Relaxed is enough: nothing has touched the mutex's data since the fence.
        anywhere::store<order::relaxed, scope::device>(owner_, hands_over ? self | taken : self);
        if (next != nullptr) lot->signal(*next, hands_over ? seat::handed_over : seat::unparked);
    }

    u64 owner_ = 0;
    u32 next_ticket_ = 0;
    u32 serving_ = 0;
};

}  // namespace hipthreads::detail
