// A thread's loop, worklist or reduction, on the workers.
#pragma once

#include <hip/__algorithm/worklist.h>
#include <hip/__parallel/team.h>

namespace hipthreads::detail {

/// As `kernel_sharing`. A gift makes a new member, and a member with no work ends, so no worker spins.
template <class Job> struct team_sharing {
    static constexpr bool starts_alone = true;

    __device__ u32 size() const { return this_worker().constants.most_workers; }
    __device__ const chunk_pool* pool() const { return nullptr; }
    __device__ void release(void* chunk, u32 chunk_size) const { device::deallocate(chunk, chunk_size); }

    __device__ bool is_spreading() const { return false; }
    __device__ bool claim_taker(u32 /*ahead*/ = 0) const { return !is_pool_taken(); }
    __device__ void give(u64 gift) const { all->recruit(gift); }
    template <u32> __device__ u64 next_gift() const { return kernel_sharing::over; }
    template <u32> __device__ void end() const {}

    team<Job>* all;
};

template <class Start, class Fn, class Result, class Op> class range_job {
    static constexpr form taken = form_of<Start, Fn>::value;
    using sum_type = partial<Result, Op>;

public:
    template <class Given>
    __device__ range_job(const Start& first, u64 count, Given&& fn, const Result& identity, const Op& op,
                         source_location where)
        : count_(count), call_{{first}, {op}, Fn(std::forward<Given>(fn))}, identity_(identity) {
        call_.warn_if_doubtful(where);
    }

    /// A worklist begins with one member, and a loop with one for each batch, as far as there are workers.
    __device__ u32 places() const {
        return is_worklist(taken) ? 1
                                  : static_cast<u32>(smaller<u64>((count_ - 1) / platform::wave_size() + 1,
                                                                  this_worker().constants.most_workers));
    }

    __device__ void work(team<range_job>& all, u64 start) {
        lane_copy<Fn> fn = call_.fn;
        const Start first = static_cast<const stored_argument<0, Start>&>(call_).value;
        sum_type sum{identity_, op()};
        if constexpr (is_worklist(taken)) {
            if (threadIdx.x == 0 && all.size() == 1) all.lead();
            // The lanes share these, so they cannot be on a stack.
            auto* const own = reinterpret_cast<wave_piles*>(from_lane_0(
                [&] { return reinterpret_cast<u64>(device::allocate(sizeof(wave_piles), all.where())); }));
            const team_sharing<range_job> sharing{__builtin_addressof(all)};
            using list = worklist<Start, taken, team_sharing<range_job>>;
            detail::run_by_lane(list(sharing, shared_, own_bands(), *own, first, count_), start, fn, sum);
            list::release_chunks(sharing, *own);
            if (threadIdx.x == 0) device::deallocate(own, sizeof(wave_piles));
        } else {
            if (!run_batches(all, static_cast<u32>(start), first, fn, sum)) return;
        }
        if constexpr (!std::is_same_v<Result, nothing>) {
            const Result own = detail::fold_lanes(sum.value, op());
            if (threadIdx.x == 0) hand_in(::new (device::allocate(sizeof own, all.where())) Result(own));
        }
    }

    /// Folds the result into `value`, once all members have ended.
    __device__ void finish([[maybe_unused]] Result& value) const {
        if constexpr (!std::is_same_v<Result, nothing>) {
            if (handed_in_ != 0) fold(__builtin_addressof(value), reinterpret_cast<Result*>(handed_in_));
        }
    }

private:
    __device__ const Op& op() const { return static_cast<const stored_argument<1, Op>&>(call_).value; }

    /// Members that end together fold their results in pairs, where they would queue for a lock.
    __device__ void hand_in(Result* own) {
        while (Result* const other = detail::leave_or_pair(handed_in_, own)) fold(own, other);
    }

    __device__ void fold(Result* kept, Result* used_up) const {
        *kept = op()(*kept, *used_up);
        device::deallocate(used_up, sizeof(Result));
    }

    __device__ bands* own_bands() {
        if constexpr (taken == form::with_priorities) {
            return &order_;
        } else {
            return nullptr;
        }
    }

    /// The member must pass on that many further `places`. Returns false if it found no batch.
    __device__ bool run_batches(team<range_job>& all, u32 places, const Start& first, const Fn& fn,
                                sum_type& sum) {
        const u64 count = count_;
        const u32 batch = batch_size(count, this_worker().constants.most_workers, platform::wave_size());
        bool has_worked = false;
        bool goes_on = true;
        u64 end = 0;
        while (goes_on && end < count) {
            const u64 start = from_lane_0([&] {
                const u64 next = fetch_add<order::relaxed, scope::device>(all.next_item(), batch);
                if (next == 0) all.lead();
                if (places != 0 && next + batch < count && !is_pool_taken()) all.offer(take(places));
                return next;
            });
            if (start >= count) break;
            has_worked = true;
            end = start + smaller<u64>(count - start, batch);
            for (u32 offset = threadIdx.x; offset < end - start && goes_on; offset += platform::wave_size())
                goes_on = detail::run_item(first, start + offset, fn, sum, &shared_.is_cancelled);
            sync_fibers(whole_wave());
            if constexpr (taken == form::with_loop) goes_on = lanes_where(!goes_on) == 0;
        }
        if (threadIdx.x == 0) all.drop(places);
        // A loop of one batch has offered no further place.
        const bool has_seen_end = !has_worked || !goes_on || (end == count && count > batch);
        if (threadIdx.x == 0 && has_seen_end) all.withdraw_offer();
        return has_worked;
    }

    struct loop_state {
        u32 is_cancelled;
    };

    u64 count_;
    bound_call<std::index_sequence<0, 1>, Fn, Start, Op> call_;
    Result identity_;
    std::conditional_t<is_worklist(taken), range_state, loop_state> shared_{};
    std::conditional_t<taken == form::with_priorities, bands, nothing> order_{};
    u64 handed_in_ = 0;  ///< This is the address of a result that is yet to be folded, or 0.
};

/// Any set of a thread's fibers may call this, and each gets a team.
template <class Start, class Fn, class Result, class Op>
__device__ Result run_on_workers(const Start& first, u64 count, Fn&& fn, Result value, const Op& op,
                                 source_location where) {
    if (!expect_stack(where)) return value;
    auto& all = team<range_job<Start, std::decay_t<Fn>, Result, Op>>::make(
        where, first, count, std::forward<Fn>(fn), value, op, where);
    // If the wait was skipped as misuse, the members still use the team, which therefore stays.
    if (!all.run(all.job().places())) return value;
    all.job().finish(value);
    all.destroy();
    return value;
}

}  // namespace hipthreads::detail
