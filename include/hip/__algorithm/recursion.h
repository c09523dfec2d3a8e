// Divide and conquer, with a task for each lane.
#pragma once

#include <hip/__algorithm/kernel_sharing.h>
#include <hip/__algorithm/parts.h>

namespace hipthreads::detail {

template <class Problem, class Result> struct part_with_result {
    struct progress {
        /// It was on top of the stack before this problem's own parts, or before this bookmark.
        alignas(16) part<Problem>* under_parts;
        item_bytes<Result> result;
    };

    part<Problem> own;
    progress so_far;
};

/// A chunk holds eight parts at least.
template <class Problem, class Result> __host__ __device__ constexpr u32 chunk_size_for_parts() {
    u32 size = 1024;
    while (size < 9 * sizeof(part_with_result<Problem, Result>)) size *= 2;
    return size;
}

/// One lane's share of a recursion.
///
/// The lane solves depth first on a stack of its own, and folds each part into its whole at once. Only when
/// another lane has nothing to do does it give away a part: the oldest that is pending, which has the most
/// under it. The taker solves that where it lies. A lane that comes to a part which is not solved yet waits,
/// and meanwhile takes gifts on top of a bookmark. So every fold is made in order, by one lane, with no lock.
///
/// A wave with nothing to do gets a part from each lane of another, in its inbox. That is about half of the
/// giver's work, and fills all lanes at once.
///
/// A part waits only for parts that began after it, so the waits cannot form a cycle.
template <class Problem, class Result, class Divide, class Combine> class recursion {
    using cell = part<Problem>;
    using whole_cell = part_with_result<Problem, Result>;

public:
    __device__ recursion(const kernel_sharing& sharing, const Divide& divide, const Combine& combine,
                         u64* inboxes, Result* answer)
        : sharing_(sharing),
          divide_(divide),
          combine_(combine),
          inboxes_(inboxes),
          answer_(answer),
          stack_(sharing.chunks, chunk_size_for_parts<Problem, Result>(), alignof(whole_cell),
                 sizeof(whole_cell)) {}

    /// The whole wave calls this. `root` is null in all waves but one.
    __device__ __forceinline__ void run(cell* root) {
        if (root != nullptr && threadIdx.x == 0) begin(root);
        u32 rest = 0;
        for (;;) {
            if (mode_ == mode::waiting) look_for_result();
            if (!take_gift()) return;
            share_in_wave();
            if (lanes_where(is_busy()) != 0) {
                while (has_lasted_ && give_away()) {
                }
                run_steps();
                if (lanes_where(has_solved_root_) != 0) return sharing_.end();
                rest = 0;
            } else {
                if (!detail::replace(is_asking_, true) && threadIdx.x == 0) sharing_.ask();
                kernel_sharing::rest(rest);
                sync_wave();
            }
        }
    }

private:
    /// A gift counts the parts in the inbox, above `kernel_sharing::over`.
    static constexpr u64 one_part = 2;

    /// mode     | `at_`
    /// idle     | is null
    /// dividing | is yet to be divided
    /// solved   | has the result `value_`
    /// waiting  | was given to another lane
    enum class mode { idle, dividing, solved, waiting };

    __device__ static auto& progress_of(cell* one) { return reinterpret_cast<whole_cell*>(one)->so_far; }
    __device__ static Result& result_of(cell* one) { return progress_of(one).result.get(); }
    __device__ static void set_result(cell* one, const Result& value) {
        ::new (static_cast<void*>(__builtin_addressof(result_of(one)))) Result(value);
    }
    /// Another wave only turns `given_away` into `solved_away`, and no caller of this tells those apart.
    __device__ static u32 state_of(cell* one) { return platform::load_own(&one->state); }

    __device__ bool is_busy() const { return mode_ == mode::dividing || mode_ == mode::solved; }

    /// Sharing takes time, and so does waiting for it. So the number of steps in between follows their cost.
    __device__ __forceinline__ void run_steps() {
        constexpr u64 period = 8 * microsecond;
        constexpr u32 most_steps = 32;
        const u64 start = platform::nanoseconds();
        HIPTHREADS_ROLLED
        for (u32 step = 0; step < steps_; ++step) {
            if (mode_ == mode::dividing) divide();
            platform::reconverge();
            if (mode_ == mode::solved) hand_in();
            platform::reconverge();
        }
        sync_wave();
        const bool was_long = lanes_where(platform::nanoseconds() - start > period) != 0;
        has_lasted_ |= was_long || steps_ == most_steps;
        steps_ = was_long ? larger(steps_ / 2, 1U) : smaller(2 * steps_, most_steps);
    }

    __device__ __forceinline__ void divide() {
        cell* const under = stack_.top();
        parts<Problem> more(stack_, at_, !detail::replace(has_divided_, true));
        const Problem problem = at_->problem.get();
        ::new (static_cast<void*>(value_.bytes)) Result(divide_(problem, more));
        if (more.size() == 0) {
            mode_ = mode::solved;
            return;
        }
        platform::store_wide(progress_of(at_), {under, value_});
        at_ = stack_.after(under);
        if (pending_ == 0) oldest_ = at_;
        pending_ += more.size() - 1;
    }

    __device__ __forceinline__ void hand_in() {
        const u32 state = state_of(at_);
        if (state == cell::given_in_wave || state == cell::given_away) return return_gift(state);
        cell* const whole = at_->whole;
        // All that either way below needs is loaded at once.
        const bool is_last = at_ == stack_.top();
        cell* const under = progress_of(whole).under_parts;
        cell* const next = is_last ? at_ : stack_.after(at_);
        const u32 state_of_next = state_of(next);
        const Result folded =
            combine_(static_cast<const Problem&>(whole->problem.get()),
                     static_cast<const Result&>(result_of(whole)), static_cast<const Result&>(value_.get()));
        if (is_last) {
            stack_.pop_to(under);
            ::new (static_cast<void*>(value_.bytes)) Result(folded);
            at_ = whole;
            return;
        }
        set_result(whole, folded);
        at_ = next;
        if (state_of_next == cell::pending) {
            at_->state = cell::begun;
            --pending_;
            mode_ = mode::dividing;
        } else {
            mode_ = mode::waiting;
            look_for_result();
        }
    }

    __device__ __forceinline__ void return_gift(u32 state) {
        has_solved_root_ = at_->whole == nullptr;
        ::new (static_cast<void*>(has_solved_root_ ? answer_ : __builtin_addressof(result_of(at_))))
            Result(value_.get());
        if (state == cell::given_away) {
            store<order::release, scope::device>(at_->state, cell::solved_away);
        } else {
            store<order::release, scope::wave>(at_->state, cell::solved_in_wave);
        }
        cell* const bookmark = stack_.top();
        at_ = bookmark->whole;
        stack_.pop_to(progress_of(bookmark).under_parts);
        mode_ = at_ != nullptr ? mode::waiting : mode::idle;
    }

    __device__ __forceinline__ void look_for_result() {
        const u32 state = load<order::relaxed, scope::device>(at_->state);
        if (state == cell::solved_away) {
            acquire_after<scope::device>(at_->state);
        } else if (state == cell::solved_in_wave) {
            load<order::acquire, scope::wave>(at_->state);
        } else {
            return;
        }
        ::new (static_cast<void*>(value_.bytes)) Result(result_of(at_));
        mode_ = mode::solved;
    }

    __device__ __forceinline__ void begin(cell* given) {
        cell* const under = stack_.top();
        cell* const bookmark = stack_.push();
        bookmark->whole = at_;
        progress_of(bookmark).under_parts = under;
        bookmark->state = cell::begun;
        at_ = given;
        mode_ = mode::dividing;
    }

    /// All parts under `oldest_` have begun or been given.
    __device__ __forceinline__ cell* give_oldest(u32 how) {
        while (state_of(oldest_) != cell::pending) oldest_ = stack_.after(oldest_);
        oldest_->state = how;
        --pending_;
        return oldest_;
    }

    // The rest is for the whole wave.

    __device__ u64* inbox_of(u32 wave) const { return inboxes_ + wave * platform::wave_size(); }

    /// Returns false if the recursion is over.
    __device__ __forceinline__ bool take_gift() {
        const lane_mask free = lanes_where(!is_busy());
        if (is_asking_ && free != 0) {
            const u64 gift = from_lane_0([&] { return sharing_.look_for_gift(); });
            if (gift == kernel_sharing::over) return false;
            in_inbox_ = static_cast<u32>(gift / one_part);
            is_asking_ = gift == 0;
        }
        if (in_inbox_ == 0) return true;
        const u32 taken = smaller(in_inbox_, count_bits(free));
        in_inbox_ -= taken;
        if (!is_busy() && rank_in(free) < taken) {
            const u64 given =
                load<order::relaxed, scope::device>(inbox_of(blockIdx.x)[in_inbox_ + rank_in(free)]);
            begin(platform::in_global_memory(reinterpret_cast<cell*>(given)));
        }
        steps_ = 1;
        has_lasted_ = false;
        sync_wave();
        return true;
    }

    /// Returns how many pending parts a lane must have to give a sibling one. A lane with few has little
    /// under them.
    __device__ u64 least_to_give() const {
        constexpr u64 enough = 64;
        const auto most = fold_lanes(static_cast<u32>(smaller(pending_, enough)),
                                     [](u32 a, u32 b) { return larger(a, b); });
        return larger<u64>(platform::broadcast(whole_wave(), most, 0) * 3 / 4, 1);
    }

    __device__ __forceinline__ void share_in_wave() {
        for (lane_mask free = 0; (free = lanes_where(!is_busy())) != 0 && lanes_where(pending_ != 0) != 0;) {
            const bool is_rich = pending_ >= least_to_give();
            const lane_mask rich = lanes_where(is_rich);
            const u32 pairs = smaller(count_bits(free), count_bits(rich));
            cell* const own = is_rich && rank_in(rich) < pairs ? give_oldest(cell::given_in_wave) : nullptr;
            const bool gets = !is_busy() && rank_in(free) < pairs;
            sync_wave();
            const u64 given = platform::shuffle(whole_wave(), reinterpret_cast<u64>(own),
                                                gets ? nth_bit(rich, rank_in(free)) : threadIdx.x);
            if (gets) begin(platform::in_global_memory(reinterpret_cast<cell*>(given)));
            sync_wave();
        }
    }

    /// As when one problem has very many parts. Only such a lane gives more than one at a time.
    __device__ bool has_plenty() const { return pending_ > platform::wave_size(); }

    /// Returns true if the wave has given a part away, and could give again.
    __device__ __forceinline__ bool give_away() {
        if (lanes_where(pending_ != 0) == 0) return false;
        const u64 taker = from_lane_0([&] { return sharing_.claim_taker() ? sharing_.find_taker() + 1 : 0; });
        if (taker == 0) return false;
        u64* const inbox = inbox_of(static_cast<u32>(taker - 1));
        u32 count = 0;
        for (bool gives = pending_ != 0;; gives = has_plenty()) {
            const lane_mask givers = lanes_where(gives);
            if (givers == 0 || count == platform::wave_size()) break;
            if (const u32 index = count + rank_in(givers); gives && index < platform::wave_size())
                store<order::relaxed, scope::device>(inbox[index],
                                                     reinterpret_cast<u64>(give_oldest(cell::given_away)));
            count = smaller(count + count_bits(givers), platform::wave_size());
        }
        sync_wave();
        if (threadIdx.x == 0) sharing_.give_to(static_cast<u32>(taker - 1), count * one_part);
        sync_wave();
        return lanes_where(has_plenty()) != 0;
    }

    const kernel_sharing& sharing_;
    const Divide& divide_;
    const Combine& combine_;
    u64* inboxes_;  ///< The addresses of a wave's width of parts, for each wave.
    Result* answer_;

    part_stack<Problem> stack_;
    mode mode_ = mode::idle;
    cell* at_ = nullptr;
    item_bytes<Result> value_{};
    cell* oldest_ = nullptr;
    u64 pending_ = 0;
    bool has_divided_ = false;
    bool has_solved_root_ = false;

    // The same in all lanes.
    u32 in_inbox_ = 0;  ///< No lane has been free to take this many parts yet.
    /// Work that ends within one period is done sooner than it is moved, so a wave gives only after that.
    bool has_lasted_ = false;
    bool is_asking_ = false;
    u32 steps_ = 1;
};

}  // namespace hipthreads::detail
