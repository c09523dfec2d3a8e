#pragma once

#include <hip/__support/wait.h>

namespace hipthreads::detail {

/// The lock under every mutex. All-zero bytes are a free lock.
///
/// owner_ alone gives exclusion:
///
/// owner_ | meaning
/// 0      | free
/// else   | the owner's lane_id
///
/// The tickets give fairness. A lane that finds the lock taken draws one and sleeps by its place in line, and
/// only the head of the line polls owner_. Newcomers may pass the head, since that is cheaper than a
/// hand-over, but for 20 microseconds at most: then it sets `head_is_next` and they queue.
///
/// Whoever leaves the line, from any place, advances serving_ once. So a skipped lock leaves no hole.
class lock_word {
public:
    constexpr lock_word() = default;
    lock_word(const lock_word&) = delete;
    lock_word& operator=(const lock_word&) = delete;

    /// Only the caller ever writes or removes its own id, so the nearest cache gives the right answer.
    __device__ bool is_held_by(const caller& self) const {
        return load<order::relaxed, scope::wave>(owner_) == self.id;
    }

    __device__ bool try_lock(const caller& self) { return is_open() && claim(self.id) && settle(self); }

    __device__ bool try_lock(const caller& self, deadline limit, source_location where) {
        const wait_result result =
            wait_in_line(site(where), limit, [&] { return ready_if(is_open() && claim(self.id)); });
        return result == wait_result::satisfied && settle(self);
    }

    /// For one lane of a wave. False if it was skipped as misuse.
    __device__ bool lock(const caller& self, source_location where) {
        // Neither access depends on the other, so the two cost one round trip.
        const u32 line = load<order::relaxed, scope::device>(serving_);
        const lane_id owner = compare_exchange<order::acquire, scope::device>(owner_, 0, self.id);
        if ((owner != 0 || (line & head_is_next) != 0) && !lock_slow(self.id, owner, where)) return false;
        self.count_lock();
        return true;
    }

    __device__ bool expect_not_held_by(const caller& self, source_location where) const {
        return expect_other_owner(is_held_by(self), where);
    }

    __device__ bool expect_held_by(const caller& self, source_location where) const {
        return expect_owner(is_held_by(self), where);
    }

    /// The caller must hold the lock.
    __device__ void unlock(const caller& self) {
        store<order::release, scope::device>(owner_, 0);
        self.count_unlock();
    }

    __device__ void unlock_if_held(const caller& self, source_location where) {
        // The lock's acquire emptied the nearest cache, so the load is slow. The fence's wait hides it.
        const lane_id owner = load<order::relaxed, scope::wave>(owner_);
        platform::release_before<scope::device>();
        if (!expect_owner(owner == self.id, where)) return;
        store<platform::after_release, scope::device>(owner_, 0);
        self.count_unlock();
    }

    /// Runs `section` as the owner of a lock that the caller or a sibling lane holds, and still holds it
    /// afterwards.
    ///
    /// To other waves it is taken whichever lane is named, and a long wait publishes the name before it looks
    /// for a deadlock. So these accesses need no scope, and the check is free unless `section` can write to
    /// the word.
    template <class Section>
    __device__ void take_turn(const caller& self, Section& section, source_location where) {
        platform::store_own(&owner_, self.id);
        section();
        if (platform::load_own(&owner_) != self.id) recover_from_unlock(where);
    }

private:
    static constexpr u32 head_is_next = 1;  // In serving_, under the ticket.
    static constexpr u32 one_ticket = 2;
    static constexpr u64 patience = 20 * microsecond;
    static constexpr u32 shortest_turn = 200;  // Nanoseconds.

    __device__ wait_site site(source_location where) const {
        return {wait_kind::mutex, this, where, &owner_};
    }

    __device__ static bool expect_owner(bool is_owner, source_location where) {
        return expect(is_owner, misuse::unlock_not_owned,
                      "the caller does not hold this mutex; unlock it once, from the lane that locked it",
                      where);
    }

    __device__ static bool expect_other_owner(bool is_owner, source_location where) {
        return expect(!is_owner, misuse::recursive_lock,
                      "the caller already holds this mutex; unlock it first, or use hip::recursive_mutex",
                      where);
    }

    __device__ bool is_open() const {
        return (load<order::relaxed, scope::device>(serving_) & head_is_next) == 0;
    }

    __device__ bool claim(lane_id self) {
        return load<order::relaxed, scope::device>(owner_) == 0 &&
               compare_exchange<order::relaxed, scope::device>(owner_, 0, self) == 0;
    }

    __device__ bool settle(const caller& self) {
        acquire_after<scope::device>(owner_);
        self.count_lock();
        return true;
    }

    __device__ HIPTHREADS_OUTLINED void recover_from_unlock(source_location where) {
        report_misuse(misuse::unlock_not_owned,
                      "with_lock's function unlocked the mutex; leave that to with_lock", where);
        if (!lock(caller(), where))
            report_fatal(misuse::deadlock, "with_lock could not lock the mutex again", where);
    }

    /// `owner` is what the fast path found.
    __device__ HIPTHREADS_OUTLINED bool lock_slow(lane_id self, lane_id owner, source_location where) {
        if (!expect_other_owner(owner == self, where)) return false;
        if (owner == 0) store<order::release, scope::device>(owner_, 0);  // It was the head's turn.

        const u32 ticket = fetch_add<order::relaxed, scope::device>(next_ticket_, one_ticket);
        u64 at_head_since = 0;
        bool has_insisted = false;
        const wait_result result = wait_in_line(site(where), deadline::never(), [&]() -> poll_result {
            if (at_head_since == 0) {
                const u32 serving = load<order::relaxed, scope::device>(serving_) & ~head_is_next;
                const int ahead = static_cast<int>(ticket - serving) / int{one_ticket};
                if (ahead > 0) return static_cast<u32>(ahead - 1) * shortest_turn + 2 * soon;
                at_head_since = platform::nanoseconds() | 1;
            }
            if (compare_exchange<order::relaxed, scope::device>(owner_, 0, self) == 0) return ready;
            if (!has_insisted && platform::nanoseconds() > at_head_since + patience) {
                has_insisted =
                    (fetch_or<order::relaxed, scope::device>(serving_, head_is_next) & head_is_next) == 0;
            }
            return soon;
        });
        fetch_add<order::relaxed, scope::device>(serving_,
                                                 has_insisted ? one_ticket - head_is_next : one_ticket);
        acquire_after<scope::device>(owner_);
        return result == wait_result::satisfied;
    }

    lane_id owner_ = 0;
    u32 next_ticket_ = 0;
    u32 serving_ = 0;
};

}  // namespace hipthreads::detail
