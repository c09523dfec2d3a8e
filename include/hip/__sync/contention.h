// The lanes of a wave use this code to go on trying for their mutexes in `atomically`.
#pragma once

#include <hip/__sync/claim_set.h>
#include <hip/__wait/together.h>

namespace hipthreads::detail {

/// This class prevents starvation. Of the lanes that have tried for long, the first to begin is the oldest.
/// It may reserve its mutexes, which other calls of `atomically` then leave alone.
class oldest_contender {
public:
    /// Returns whether the caller is the oldest. A lane that has parked cannot resign, so a rank lasts only
    /// until `end_of_lease`.
    __device__ static bool bid(u64 since, u64 now, u64 end_of_lease) {
        oldest_contender& all = platform::device_state<oldest_contender>();
        const u64 rank = rank_of(since);
        const u64 highest = load<order::relaxed, scope::device>(all.highest_rank_);
        if (highest > rank && now < load<order::relaxed, scope::device>(all.end_of_lease_)) return false;
        store<order::relaxed, scope::device>(all.end_of_lease_, end_of_lease);
        return highest == rank ||
               compare_exchange<order::relaxed, scope::device>(all.highest_rank_, highest, rank) == highest;
    }

    __device__ static void resign(u64 since) {
        compare_exchange<order::relaxed, scope::device>(
            platform::device_state<oldest_contender>().highest_rank_, rank_of(since), 0);
    }

private:
    /// Two lanes may get the same rank, which only leaves those two to compete.
    __device__ static u64 rank_of(u64 since) { return ~since << 12 | caller().id * scatter >> 52; }

    u64 highest_rank_;
    u64 end_of_lease_;
};

/// A lane keeps this state from one win of a sibling to the next.
struct attempts {
    claim_result latest;
    /// This holds the low bits of the time of the first failure, in units of 1,024 ns, or 0 before that.
    u32 since = 0;
};

/// All the lanes that came together stay in step, and the first that still has to run leads them.
///
/// They try in rounds, at random times that lie further apart as rounds fail. When none has won for a period
/// called the lease, the leader waits for one mutex as `lock` would, so it parks, and a deadlock or a stall
/// is reported. A reservation ends with the lease, since the holder of one mutex may want another. The oldest
/// lane's lease then doubles, until it outlasts the sections in its way. If even the longest lease fails,
/// calls of `lock` are passing the lane, and it gives up its rank.
template <class Claims> class contention {
public:
    __device__ HIPTHREADS_INNER_STEP contention(const Claims& claims, attempts so_far, lane_mask lanes,
                                                source_location where)
        : claims_(claims), so_far_(so_far), lanes_(lanes), where_(where) {}

    /// Returns when some lanes no longer have to wait.
    __device__ __forceinline__ attempts run() {
        begin();
        while (!is_any_done()) {
            if (is_leader_) lead();
            sync_fibers(lanes_);
            if (so_far_.latest == claim_result::lost && try_once()) withdraw();
            platform::reconverge();
        }
        return finish();
    }

private:
    /// Random rests settle most contests sooner than this, and a reservation slows everyone else down.
    static constexpr u64 patience = 200 * microsecond;
    static constexpr u64 longest_rest = 64 * microsecond;
    /// A thread spins for this long if others want its worker.
    static constexpr u32 longest_spin = 25 * microsecond;
    /// A short lease holds the others up little if its lane has parked, and it grows until a slow lane wins.
    static constexpr u32 first_lease = 500 * microsecond;
    static constexpr u32 longest_lease = 256 * millisecond;

    __device__ HIPTHREADS_INNER_STEP void begin() {
        is_waiting_ = so_far_.latest != claim_result::over;
        is_leader_ = platform::lane_index() == lowest_bit(platform::ballot(lanes_, is_waiting_));
        waiting_ = count_bits(platform::ballot(lanes_, is_waiting_));
        const u64 now = platform::nanoseconds();
        end_of_lease_ = now + lease_;
        const bool is_first = so_far_.since == 0;
        if (is_first) so_far_.since = larger(static_cast<u32>(now >> 10), 1U);
        since_ = (now >> 10) - static_cast<u32>(static_cast<u32>(now >> 10) - so_far_.since);
        if (!is_first || !is_waiting_) return;
        bool is_held = false;
        claims_.for_each([&](auto& each) { is_held |= each.word().is_held_by(caller()); });
        if (!lock_word::expect_other_owner(is_held, where_)) so_far_.latest = claim_result::over;
    }

    __device__ bool is_any_done() const {
        return platform::ballot(lanes_, is_waiting_ && so_far_.latest != claim_result::lost) != 0;
    }

    enum class next_step { try_again, nap, wait };

    /// Rests between two rounds, unless that takes a call that can park. Returns what to do next.
    __device__ HIPTHREADS_INNER_STEP next_step pace() {
        const u64 now = platform::nanoseconds();
        if (now >= end_of_lease_) {
            if (is_oldest_) end_failed_lease(now);
            return next_step::wait;
        }
        const u64 age = now - (since_ << 10);
        const bool is_oldest = age >= patience && oldest_contender::bid(since_, now, end_of_lease_);
        if (is_oldest || is_oldest_) claims_.for_each([&](auto& each) { each.set_reserved(is_oldest); });
        is_oldest_ = is_oldest;
        if (is_in_thread() && now + lease_ > end_of_lease_ + longest_spin &&
            (is_worker_wanted() || is_turn_over(now)))
            return is_oldest ? next_step::nap : next_step::wait;
        // A wave's load on the memory system grows with the number of its lanes that try.
        const u64 range = back_off(2 * microsecond + age, 0, longest_rest, 4) / 16 * (1 + waiting_);
        if (!is_oldest) platform::pause(static_cast<u32>(u64{random_bits()} * range >> 24));
        return next_step::try_again;
    }

    __device__ void end_failed_lease(u64 now) {
        step_down();
        lease_ *= 2;
        if (lease_ <= longest_lease) return;
        lease_ = first_lease;
        since_ = now >> 10;
        so_far_.since = larger(static_cast<u32>(since_), 1U);
    }

    __device__ HIPTHREADS_INNER_STEP void step_down() {
        claims_.for_each([](auto& each) { each.set_reserved(false); });
        oldest_contender::resign(since_);
        is_oldest_ = false;
    }

    __device__ __forceinline__ void lead() {
        const next_step next = pace();
        if (next == next_step::try_again) return;
        bool is_over = next == next_step::wait && seems_open();
        claims_.for_each([&](auto& each) {
            if (next != next_step::wait || !each.is_blocked() || detail::replace(is_over, true)) return;
            if (!each.wait_for_release(where_)) skip();
        });
        // The caller is the oldest, or is kept away by the oldest, which may need this worker.
        if (!is_over) sleep_on_device(end_of_nap(), where_);
        if (next == next_step::wait) renew_lease();
    }

    __device__ HIPTHREADS_INNER_STEP static deadline end_of_nap() {
        return deadline::after_nanoseconds(longest_spin);
    }
    __device__ HIPTHREADS_INNER_STEP attempts finish() {
        if (is_oldest_) step_down();
        return so_far_;
    }

    __device__ HIPTHREADS_INNER_STEP void skip() { so_far_.latest = claim_result::over; }
    __device__ HIPTHREADS_INNER_STEP void withdraw() { claims_.withdraw(); }
    __device__ HIPTHREADS_INNER_STEP bool seems_open() { return claims_.seems_open(is_oldest_); }

    __device__ HIPTHREADS_INNER_STEP void renew_lease() { end_of_lease_ = platform::nanoseconds() + lease_; }

    /// Returns true if the caller has claims to withdraw.
    __device__ HIPTHREADS_INNER_STEP bool try_once() {
        // Lanes that each won a part of what they want would collide again, so some sit out at random.
        const bool sits_out = has_collided_ && !is_oldest_ && (random_bits() & bit(23)) != 0;
        has_collided_ = !sits_out && claims_.seems_open(is_oldest_);
        if (!has_collided_) return false;
        so_far_.latest = claims_.claim(is_oldest_);
        expect_effect(so_far_.latest != claim_result::over, where_);
        return so_far_.latest != claim_result::won;
    }

    Claims claims_;
    attempts so_far_;
    lane_mask lanes_;
    source_location where_;
    u64 since_ = 0;
    u64 end_of_lease_ = 0;
    u32 lease_ = first_lease;
    u32 waiting_ = 0;
    bool is_waiting_ = false;
    bool is_leader_ = false;
    bool is_oldest_ = false;
    bool has_collided_ = false;
};

template <class Claims>
__device__ HIPTHREADS_OUTLINED attempts contend(Claims claims, attempts so_far, lane_mask lanes,
                                                source_location where) {
    return contention<Claims>(claims, so_far, lanes, where).run();
}

}  // namespace hipthreads::detail
