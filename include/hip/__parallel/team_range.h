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
    __device__ bool claim_taker(u32 /*ahead*/ = 0) const { return all->size() < size() && is_queue_short(); }
    __device__ void give(u64 gift) const { all->recruit(gift); }
    template <u32> __device__ u64 next_gift() const { return kernel_sharing::over; }
    template <u32> __device__ void end() const {}

    team<Job>* all;
};

template <class Start, class Fn, class Result, class Op> class range_job {
    static constexpr form taken = form_of<Start, Fn>::value;
    using sum_type = partial<Result, Op>;

public:
    /// `result` holds the identity, and gets the result.
    __device__ range_job(const Start& first, u64 count, const Fn* fn, Result* result, const Op* op)
        : first_(first), count_(count), fn_(fn), op_(op), result_(result), identity_(read_result()) {}

    __device__ void work(team<range_job>& all, u64 start) {
        lane_copy<Fn> fn = *fn_;
        const Start first = first_;
        sum_type sum{identity_, *op_};
        if constexpr (is_worklist(taken)) {
            // The lanes share these, so they cannot be on a stack.
            auto* const own = reinterpret_cast<wave_piles*>(from_lane_0(
                [&] { return reinterpret_cast<u64>(device::allocate(sizeof(wave_piles), all.where())); }));
            const team_sharing<range_job> sharing{__builtin_addressof(all)};
            using list = worklist<Start, taken, team_sharing<range_job>>;
            detail::run_by_lane(list(sharing, shared_, own_bands(), *own, first, count_), start, fn, sum);
            list::release_chunks(sharing, *own);
            if (threadIdx.x == 0) device::deallocate(own, sizeof(wave_piles));
        } else {
            run_batches(all, start, first, fn, sum);
        }
        if constexpr (!std::is_same_v<Result, nothing>) {
            const Result own = detail::fold_lanes(sum.value, *op_);
            if (threadIdx.x == 0) hand_in(::new (device::allocate(sizeof own, all.where())) Result(own));
        }
    }

    /// For one fiber, when all members have ended.
    __device__ void finish() {
        if constexpr (!std::is_same_v<Result, nothing>) fold(result_, reinterpret_cast<Result*>(handed_in_));
    }

private:
    /// So many that the pool, which grows by what is queued, goes to its full size at once.
    static constexpr u32 fan_out = 16;

    __device__ Result read_result() const {
        if constexpr (std::is_same_v<Result, nothing>) {
            return {};
        } else {
            return *result_;
        }
    }

    /// Members that end together fold their results in pairs, where they would queue for a lock.
    __device__ void hand_in(Result* own) {
        while (Result* const other = detail::leave_or_pair(handed_in_, own)) fold(own, other);
    }

    __device__ void fold(Result* kept, Result* used_up) const {
        *kept = (*op_)(*kept, *used_up);
        device::deallocate(used_up, sizeof(Result));
    }

    __device__ bands* own_bands() {
        if constexpr (taken == form::with_priorities) {
            return &order_;
        } else {
            return nullptr;
        }
    }

    /// The members are numbered as the nodes of a tree.
    __device__ void run_batches(team<range_job>& all, u64 number, const Start& first, const Fn& fn,
                                sum_type& sum) {
        const u64 count = count_;
        const u32 workers = this_worker().constants.most_workers;
        const u32 batch = batch_size(count, workers, platform::wave_size());
        const u64 recruit = fan_out * number + 1 + threadIdx.x;
        bool has_recruited =
            threadIdx.x >= fan_out || recruit >= workers || recruit * platform::wave_size() >= count;
        for (bool goes_on = true; goes_on;) {
            const u64 start =
                from_lane_0([&] { return fetch_add<order::relaxed, scope::device>(shared_.next, batch); });
            if (start >= count) return;
            if (!has_recruited && count - start > batch && is_queue_short()) {
                all.recruit(recruit);
                has_recruited = true;
            }
            sync_fibers(whole_wave());
            const auto length = static_cast<u32>(smaller<u64>(count - start, batch));
            for (u32 offset = threadIdx.x; offset < length && goes_on; offset += platform::wave_size())
                goes_on = detail::run_item(first, start + offset, fn, sum, &shared_.is_cancelled);
            sync_fibers(whole_wave());
            if constexpr (taken == form::with_loop) goes_on = lanes_where(!goes_on) == 0;
        }
    }

    range_state shared_{};
    std::conditional_t<taken == form::with_priorities, bands, nothing> order_{};
    Start first_;
    u64 count_;
    const Fn* fn_;
    const Op* op_;
    Result* result_;
    Result identity_;
    u64 handed_in_ = 0;  ///< The address of a result that is yet to be folded, or 0.
};

/// Of the first member, whose task has the function, the range's start and the operation.
template <class Start, class Result, class Op> struct range_role {
    template <bool MayBeWide, class Call> __device__ void run(Call& call) {
        team<range_job<Start, decltype(call.fn), Result, Op>>::run(
            static_cast<stored_argument<0, Start>&>(call).value, count, __builtin_addressof(call.fn), result,
            __builtin_addressof(static_cast<stored_argument<1, Op>&>(call).value));
    }

    u64 count;
    Result* result;
};

/// For any set of a thread's fibers: makes the first member, and waits for it.
template <class Start, class Fn, class Result, class Op>
__device__ Result run_on_workers(const Start& first, u64 count, Fn&& fn, Result value, const Op& op,
                                 source_location where) {
    constexpr bool has_result = !std::is_same_v<Result, nothing>;
    Result* const result = has_result ? ::new (device::allocate(sizeof value, where)) Result(value) : nullptr;
    using role = range_role<Start, Result, Op>;
    thread_record* const leader = thread_maker<role, true, std::decay_t<Fn>, Start, Op>::on_device(
        role{count, result}, {platform::wave_size(), where}, std::forward<Fn>(fn), first, op);
    if (leader != nullptr && !device::wait_and_free(*leader, where)) {
        // The team may yet write its result, which therefore stays.
        device::detach(*leader);
    } else if constexpr (has_result) {
        value = *result;
        device::deallocate(result, sizeof value);
    }
    return value;
}

}  // namespace hipthreads::detail
