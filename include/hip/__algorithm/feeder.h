// This header has what an algorithm gives the user's function beside its item.
//
// Users get these names from <hip/parallel>.
#pragma once

#include <hip/__algorithm/pile.h>
#include <hip/__algorithm/shared_steps.h>
#include <hip/__base/anywhere.h>

namespace hipthreads {
namespace detail {

/// The part that loops and feeders have in common. Each belongs to the lane that it is given to.
class cancellable {
public:
    cancellable(const cancellable&) = delete;
    cancellable& operator=(const cancellable&) = delete;

    /// Makes the algorithm skip the items that have not begun. That takes effect soon, and not at once.
    __device__ void cancel() { anywhere::store<order::relaxed, scope::device>(*is_cancelled_, 1); }

protected:
    __device__ explicit cancellable(u32& is_cancelled) : is_cancelled_(&is_cancelled) {}
    ~cancellable() = default;

private:
    u32* is_cancelled_;
};

template <class T> struct prioritized {
    T item;
    u32 priority;
};

/// A call of `add_after` by a block, which takes effect when its task ends.
template <class T> struct deferred {
    T item;
    u32* missing;
    source_location where;
};

/// All piles of a worklist have chunks of one size.
template <class T> inline constexpr u32 chunk_size_for<deferred<T>> = chunk_size_for<T>;

/// The lanes of one wave or block share these piles in a worklist.
struct wave_piles {
    static constexpr u32 most_gifts = 15;

    chunk_supply supply;
    pile near_items;
    pile far_items;
    pile gifts[most_gifts];
    pile later;           ///< It holds `deferred` entries.
    u32 highest;          ///< The highest priority that is near.
    u32 inverted_lowest;  ///< It is the complement of the far pile's lowest priority.
};

/// Takes one from `missing`, after a release fence. If that was the last, it acquires and returns true.
__device__ inline bool take_last(u32& missing, source_location where) {
    const u32 before = fetch_sub<order::relaxed, scope::device>(missing, 1);
    if (before == 1) acquire_after<scope::device>(missing);
    if (before == 0) {
        fetch_add<order::relaxed, scope::device>(missing, 1);
        report_misuse(
            misuse::count_out_of_range,
            "add_after was called more often than its counter allows; set the counter to the number of "
            "calls, before each run",
            where);
    }
    return before == 1;
}

// NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): no caller gives it a temporary
template <class T> __device__ const T& item_in(const T& entry) { return entry; }
template <class T> __device__ const T& item_in(const prioritized<T>& entry) { return entry.item; }
template <class T> __device__ const T& item_in(const deferred<T>& entry) { return entry.item; }

/// Returns false if the entry was skipped as misuse.
template <class Entry>
__device__ __forceinline__ bool add_entry(pile_writer<Entry>& writer, const Entry& entry,
                                          source_location where) {
    const auto& item = detail::item_in(entry);
    if (!expect(reach::of(item).is_everyone(), misuse::private_address,
                "this item holds the address of a local or __shared__ variable, which the lane that "
                "gets it cannot reach; pass the value, or keep the variable in global memory",
                where)) {
        return false;
    }
    detail::warn_if_doubtful(item, where);
    writer.push(entry, &where);
    return true;
}

}  // namespace detail

/// The optional second argument of a loop's function, through which that can cancel the loop or share an
/// inner one.
///
/// It belongs to the lane that it is given to, and any set of lanes may call the members of their own.
class loop : public detail::cancellable {
public:
    /// \private Only an algorithm makes one.
    __device__ explicit loop(detail::u32& is_cancelled) : cancellable(is_cancelled) {}

    /// Calls `step(i)` for each integer from `first` up to `last`, and returns when all are done.
    ///
    /// The lanes of a wave that call together share their steps, so one long range does not hold up the wave.
    /// `step` must be trivially copyable. If it refers to a local variable, that is misuse::private_address.
    template <class First, class Last, class Step>
    __device__ __forceinline__ void for_each(
        First first, Last last, const Step& step,
        detail::source_location where = detail::source_location::current()) {
        detail::for_each_step(first, last, step, where);
    }
};

/// The second argument of a worklist's function, through which that adds further items.
///
/// It belongs to the lane that it is given to, and any set of lanes may call the members of their own. The
/// items must be trivially copyable, and of at most 1,024 bytes.
template <class T> class feeder : public detail::cancellable {
public:
    /// \private Only an algorithm makes one.
    __device__ feeder(detail::u32& is_cancelled, detail::wave_piles& piles, bool is_for_block)
        : cancellable(is_cancelled),
          items_(piles.near_items),
          later_(piles.later),
          is_for_block_(is_for_block) {}

    /// Adds a copy of `item` to the worklist.
    ///
    /// It reports misuse::private_address if the item holds the address of a local or `__shared__` variable,
    /// and misuse::out_of_resources if the workspace is used up.
    __device__ void add(const T& item, detail::source_location where = detail::source_location::current()) {
        detail::add_entry(items_, item, where);
    }

    /// Takes one from the counter `missing`, and adds `item` if that was the last.
    ///
    /// Set the counter, in global memory, to the number of calls before each run. The item then sees what all
    /// the callers wrote before they called. If the items are for whole blocks, the call takes effect when
    /// the caller's task ends.
    ///
    /// It reports what add() does, misuse::count_out_of_range if the counter is zero already, and
    /// misuse::private_address if the counter is a local or `__shared__` variable.
    __device__ void add_after(unsigned& missing, const T& item,
                              detail::source_location where = detail::source_location::current()) {
        if (!detail::expect(
                detail::reach::of(&missing).is_everyone(), misuse::private_address,
                "the counter of add_after is a local or __shared__ variable; keep it in global memory",
                where)) {
            return;
        }
        if (is_for_block_) {
            detail::add_entry(later_, {item, &missing, where}, where);
        } else {
            detail::platform::release_fence();
            if (detail::take_last(missing, where)) add(item, where);
        }
    }

    /// Shares an inner loop as loop::for_each() does, but calls `step(i, feeder)` with the feeder through
    /// which the step may add items.
    template <class First, class Last, class Step>
    __device__ __forceinline__ void for_each(
        First first, Last last, const Step& step,
        detail::source_location where = detail::source_location::current()) {
        detail::for_each_step(first, last, step, where, *this);
    }

private:
    detail::pile_writer<T> items_;
    detail::pile_writer<detail::deferred<T>> later_;
    bool is_for_block_;
};

/// A feeder whose items run roughly in the order of their priorities, the lowest first.
///
/// It has the same callers as a feeder, and takes the same items. The items of the first range have the
/// priority 0.
template <class T> class priority_feeder : public detail::cancellable {
    using u32 = detail::u32;

public:
    /// \private Only an algorithm makes one.
    __device__ priority_feeder(u32& is_cancelled, detail::wave_piles& piles, bool /*is_for_block*/)
        : cancellable(is_cancelled),
          near_(piles.near_items),
          far_(piles.far_items),
          highest_(piles.highest),
          inverted_lowest_(&piles.inverted_lowest) {}

    /// Adds a copy of `item` with that priority, which may have any scale. It reports what feeder::add()
    /// does.
    __device__ void add(const T& item, unsigned priority,
                        detail::source_location where = detail::source_location::current()) {
        if (priority <= highest_) {
            detail::add_entry(near_, {item, priority}, where);
        } else if (detail::add_entry(far_, {item, priority}, where)) {
            detail::fetch_max<detail::order::relaxed, detail::scope::block>(*inverted_lowest_, ~priority);
        }
    }

    /// Shares an inner loop as loop::for_each() does, but calls `step(i, feeder)` with the feeder through
    /// which the step may add items.
    template <class First, class Last, class Step>
    __device__ __forceinline__ void for_each(
        First first, Last last, const Step& step,
        detail::source_location where = detail::source_location::current()) {
        detail::for_each_step(first, last, step, where, *this);
    }

private:
    detail::pile_writer<detail::prioritized<T>> near_;
    detail::pile_writer<detail::prioritized<T>> far_;
    u32 highest_;
    u32* inverted_lowest_;
};

}  // namespace hipthreads
