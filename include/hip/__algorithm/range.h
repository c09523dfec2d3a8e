// A range with the user's function: what that takes, how it is called, and what becomes of its results.
#pragma once

#include <hip/__algorithm/feeder.h>
#include <hip/__base/invoke.h>

#include <iterator>

namespace hipthreads::detail {

/// A range starts at an integer or at an iterator.
template <class Start, bool = std::is_integral_v<Start>> struct item_type {
    using type = Start;
};
template <class Iterator> struct item_type<Iterator, false> {
    using type = typename std::iterator_traits<Iterator>::value_type;
};
template <class Start> using item_of = typename item_type<Start>::type;

template <class Iterator> __host__ __device__ u64 count_items(const Iterator& first, const Iterator& last) {
    const auto distance = last - first;
    return distance > 0 ? static_cast<u64>(distance) : 0;
}

/// Thrust's proxies tell what they stand for through a function that is found by its argument.
template <class Proxy>
__device__ auto unwrap(Proxy& proxy, int /*preferred*/) -> decltype(raw_reference_cast(proxy)) {
    return raw_reference_cast(proxy);
}
template <class Value> __device__ Value&& unwrap(Value& value, long /*otherwise*/) {
    return std::move(value);
}

/// Calls `use` with what the range has at `offset`.
template <class Start, class Use>
__device__ decltype(auto) with_item(const Start& first, u64 offset, Use use) {
    if constexpr (std::is_integral_v<Start>) {
        return use(detail::index_at(first, offset));
    } else if constexpr (std::is_reference_v<decltype(*first)>) {
        return use(*(first + static_cast<std::ptrdiff_t>(offset)));
    } else {
        auto proxy = *(first + static_cast<std::ptrdiff_t>(offset));
        return use(detail::unwrap(proxy, 0));
    }
}

enum class form : u32 { plain, with_loop, with_feeder, with_priorities };

__host__ __device__ constexpr bool is_worklist(form taken) { return taken >= form::with_feeder; }

template <class Fn, class... Args> inline constexpr bool takes = has_type<invoke_result<const Fn&, Args...>>;

/// One question at a time, since asking a generic lambda about the wrong argument can be an error in its
/// body.
template <class Start, class Fn> __host__ __device__ constexpr form find_form() {
    using item = item_of<Start>;
    if constexpr (std::is_integral_v<Start>) {
        if constexpr (takes<Fn, Start>) {
            return form::plain;
        } else {
            return takes<Fn, Start, loop&> ? form::with_loop : form::plain;
        }
    } else if constexpr (takes<Fn, item&, feeder<item>&>) {
        return form::with_feeder;
    } else if constexpr (takes<Fn, item&, priority_feeder<item>&>) {
        return form::with_priorities;
    } else {
        return takes<Fn, item&, loop&> ? form::with_loop : form::plain;
    }
}

/// Only for device code: nvcc's host code cannot see what a lambda takes.
template <class Start, class Fn> struct form_of {
    static constexpr form value = find_form<Start, Fn>();
};

/// The result of an algorithm that has none.
struct nothing {};
struct no_op {};

/// One lane's part of the result.
template <class Result, class Op> struct partial {
    template <class Fn, class... Args> __device__ void add_call(const Fn& fn, Args&&... args) {
        if constexpr (std::is_same_v<Result, nothing>) {
            static_cast<void>(fn(std::forward<Args>(args)...));
        } else {
            value = op(value, static_cast<Result>(fn(std::forward<Args>(args)...)));
        }
    }

    Result value;
    const Op& op;
};

/// Runs the item at `offset` of a loop that is no worklist. Returns false if the loop has been cancelled.
template <class Start, class Fn, class Sum>
__device__ __forceinline__ bool run_item(const Start& first, u64 offset, const Fn& fn, Sum& sum,
                                         [[maybe_unused]] u32* is_cancelled) {
    if constexpr (form_of<Start, Fn>::value == form::plain) {
        detail::with_item(first, offset,
                          [&](auto&& item) { sum.add_call(fn, std::forward<decltype(item)>(item)); });
    } else {
        if (anywhere::load<order::relaxed, scope::device>(*is_cancelled) != 0) return false;
        loop own(*is_cancelled);
        detail::with_item(first, offset,
                          [&](auto&& item) { sum.add_call(fn, std::forward<decltype(item)>(item), own); });
    }
    return true;
}

/// Returns how many items of a range a wave takes at once: few enough to even out the waves, and no fewer
/// than keeps the counter cool.
__device__ inline u32 batch_size(u64 count, u32 waves, u32 in_round) {
    constexpr u64 batches_each = 8;
    constexpr u64 most_rounds = 64;
    return static_cast<u32>(in_round * smaller(count / in_round / (waves * batches_each) + 1, most_rounds));
}

}  // namespace hipthreads::detail
