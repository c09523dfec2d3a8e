#pragma once

#include <hip/__parallel/feeder.h>
#include <hip/__parallel/parallel_for.h>
#include <hip/__platform/shuffle.h>

#include <iterator>

namespace hipthreads {
namespace detail {

template <class Iterator> using item_of = typename std::iterator_traits<Iterator>::value_type;

/// A member works in rounds, in which each lane runs its newest item.
///
/// Between two rounds a lane that has none gets the oldest of a sibling, or new ones from the range. While
/// the team is smaller than the pool, a member with items to spare recruits another and gives it its oldest,
/// which in a search have the most work under them. A member with nothing left ends, so no worker spins for
/// work.
template <class Iterator, class Fn> class worklist_job {
    using item = item_of<Iterator>;
    static_assert(std::is_trivially_copyable_v<item> && sizeof(item) <= 1024 && alignof(item) <= 128,
                  "the items of a hip::feeder are trivially copyable, and of at most 1,024 bytes");

public:
    __device__ worklist_job(Iterator first, u64 count, const Fn& fn)
        : count_(count), first_(first), fn_(__builtin_addressof(fn)) {}

    /// `start` is a parcel, or 0.
    __device__ void work(team<worklist_job>& all, u64 start) {
        lane_copy<Fn> fn = *fn_;
        feeder<item> own;
        bool has_range = start == 0;
        u64 next_offer = 0;
        if (start != 0) unpack(*reinterpret_cast<parcel<item>*>(start), whole_wave(), own);
        for (;;) {
            const u64 members = all.size();  // In flight while the lanes are filled.
            if (fill_lanes(own, has_range) == 0) return;
            if (lanes_where(members < this_worker().constants.most_workers) != 0)
                offer(all, own, has_range, next_offer);
            if (own.count_ != 0) {
                item_bytes<item> newest = own.take_newest();
                static_cast<void>(fn(newest.get(), own));
            }
            sync_fibers(whole_wave());
        }
    }

private:
    __device__ static lane_mask lanes_where(bool holds) { return platform::ballot(whole_wave(), holds); }
    __device__ static u32 rank_in(lane_mask lanes) { return count_bits(lanes & low_bits(threadIdx.x)); }
    __device__ static bool is_in(lane_mask lanes) { return (lanes & bit(threadIdx.x)) != 0; }

    /// Returns the lanes that have an item.
    __device__ __forceinline__ lane_mask fill_lanes(feeder<item>& own, bool& has_range) {
        lane_mask empty = lanes_where(own.count_ == 0);
        if (empty == 0) return whole_wave();
        if (parcel<item>* const spilled = take_spilled(own)) {
            unpack(*spilled, empty, own);
            empty = lanes_where(own.count_ == 0);
        }
        if (const lane_mask rich = empty != 0 ? lanes_where(own.count_ > 1) : 0) {
            const u32 pairs = smaller(count_bits(rich), count_bits(empty));
            const bool gives = is_in(rich) && rank_in(rich) < pairs;
            const bool gets = is_in(empty) && rank_in(empty) < pairs;
            item_bytes<item> moved =
                platform::shuffle(whole_wave(), gives ? own.take_oldest() : item_bytes<item>{},
                                  gets ? nth_bit(rich, rank_in(empty)) : threadIdx.x);
            if (gets) own.push(moved.get());
            empty = lanes_where(own.count_ == 0);
        }
        if (has_range && 4 * count_bits(empty) >= platform::wave_size()) {
            has_range = take_from_range(empty, own);
            empty = lanes_where(own.count_ == 0);
        }
        return whole_wave() & ~empty;
    }

    /// Of any lane. Null if there is none.
    __device__ static parcel<item>* take_spilled(feeder<item>& own) {
        const lane_mask spillers = lanes_where(own.spilled_ != nullptr);
        if (spillers == 0) return nullptr;
        const u64 address =
            platform::broadcast(whole_wave(), reinterpret_cast<u64>(own.spilled_), lowest_bit(spillers));
        if (threadIdx.x == lowest_bit(spillers)) own.spilled_ = own.spilled_->next;
        platform::sync_lanes(whole_wave());
        return reinterpret_cast<parcel<item>*>(address);
    }

    __device__ HIPTHREADS_OUTLINED static void unpack(parcel<item>& items, lane_mask empty,
                                                      feeder<item>& own) {
        for (u32 index = is_in(empty) ? rank_in(empty) : items.count; index < items.count;
             index += count_bits(empty))
            own.push(items[index].get());
        platform::sync_lanes(whole_wave());
        if (threadIdx.x == 0) items.destroy();
        platform::sync_lanes(whole_wave());
    }

    /// False if that was the last of it.
    __device__ HIPTHREADS_OUTLINED bool take_from_range(lane_mask empty, feeder<item>& own) {
        const u64 start =
            from_fiber_0([&] { return fetch_add<order::relaxed, scope::device>(next_, count_bits(empty)); });
        const u64 index = start + rank_in(empty);
        if (is_in(empty) && index < count_) own.push(first_[static_cast<std::ptrdiff_t>(index)]);
        platform::sync_lanes(whole_wave());
        return start + count_bits(empty) < count_;
    }

    /// Recruits a member, if there is work for one. That takes a third of the caller's time at most.
    __device__ __forceinline__ void offer(team<worklist_job>& all, feeder<item>& own, bool& has_range,
                                          u64& next_offer) {
        has_range = has_range && lanes_where(load<order::relaxed, scope::device>(next_) < count_) != 0;
        const lane_mask rich = lanes_where(own.count_ > 1);
        const bool has_spare =
            has_range || own.spilled_ != nullptr || 4 * count_bits(rich) >= platform::wave_size();
        if (lanes_where(has_spare) == 0) return;
        const u64 start = platform::nanoseconds();
        if (lanes_where(start < next_offer) != 0 || lanes_where(!is_queue_short()) != 0) return;
        parcel<item>* gift = has_range ? nullptr : take_spilled(own);
        if (!has_range && gift == nullptr) gift = pack_oldest(rich, own, all.where());
        if (threadIdx.x == 0) all.recruit(reinterpret_cast<u64>(gift));
        platform::sync_lanes(whole_wave());
        next_offer = 3 * platform::nanoseconds() - 2 * start;
    }

    __device__ HIPTHREADS_OUTLINED static parcel<item>* pack_oldest(lane_mask rich, feeder<item>& own,
                                                                    source_location where) {
        constexpr u32 most = (slab_size - 2 * block_size) / sizeof(item);
        const u32 count = smaller(count_bits(rich), most);
        auto* const items = reinterpret_cast<parcel<item>*>(
            from_fiber_0([&] { return reinterpret_cast<u64>(parcel<item>::make(count, nullptr, where)); }));
        if (is_in(rich) && rank_in(rich) < count) (*items)[rank_in(rich)] = own.take_oldest();
        platform::sync_lanes(whole_wave());
        return items;
    }

    u64 next_ = 0;
    u64 count_;
    Iterator first_;
    const Fn* fn_;
};

template <class Iterator, class Fn>
inline constexpr bool takes_feeder =
    has_type<invoke_result<const Fn&, item_of<Iterator>&, feeder<item_of<Iterator>>&>>;

/// nvcc's host code cannot tell what a lambda takes, so a worklist has a kernel too. The report gives that a
/// stack, and so it is never launched.
struct item_step {
    template <class Iterator, class Fn>
    __device__ static void take([[maybe_unused]] const Iterator& first, [[maybe_unused]] u64 offset,
                                [[maybe_unused]] const Fn& fn) {
        if constexpr (takes_feeder<Iterator, Fn>) {
            report_fatal(misuse::no_runtime, "a worklist needs workers", source_location::current());
        } else {
            plain_step::take(first, offset, fn);
        }
    }
};

/// As try_to_loop_in_lane, but only for want of certainty.
template <class Iterator, class Fn>
__device__ bool try_to_keep_doubts_in_lane([[maybe_unused]] Iterator first, [[maybe_unused]] u64 count,
                                           [[maybe_unused]] const Fn& fn,
                                           [[maybe_unused]] source_location where) {
    if constexpr (!takes_feeder<Iterator, Fn>) {
        if (doubts<Fn>::arise_from(fn) && reach::of(first).is_everyone())
            return detail::try_to_loop_in_lane(first, count, fn, where);
    }
    return false;
}

template <class Iterator> struct range_role {
    template <bool MayBeWide, class Call> __device__ void run(Call& call) {
        using fn_type = decltype(call.fn);
        const Iterator first = static_cast<stored_argument<0, Iterator>&>(call).value;
        if constexpr (takes_feeder<Iterator, fn_type>) {
            team<worklist_job<Iterator, fn_type>>::run({first, count, call.fn});
        } else {
            detail::run_counted(first, count, call.fn);
        }
    }

    u64 count;
};

}  // namespace detail

/// Calls `fn(item)` for each item of a range in device or pinned memory, as `parallel_for` does for integers.
///
/// If it can, it calls `fn(item, feeder)` with a copy of the item instead, and then for each item that is
/// added to the feeder, roughly newest first.
HIPTHREADS_EITHER_SIDE
template <class Iterator, class Fn>
__host__ __device__ void parallel_for_each(
    Iterator first, Iterator last, Fn&& fn,
    detail::source_location where = detail::source_location::current()) {
    if (last - first <= 0) return;
    const auto count = static_cast<detail::u64>(last - first);
    HIPTHREADS_BY_SIDE((if (detail::try_to_keep_doubts_in_lane<Iterator, std::decay_t<Fn>>(first, count, fn,
                                                                                           where)) return;),
                       ())
    if (detail::try_to_loop_in_kernel<detail::item_step, Iterator, std::decay_t<Fn>>(first, count, fn, where))
        return;
    detail::run_loop(detail::range_role<Iterator>{count}, where, std::forward<Fn>(fn), first);
}

}  // namespace hipthreads
