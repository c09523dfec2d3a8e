// What an algorithm gives the user's function beside its item.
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

    /// Items that have not begun are then skipped, soon.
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

template <class T> __device__ const T& item_in(const T& entry) { return entry; }
template <class T> __device__ const T& item_in(const prioritized<T>& entry) { return entry.item; }

/// False if it was skipped as misuse.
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
    doubts<std::decay_t<decltype(item)>>(item).spoil(detail::item_in(writer.push(entry, &where)), where);
    return true;
}

}  // namespace detail

/// The optional second argument of the function of `parallel_for`.
class loop : public detail::cancellable {
public:
    __device__ explicit loop(detail::u32& is_cancelled) : cancellable(is_cancelled) {}

    /// Calls `step(i)` for each integer from `first` up to `last`, and returns when all are done. The lanes
    /// that call together share their steps.
    template <class First, class Last, class Step>
    __device__ __forceinline__ void for_each(
        First first, Last last, const Step& step,
        detail::source_location where = detail::source_location::current()) {
        detail::for_each_step(first, last, step, where);
    }
};

/// What `parallel_for_each` gives its function, to add further items.
template <class T> class feeder : public detail::cancellable {
public:
    __device__ feeder(detail::u32& is_cancelled, detail::pile& items)
        : cancellable(is_cancelled), items_(items) {}

    __device__ void add(const T& item, detail::source_location where = detail::source_location::current()) {
        detail::add_entry(items_, item, where);
    }

    /// As that of `loop`, but it calls `step(i, feeder)` with the feeder of the lane that takes the step.
    template <class First, class Last, class Step>
    __device__ __forceinline__ void for_each(
        First first, Last last, const Step& step,
        detail::source_location where = detail::source_location::current()) {
        detail::for_each_step(first, last, step, where, *this);
    }

private:
    detail::pile_writer<T> items_;
};

/// A feeder whose items run roughly in the order of their priorities, the lowest first.
template <class T> class priority_feeder : public detail::cancellable {
    using u32 = detail::u32;

public:
    /// Items up to the priority `highest` go on `near`, and the others on `far`.
    __device__ priority_feeder(u32& is_cancelled, detail::pile& near, detail::pile& far, u32 highest)
        : cancellable(is_cancelled), near_(near), far_(far), highest_(highest) {}

    __device__ void add(const T& item, unsigned priority,
                        detail::source_location where = detail::source_location::current()) {
        if (priority <= highest_) {
            detail::add_entry(near_, {item, priority}, where);
        } else if (detail::add_entry(far_, {item, priority}, where)) {
            lowest_far_ = detail::smaller(lowest_far_, priority);
        }
    }

    /// As that of `feeder`.
    template <class First, class Last, class Step>
    __device__ __forceinline__ void for_each(
        First first, Last last, const Step& step,
        detail::source_location where = detail::source_location::current()) {
        detail::for_each_step(first, last, step, where, *this);
    }

    /// For the worklist.
    __device__ u32 lowest_far() const { return lowest_far_; }

private:
    detail::pile_writer<detail::prioritized<T>> near_;
    detail::pile_writer<detail::prioritized<T>> far_;
    u32 highest_;
    u32 lowest_far_ = ~u32{0};
};

}  // namespace hipthreads
