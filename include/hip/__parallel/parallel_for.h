#pragma once

#include <hip/__parallel/loop_kernel.h>
#include <hip/__parallel/team.h>

namespace hipthreads {
namespace detail {

/// Calls `body(offset)` for each offset under `count`. The members take a chunk at a time.
template <class Body> class counted_job {
public:
    __device__ counted_job(u64 count, Body body) : count_(count), body_(body) {
        // Enough chunks to even out the members, and no more than keeps `next_` cool.
        constexpr u64 chunks_each = 8;
        constexpr u64 most_rounds = 64;
        const u64 workers = this_worker().constants.most_workers;
        const u64 rounds = (count - 1) / platform::wave_size() + 1;
        chunk_ = static_cast<u32>(platform::wave_size() *
                                  smaller(rounds / (workers * chunks_each) + 1, most_rounds));
        wanted_ = static_cast<u32>(smaller(workers, rounds));
    }

    __device__ void work(team<counted_job>& all, u64 number) {
        const auto call = body_.bind();
        const u64 count = count_;
        const u32 chunk = chunk_;
        // The members are numbered as the nodes of a tree.
        const u64 recruit = fan_out * number + 1 + threadIdx.x;
        bool has_recruited = threadIdx.x >= fan_out || recruit >= wanted_;
        for (;;) {
            const u64 start =
                from_fiber_0([&] { return fetch_add<order::relaxed, scope::device>(next_, chunk); });
            if (start >= count) return;
            if (!has_recruited && count - start > chunk && is_queue_short()) {
                all.recruit(recruit);
                has_recruited = true;
            }
            sync_fibers(whole_wave());
            const auto length = static_cast<u32>(smaller<u64>(count - start, chunk));
            for (u32 offset = threadIdx.x; offset < length; offset += platform::wave_size())
                call(start + offset);
            sync_fibers(whole_wave());
        }
    }

private:
    /// So many that the pool, which grows by what is queued, goes to its full size at once.
    static constexpr u32 fan_out = 16;

    u64 next_ = 0;
    u64 count_;
    u32 chunk_ = 0;
    u32 wanted_ = 0;
    Body body_;
};

/// Gives `fn` the element at an offset from an iterator, or the integer at one from another.
struct plain_step {
    template <class Start, class Fn>
    __device__ static void take(const Start& first, u64 offset, const Fn& fn) {
        if constexpr (std::is_integral_v<Start>) {
            const u64 index = static_cast<u64>(first) + offset;
            static_cast<void>(fn(static_cast<Start>(index)));
        } else {
            static_cast<void>(fn(first[static_cast<std::ptrdiff_t>(offset)]));
        }
    }
};

template <class Start, class Fn> struct at_offset {
    struct bound {
        __device__ void operator()(u64 offset) const { plain_step::take(first, offset, fn); }

        Start first;
        lane_copy<Fn> fn;
    };

    __device__ bound bind() const { return {first, *fn}; }

    Start first;
    const Fn* fn;
};

template <class Start, class Fn> __device__ void run_counted(Start first, u64 count, const Fn& fn) {
    using job = counted_job<at_offset<Start, Fn>>;
    team<job>::run(job(count, {first, __builtin_addressof(fn)}));
}

template <class Index> struct counting_role {
    template <bool MayBeWide, class Call> __device__ void run(Call& call) {
        detail::run_counted(first, count, call.fn);
    }

    Index first;
    u64 count;
};

/// A short loop stays in its lane if the wave's other lanes are busy too. So does one whose function may or
/// may not refer to a local, since it is right there either way. False if it needs threads.
template <class Start, class Fn>
__device__ bool try_to_loop_in_lane(Start first, u64 count, const Fn& fn, source_location where) {
    const bool is_wave_busy = 2 * count_bits(active_lanes(where)) >= platform::wave_size();
    const bool is_short = is_wave_busy && count <= platform::wave_size();
    if (!(is_short || doubts<Fn>::arise_from(fn)) || !is_in_thread() || !has_stack_for_thread() ||
        !reach::of(fn).is_everyone()) {
        return false;
    }
    const typename at_offset<Start, Fn>::bound call{first, fn};
    for (u64 offset = 0; offset < count; ++offset) call(offset);
    return true;
}

}  // namespace detail

/// Calls `fn(i)` for each integer from `first` up to `last`, a lane each, and returns when all are done.
///
/// For the host, and for any set of a thread's fibers. `fn` is copied as a thread's callable is, and called
/// as const. It locks through `atomically` or `with_lock`, and never waits for another index.
HIPTHREADS_EITHER_SIDE
template <class First, class Last, class Fn>
__host__ __device__ void parallel_for(First first, Last last, Fn&& fn,
                                      detail::source_location where = detail::source_location::current()) {
    static_assert(std::is_integral_v<First> && std::is_integral_v<Last>,
                  "hip::parallel_for takes two integers; for a range of items use hip::parallel_for_each");
    using index = std::common_type_t<First, Last>;
    if constexpr (std::is_signed_v<Last> && !std::is_signed_v<index>) {
        if (last < 0) return;
    }
    const auto begin = static_cast<index>(first);
    const auto end = static_cast<index>(last);
    if (begin >= end) return;
    const detail::u64 count = static_cast<detail::u64>(end) - static_cast<detail::u64>(begin);
    HIPTHREADS_BY_SIDE(
        (if (detail::try_to_loop_in_lane<index, std::decay_t<Fn>>(begin, count, fn, where)) return;), ())
    if (detail::try_to_loop_in_kernel<detail::plain_step, index, std::decay_t<Fn>>(begin, count, fn, where))
        return;
    detail::run_loop(detail::counting_role<index>{begin, count}, where, std::forward<Fn>(fn));
}

}  // namespace hipthreads
