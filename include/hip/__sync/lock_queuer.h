#pragma once

#include <hip/__wait/waiter.h>

namespace hipthreads::detail {

/// A lock_queuer waits for a lock_word that its lane has found taken. lock_word.h states the rules.
template <class Word> class lock_queuer {
public:
    __device__ lock_queuer(Word& word, wait_site& site, u64 claimed)
        : word_(word), site_(site), claimed_(claimed) {}

    __device__ u64 last_claim() const { return claimed_; }

    /// Returns false if the caller has the lock after all, or if the call is misuse.
    __device__ HIPTHREADS_INNER_STEP bool must_wait(lane_id self) {
        if (!Word::expect_other_owner(claimed_ == (self | Word::held), site_.where)) return false;
        if (Word::is_won(claimed_)) word_.withdraw_claim();  // The head of the line was to go next.
        // A lane that waits alone just retries, which spares it the ticket and the load before each claim.
        constexpr u32 most_claims = 12;
        u32 claims = !Word::is_won(claimed_) && word_.is_line_empty() ? most_claims : 0;
        HIPTHREADS_ROLLED
        for (claimed_ = Word::taken; claims != 0 && !Word::is_won(claimed_); --claims)
            claimed_ = word_.claim();
        return !Word::is_won(claimed_);
    }

    /// Spins and parks in turn.
    __device__ __forceinline__ void wait(deadline limit, bool takes_ticket) {
        waiter turn(site_, limit);
        has_ticket_ = takes_ticket;
        while (spin(turn) == wait_result::should_park && park(turn)) {
        }
        if (starves_at_ != no_time) word_.answer_for_the_parked(Word::is_won(claimed_));
    }

    __device__ poll_result operator()() {
        if (!has_ticket_) {
            claimed_ = word_.claim_if_open();
            if (!Word::is_won(claimed_)) return soon;
            word_.listen_early();
            return ready;
        }
        if (at_head_since_ == 0) {
            const u32 serving =
                anywhere::load<order::relaxed, scope::device>(word_.serving_) & ~(Word::one_ticket - 1);
            const int ahead = static_cast<int>(ticket_ - serving) / int{Word::one_ticket};
            if (ahead > 0) return static_cast<u32>(ahead - 1) * shortest_turn + 2 * soon;
            at_head_since_ = short_clock();
        }
        claimed_ = word_.watch_and_claim();
        if (Word::is_won(claimed_)) return ready;
        if (!has_insisted_ && short_clock() - at_head_since_ > patience) {
            has_insisted_ =
                (anywhere::fetch_or<order::relaxed, scope::device>(word_.serving_, Word::head_is_next) &
                 Word::head_is_next) == 0;
        }
        return soon;
    }

private:
    /// A hand-over is much slower than a lock that changes hands freely, so only a long loser gets one.
    static constexpr u64 longest_losing = millisecond;
    static constexpr u64 patience = 20 * microsecond;
    static constexpr u32 shortest_turn = 400;  // This is in nanoseconds.

    /// Returns the low bits of the time, and never 0.
    __device__ static u32 short_clock() { return static_cast<u32>(platform::nanoseconds()) | 1; }

    __device__ __forceinline__ wait_result spin(waiter& turn) {
        join_line();
        const wait_result result = turn.spin(*this);
        leave_line();
        return result;
    }

    __device__ HIPTHREADS_INNER_STEP void join_line() {
        if (has_ticket_)
            ticket_ =
                anywhere::fetch_add<order::relaxed, scope::device>(word_.next_ticket_, Word::one_ticket);
        at_head_since_ = 0;
        has_insisted_ = false;
    }

    __device__ HIPTHREADS_INNER_STEP void leave_line() {
        if (!has_ticket_) return;
        anywhere::fetch_add<order::relaxed, scope::device>(
            word_.serving_, has_insisted_ ? Word::one_ticket - Word::head_is_next : Word::one_ticket);
    }

    /// Returns false if the wait is over.
    __device__ __forceinline__ bool park(waiter& turn) {
        wake_condition condition;
        word_.prepare_to_park(site_, condition);
        return goes_on_after(turn.park(condition, starves_at_));
    }

    __device__ HIPTHREADS_INNER_STEP bool goes_on_after(wait_result result) {
        if (starves_at_ == no_time && result != wait_result::look_again)
            starves_at_ = platform::nanoseconds() + longest_losing;
        if (result == wait_result::handed_over) claimed_ = Word::by_another;
        return result != wait_result::handed_over && result != wait_result::skipped;
    }

    Word& word_;
    wait_site& site_;
    u64 claimed_;
    u64 starves_at_ = no_time;  ///< This is set once an unlock may have chosen the caller.
    u32 ticket_ = 0;
    u32 at_head_since_ = 0;
    bool has_ticket_ = false;
    bool has_insisted_ = false;
};

}  // namespace hipthreads::detail
