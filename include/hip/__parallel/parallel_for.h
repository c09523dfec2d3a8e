// The loops that have no place: from the host a kernel, from a thread the workers, and in a kernel its wave.
//
// Users get these names from <hip/parallel>.
#pragma once

#include <hip/__algorithm/range_kernel.h>
#include <hip/__parallel/team_range.h>

namespace hipthreads {
namespace detail {

template <class Start, class Fn, class Result, class Op>
__device__ Result run_in_lane(const Start& first, u64 count, const Fn& fn, const Result& identity,
                              const Op& op) {
    partial<Result, Op> sum{identity, op};
    u32 is_cancelled = 0;
    for (u64 offset = 0; offset < count && detail::run_item(first, offset, fn, sum, &is_cancelled);) ++offset;
    return sum.value;
}

/// For the lanes of an ordinary kernel that call together.
template <class Start, class Fn>
__device__ __forceinline__ void run_in_wave(const Start& first, u64 count, const Fn& fn) {
    struct items {
        Start first;
        Fn fn;
    };
    detail::share_steps(count, items{first, fn}, [](const items& some, u64 offset) {
        const no_op op;
        partial<nothing, no_op> none{{}, op};
        detail::run_item(some.first, offset, some.fn, none, nullptr);
    });
}

template <class Start, class Given, class Result, class Op>
__device__ Result run_from_device(const Start& first, u64 count, Given&& given, const Result& identity,
                                  const Op& op, source_location where) {
    using fn_type = std::decay_t<Given>;
    detail::refuse_if_host_only<fn_type, Given>();
    constexpr form taken = form_of<Start, fn_type>::value;
    const fn_type& fn = given;
    const bool is_thread = is_in_thread();
    const auto is_shared_enough = [is_thread](reach some) {
        return is_thread ? some.is_everyone() : some.has_block();
    };
    if (!expect(
            is_shared_enough(reach::of(fn)) && is_shared_enough(reach::of(first)) &&
                is_shared_enough(reach::of(op)),
            misuse::private_address,
            "this loop is given the address of a local or __shared__ variable, which its other lanes cannot "
            "reach; pass the value, or keep the variable in global memory. To feed a worklist from an inner "
            "loop, use the feeder's for_each",
            where)) {
        return identity;
    }
    if constexpr (is_worklist(taken)) {
        if (!expect(is_thread, misuse::no_runtime,
                    "a worklist cannot start in an ordinary kernel or in a host's loop; call the outer "
                    "loop from a thread, or make one through a hip::spawner",
                    where)) {
            return identity;
        }
    } else {
        const bool is_doubtful = detail::is_safer_in_own_lane(fn);
        if constexpr (taken == form::plain && std::is_same_v<Result, nothing> &&
                      std::is_trivially_copyable_v<fn_type>) {
            if (!is_thread && !is_doubtful) {
                detail::run_in_wave(first, count, fn);
                return identity;
            }
        }
        // A short loop stays in its lane if the wave's other lanes are busy too. If most workers are as well,
        // then so does one that takes about as long as making a team would.
        const auto is_short = [&] {
            return 2 * count_bits(active_lanes(where)) >= platform::wave_size() &&
                   count <= platform::wave_size() *
                                (2 * workers_in_demand() > this_worker().constants.most_workers ? 16 : 1);
        };
        if (!is_thread || ((is_short() || is_doubtful) && has_stack_for_thread()))
            return detail::run_in_lane(first, count, fn, identity, op);
    }
    return detail::run_on_workers(first, count, std::forward<Given>(given), identity, op, where);
}

template <class Start, class Fn, class Result, class Op>
Result run_from_host([[maybe_unused]] const char* name, [[maybe_unused]] const Start& first,
                     [[maybe_unused]] u64 count, [[maybe_unused]] const Fn& fn, const Result& identity,
                     [[maybe_unused]] const Op& op, [[maybe_unused]] source_location where) {
    if constexpr (has_range_kernel<Start, Fn, Op>) {
        stream_call call(nullptr, name, where);
        [[maybe_unused]] const Result* const result =
            range_kernel<Start, Fn, Result, Op>::enqueue(call, first, count, fn, identity, op, nullptr);
        if constexpr (!std::is_same_v<Result, nothing>) return call.finish(result);
        call.finish();
    } else {
        platform::reject_callable();
    }
    return identity;
}

HIPTHREADS_EITHER_SIDE
template <class Start, class Given, class Result, class Op>
HIPTHREADS_PER_MODULE __host__ __device__ Result run_from_either_side([[maybe_unused]] const char* name,
                                                                      const Start& first, u64 count,
                                                                      Given&& fn, const Result& identity,
                                                                      const Op& op, source_location where) {
    using fn_type = std::decay_t<Given>;
    // The device's compilation must make the kernel that the host will launch.
    if constexpr (has_range_kernel<Start, fn_type, Op>)
        static_cast<void>(sizeof(typename range_kernel<Start, fn_type, Result, Op>::registration));
    if (count == 0) return identity;
    HIPTHREADS_BY_SIDE(
        (return detail::run_from_device(first, count, std::forward<Given>(fn), identity, op, where);),
        (return detail::run_from_host<Start, fn_type>(name, first, count, fn, identity, op, where);))
}

}  // namespace detail

/// Calls `fn(i)` for each integer from `first` up to `last`, a lane each, and returns when all are done.
///
/// If `fn` needs a second argument, it gets a hip::loop. An empty or reversed range does nothing.
///
/// The host, threads and kernels may call it, from any set of lanes. The host's call is one kernel, a
/// thread's runs on the workers, and a kernel's runs on the lanes of the wave that call together.
///
/// On the device it reports misuse::private_address if `fn` refers to a local variable, or in a thread to a
/// `__shared__` one.
HIPTHREADS_EITHER_SIDE
template <class First, class Last, class Fn>
__host__ __device__ void parallel_for(First first, Last last, Fn&& fn,
                                      detail::source_location where = detail::source_location::current()) {
    const detail::integer_range<First, Last> range(first, last);
    detail::run_from_either_side("hip::parallel_for", range.first, range.count, std::forward<Fn>(fn),
                                 detail::nothing{}, detail::no_op{}, where);
}

/// Calls `fn(item)` for each item of a random-access range that the device can reach, and returns when all
/// are done.
///
/// It has the callers of parallel_for(), reports the same misuse, and may pass a hip::loop too.
///
/// If `fn` takes a feeder or a priority_feeder as its second argument, the call is a *worklist*. `fn` then
/// gets a copy of each item, and is also called for each item that it adds, roughly the newest first. A
/// worklist that is started in a kernel is misuse::no_runtime.
HIPTHREADS_EITHER_SIDE
template <class Iterator, class Fn>
__host__ __device__ void parallel_for_each(
    // NOLINTNEXTLINE(performance-unnecessary-value-param): by value, so that an array becomes a pointer
    Iterator first, Iterator last, Fn&& fn,
    detail::source_location where = detail::source_location::current()) {
    detail::run_from_either_side("hip::parallel_for_each", first, detail::count_items(first, last),
                                 std::forward<Fn>(fn), detail::nothing{}, detail::no_op{}, where);
}

/// Runs a loop or worklist whose `fn` returns a value, and returns `op` over all those values.
///
/// The range is of integers, as for parallel_for(), or of items, as for parallel_for_each(). It has their
/// callers, and reports the same misuse.
///
/// `op` must be associative and commutative, and `identity` must change nothing under it. The order of the
/// operations varies, and with it the rounding of a floating-point sum. The result must be trivially
/// copyable, and of at most 1,024 bytes.
HIPTHREADS_EITHER_SIDE
template <class First, class Last, class Result, class Fn, class Op>
[[nodiscard]] __host__ __device__ Result
parallel_reduce(First first, Last last, const Result& identity, Fn&& fn, const Op& op,
                detail::source_location where = detail::source_location::current()) {
    const auto range = detail::range_between(first, last);
    return detail::run_from_either_side("hip::parallel_reduce", range.first, range.count,
                                        std::forward<Fn>(fn), identity, op, where);
}

}  // namespace hipthreads
