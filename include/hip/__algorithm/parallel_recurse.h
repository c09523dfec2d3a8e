// Users get these names from <hip/parallel>.
#pragma once

#include <hip/__algorithm/recursion.h>
#include <hip/__algorithm/stream_call.h>
#include <hip/__base/invoke.h>

namespace hipthreads::detail {

template <class Problem, class Result> struct recursion_workspace {
    kernel_sharing sharing;
    u32* has_begun;
    u64* inboxes;
    part_with_result<Problem, Result>* root;
    Result* answer;
};

}  // namespace hipthreads::detail

namespace hipthreads_kernels {

template <class Problem, class Result, class Divide, class Combine>
HIPTHREADS_PER_MODULE __global__ void __launch_bounds__(detail::largest_block)
    run_recursion(detail::u32* probe, const Problem problem, const detail::carried<Divide> divide,
                  const detail::carried<Combine> combine,
                  const detail::recursion_workspace<Problem, Result> space) {
    if (detail::answers_probe(probe)) return;
    detail::platform::mark_loop();
    // The slow paths take its address, which would put an argument on each lane's stack.
    __shared__ detail::kernel_sharing sharing;
    // The first block to get here begins, since block 0 need not be among those that run first.
    const detail::u64 is_first = detail::from_lane_0([&] {
        sharing = space.sharing;
        if (detail::load<detail::order::relaxed, detail::scope::device>(*space.has_begun) != 0 ||
            detail::exchange<detail::order::relaxed, detail::scope::device>(*space.has_begun, 1) != 0) {
            return false;
        }
        space.root->own = {nullptr, detail::part<Problem>::given_in_wave,
                           detail::item_bytes<Problem>(problem)};
        return true;
    });
    detail::recursion<Problem, Result, Divide, Combine>(sharing, divide.get(), combine.get(), space.inboxes,
                                                        space.answer)
        .run(is_first != 0 ? __builtin_addressof(space.root->own) : nullptr);
}

}  // namespace hipthreads_kernels

namespace hipthreads {
namespace detail {

template <class Problem, class Divide> struct result_of_divide {
    static_assert(
        platform::result_is_known<Divide>,
        "with nvcc, a lambda that is the `divide` of hip::parallel_recurse needs a trailing return type");
    using call = invoke_result<const Divide&, const Problem&, parts<Problem>&>;
    // nvcc's stand-in for a lambda on the host takes any arguments that it can copy, and so not the parts.
    using type =
        std::decay_t<typename std::conditional_t<has_type<call>, call, invoke_result<Divide&>>::type>;
};

template <class Problem, class Divide, class Combine> struct HIPTHREADS_PER_MODULE recursion_kernel {
    using result = typename result_of_divide<Problem, Divide>::type;
    static_assert(is_kernel_function<Divide> && is_kernel_function<Combine>,
                  "hip::parallel_recurse takes trivially copyable __device__ lambdas or function "
                  "objects" HIPTHREADS_CURE_FOR_CALLABLE);
    static_assert(std::is_trivially_copyable_v<Problem> && std::is_trivially_copyable_v<result> &&
                      sizeof(Problem) <= 1024 && sizeof(result) <= 1024 && alignof(Problem) <= 128 &&
                      alignof(result) <= 128,
                  "the problems and results of hip::parallel_recurse are trivially copyable, and of at most "
                  "1,024 bytes");

    using workspace = recursion_workspace<Problem, result>;
    using type = void (*)(u32*, Problem, carried<Divide>, carried<Combine>, workspace);

    static type get() { return hipthreads_kernels::run_recursion<Problem, result, Divide, Combine>; }

    /// Returns where the result will be: at `answer`, or in the workspace if the call waits.
    static const result* enqueue(stream_call& call, const Problem& problem, const Divide& divide,
                                 const Combine& combine, result* answer) {
        constexpr u32 chunk_size = chunk_size_for_parts<Problem, result>();
        // Room for a depth-first search in each lane. At most two of its chunks are not full.
        constexpr std::size_t for_each_lane =
            larger(3 * std::size_t{chunk_size}, 96 * sizeof *workspace::root);
        // More waves are faster, and only a call with a place promises to take no more than the default.
        const std::size_t wanted =
            call.waits() ? worklist_budget::kept_by_pool : worklist_budget::default_workspace;
        call.use_waves<recursion_kernel>(false);
        const u32 waves = call.count_waves<recursion_kernel>(wanted, call.wave_size() * for_each_lane);
        auto divide_argument = carried<Divide>::of(divide);
        auto combine_argument = carried<Combine>::of(combine);
        workspace space{};
        call.set_up_workspace(wanted, space.sharing, waves, chunk_size, [&](carver& parts) {
            space.has_begun = parts.take_zeroed<u32>();
            space.inboxes = parts.take<u64>(waves * call.wave_size());
            space.root = parts.take<part_with_result<Problem, result>>();
            space.answer = call.waits() ? parts.take<result>() : answer;
            divide_argument.take_room(parts);
            combine_argument.take_room(parts);
        });
        call.upload(divide_argument, divide);
        call.upload(combine_argument, combine);
        call.launch<recursion_kernel>(waves, problem, divide_argument, combine_argument, space);
        return space.answer;
    }

    static inline kernel_facts facts;
};

}  // namespace detail

/// Solves `problem` by divide and conquer, and returns its result.
///
/// `divide(problem, parts)` returns a result, and may add any number of problems to its hip::parts. Each part
/// is solved in the same way, and is folded in by `result = combine(problem, result, result_of_part)`. That
/// happens in the order in which the parts were added, so floating-point results repeat exactly.
///
/// Only the host may call it. It runs after the default stream's work, and waits. Each call of `divide` or
/// `combine` is for one lane. Problems and results must be trivially copyable, and of at most 1,024 bytes.
/// With nvcc, a lambda for `divide` needs a trailing return type.
template <class Problem, class Divide, class Combine>
[[nodiscard]] auto parallel_recurse(const Problem& problem, const Divide& divide, const Combine& combine,
                                    detail::source_location where = detail::source_location::current()) {
    detail::stream_call call(nullptr, "hip::parallel_recurse", where);
    return call.finish(
        detail::recursion_kernel<Problem, Divide, Combine>::enqueue(call, problem, divide, combine, nullptr));
}

/// Puts the recursion on the stream of `place` as one kernel, which writes to `result`.
///
/// Only the host may call it. `result` must be in memory that the device can write. It throws
/// `std::invalid_argument` if `result` is null, and `std::length_error` if the workspace is too small to
/// start with.
template <class Problem, class Divide, class Combine, class Result>
void parallel_recurse(const stream_place& place, const Problem& problem, const Divide& divide,
                      const Combine& combine, Result* result,
                      detail::source_location where = detail::source_location::current()) {
    detail::require_place_for_result(result, "hip::parallel_recurse");
    detail::stream_call call(&place, "hip::parallel_recurse", where);
    detail::recursion_kernel<Problem, Divide, Combine>::enqueue(call, problem, divide, combine, result);
}

}  // namespace hipthreads
