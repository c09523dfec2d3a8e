// The kernel of a host's loop, worklist or reduction.
//
// Users get these names from <hip/parallel>.
#pragma once

#include <hip/__algorithm/result_tree.h>
#include <hip/__algorithm/stream_call.h>
#include <hip/__algorithm/worklist.h>

#include <tuple>

namespace hipthreads::detail {

/// Each form uses only some of it.
struct range_workspace {
    void take_zeroed_room(carver& parts, form taken) {
        if (taken != form::plain) shared = parts.take_zeroed<range_state>();
        if (taken == form::with_priorities) order = parts.take_zeroed<bands>();
    }

    kernel_sharing sharing;
    range_state* shared;
    bands* order;
};

template <class Start, class Fn> HIPTHREADS_PER_MODULE form form_in(const stream_call& call) {
    static const auto taken = static_cast<form>(call.device_constant<form_of<Start, Fn>>());
    return taken;
}

/// Sets `blocks` before it calls `lay_out`.
template <class Kernel, class Item, class LayOut>
void set_up_worklist(stream_call& call, form taken, u64 count, kernel_sharing& sharing, u32& blocks,
                     LayOut lay_out) {
    // nvcc also compiles this for the items of plain loops, which may be larger.
    const worklist_budget budget(smaller<std::size_t>(sizeof(Item), 1024),
                                 smaller<std::size_t>(alignof(Item), 128), taken == form::with_priorities);
    // With priorities, all that the range's items add may have to wait for the last of them.
    const std::size_t wanted = larger(worklist_budget::default_workspace,
                                      taken == form::with_priorities ? budget.for_items(count) : 0);
    blocks = call.count_waves<Kernel>(wanted, budget.for_each_wave());
    call.set_up_workspace(wanted, sharing, blocks, budget.shape.size, lay_out);
}

template <class Start, class Fn, class Sum>
__device__ __forceinline__ void run_strided(const Start& first, u64 count, const Fn& fn, Sum& sum,
                                            u32* is_cancelled) {
    // A grid has at most 2^30 lanes.
    const u32 stride = gridDim.x * blockDim.y * platform::wave_size();
    u64 offset = (blockIdx.x * blockDim.y + threadIdx.y) * platform::wave_size() + threadIdx.x;
    if constexpr (form_of<Start, Fn>::value == form::plain && !std::is_same_v<decltype(sum.value), nothing>) {
        // A reduction has few lanes for its items, so each needs several loads in flight.
        constexpr u32 at_once = 4;
        HIPTHREADS_ROLLED
        while (offset + u64{at_once - 1} * stride < count) {
            for (u32 index = 0; index < at_once; ++index, offset += stride)
                detail::run_item(first, offset, fn, sum, is_cancelled);
        }
    }
    HIPTHREADS_ROLLED
    while (offset < count && detail::run_item(first, offset, fn, sum, is_cancelled)) offset += stride;
}

}  // namespace hipthreads::detail

namespace hipthreads_kernels {

/// A block's waves lie along y, so that threadIdx.x is what it is on a worker.
template <class Start, class Fn, class Result, class Op>
HIPTHREADS_PER_MODULE __global__ void HIPTHREADS_LOOP_BOUNDS(detail::largest_block)
    // NOLINTNEXTLINE(performance-unnecessary-value-param): a kernel's parameters are values
    run_range(detail::u32* probe, const Start first, detail::u64 count, const detail::carried<Fn> fn,
              const Result identity, const detail::carried<Op> op, const detail::range_workspace space,
              const detail::result_tree<Result> results) {
    if (detail::answers_probe(probe)) return;
    detail::platform::mark_loop();
    detail::partial<Result, Op> sum{identity, op.get()};
    if constexpr (detail::is_worklist(detail::form_of<Start, Fn>::value)) {
        // The slow paths take its address, which would put an argument on each lane's stack.
        __shared__ detail::kernel_sharing sharing;
        __shared__ detail::wave_piles own;
        if (threadIdx.x == 0) sharing = space.sharing;
        detail::sync_wave();
        using list = detail::worklist<Start, detail::form_of<Start, Fn>::value, detail::kernel_sharing>;
        // An empty worklist has no last debt to settle.
        if (count != 0)
            detail::run_by_lane(list(sharing, *space.shared, space.order, own, first, count),
                                list::from_range, fn.get(), sum);
    } else if constexpr (detail::form_of<Start, Fn>::value == detail::form::with_loop) {
        detail::run_strided(first, count, fn.get(), sum, &space.shared->is_cancelled);
    } else {
        detail::run_strided(first, count, fn.get(), sum, nullptr);
    }
    if constexpr (!std::is_same_v<Result, detail::nothing>) results.fold(sum.value, identity, op.get());
}

}  // namespace hipthreads_kernels

namespace hipthreads {
namespace detail {

template <class Start, class Fn, class Result, class Op> struct HIPTHREADS_PER_MODULE range_kernel {
    static_assert(std::is_trivially_copyable_v<Result> && sizeof(Result) <= 1024 && alignof(Result) <= 128,
                  "the result of hip::parallel_reduce is trivially copyable, and of at most 1,024 bytes");

    using type = void (*)(u32*, Start, u64, carried<Fn>, Result, carried<Op>, range_workspace,
                          result_tree<Result>);

    static type get() { return address; }

    /// Returns where the result will be: at `root`, or in the workspace if the call waits.
    static const Result* enqueue(stream_call& call, const Start& first, u64 count, const Fn& fn,
                                 const Result& identity, const Op& op, Result* root) {
        constexpr bool has_result = !std::is_same_v<Result, nothing>;
        const form taken = form_in<Start, Fn>(call);
        const u32 waves = call.use_waves<range_kernel>(!is_worklist(taken));
        u32 blocks = 0;
        auto fn_argument = carried<Fn>::of(fn);
        auto op_argument = carried<Op>::of(op);
        range_workspace space{};
        result_tree<Result> results{nullptr, nullptr, root};
        const auto lay_out = [&](carver& parts) {
            space.take_zeroed_room(parts, taken);
            if (has_result && blocks * waves > 1) results.take_zeroed_room(parts, blocks * waves);
            if (has_result) results.take_room(parts, blocks * waves, call.waits());
            fn_argument.take_room(parts);
            op_argument.take_room(parts);
        };
        if (is_worklist(taken)) {
            detail::set_up_worklist<range_kernel, item_of<Start>>(call, taken, count, space.sharing, blocks,
                                                                  lay_out);
        } else {
            blocks = blocks_for_loop(call, count, waves, taken == form::plain && !has_result);
            call.set_up_workspace(lay_out);
        }
        call.upload(fn_argument, fn);
        call.upload(op_argument, op);
        call.launch<range_kernel>(blocks, first, count, fn_argument, identity, op_argument, space, results);
        return results.root;
    }

    static inline kernel_facts facts;
    static inline const type address = hipthreads_kernels::run_range<Start, Fn, Result, Op>;
    static inline void (*const uploader)(piece) = put_piece<>;
    // Naming the variables instantiates them, and with them each kernel that the host's code uses.
    using registration = std::tuple<std::integral_constant<const type*, &address>,
                                    std::integral_constant<void (*const*)(piece), &uploader>,
                                    typename platform::device_constant<form_of<Start, Fn>>::registration>;

private:
    /// A plain loop has a lane for each item, as the user's own kernel would.
    static u32 blocks_for_loop(const stream_call& call, u64 count, u32 waves, bool is_plain) {
        u64 blocks = (larger<u64>(count, 1) - 1) / (waves * call.wave_size()) + 1;
        if (is_plain) return call.grid_size<range_kernel>(blocks);
        if (blocks > 1) blocks = smaller<u64>(blocks, call.resident_blocks<range_kernel>());
        const std::size_t affordable =
            call.room(worklist_budget::default_workspace) / (4 * waves * sizeof(Result));
        return static_cast<u32>(smaller<u64>(blocks, affordable + 1));
    }
};

template <class Start, class Fn, class Op>
inline constexpr bool has_range_kernel =
    is_kernel_function<Fn> && is_kernel_function<Op> && platform::can_name_kernel<Start>;

template <class Start, class Fn, class Result, class Op>
void enqueue_range(const stream_place& place, const char* name, const Start& first, u64 count, const Fn& fn,
                   const Result& identity, const Op& op, Result* result, source_location where) {
    static_assert(has_range_kernel<Start, Fn, Op>,
                  "an algorithm on a stream takes trivially copyable __device__ lambdas or function "
                  "objects" HIPTHREADS_CURE_FOR_CALLABLE);
    if (count == 0 && std::is_same_v<Result, nothing>) return;
    detail::require_place_for_result(result, name);
    stream_call call(&place, name, where);
    range_kernel<Start, Fn, Result, Op>::enqueue(call, first, count, fn, identity, op, result);
}

/// A range of integers or of items.
template <class First, class Last>
__host__ __device__ auto range_between(const First& first, const Last& last) {
    if constexpr (std::is_integral_v<First>) {
        return integer_range<First, Last>(first, last);
    } else {
        struct items {
            First first;
            u64 count;
        };
        return items{first, detail::count_items<First>(first, last)};
    }
}

}  // namespace detail

/// \{
/// Puts the loop or worklist on the stream of `place` as one kernel, and returns.
///
/// Only the host may call it. `fn` is called as it is without a place. It throws `std::length_error` if the
/// workspace is too small to start with.
template <class First, class Last, class Fn>
void parallel_for(const stream_place& place, First first, Last last, const Fn& fn,
                  detail::source_location where = detail::source_location::current()) {
    const detail::integer_range<First, Last> range(first, last);
    detail::nothing none;
    detail::enqueue_range(place, "hip::parallel_for", range.first, range.count, fn, none, detail::no_op{},
                          &none, where);
}

template <class Iterator, class Fn>
void parallel_for_each(const stream_place& place, Iterator first, Iterator last, const Fn& fn,
                       detail::source_location where = detail::source_location::current()) {
    detail::nothing none;
    detail::enqueue_range(place, "hip::parallel_for_each", first, detail::count_items(first, last), fn, none,
                          detail::no_op{}, &none, where);
}
/// \}

/// Puts the reduction on the stream of `place` as one kernel, which writes to `result`.
///
/// Only the host may call it. `fn` and `op` are called as they are without a place. `result` must be in
/// memory that the device can write. It throws `std::invalid_argument` if `result` is null, and
/// `std::length_error` if the workspace is too small to start with.
template <class First, class Last, class Result, class Fn, class Op>
void parallel_reduce(const stream_place& place, First first, Last last, const Result& identity, const Fn& fn,
                     const Op& op, detail::same_as<Result>* result,
                     detail::source_location where = detail::source_location::current()) {
    const auto range = detail::range_between(first, last);
    detail::enqueue_range(place, "hip::parallel_reduce", range.first, range.count, fn, identity, op, result,
                          where);
}

}  // namespace hipthreads
