// A loop or a worklist whose items are for whole blocks.
//
// Users get these names from <hip/parallel>.
#pragma once

#include <hip/__algorithm/dynamic_shared.h>
#include <hip/__algorithm/range_kernel.h>

namespace hipthreads::detail {

/// The first wave finds the block's next item, while the others wait at a barrier.
template <u32 Lanes, class List, class Fn>
__device__ __forceinline__ void run_by_block(List list, const Fn& fn) {
    using entry = item_bytes<typename List::entry>;
    __shared__ entry for_block;
    __shared__ bool has_item;
    const bool is_in_first_wave = threadIdx.x < wave_width<Lanes>();
    if (is_in_first_wave) list.start(List::from_range);
    for (;;) {
        entry own{};
        if (is_in_first_wave) {
            list.count_down_deferred();
            const u32 taken = list.next_round(own);
            if (threadIdx.x == 0) {
                for_block = own;
                has_item = taken != 0;
            }
        }
        __syncthreads();
        if (!has_item) return;
        own = for_block;
        auto more = list.make_feeder();
        __syncthreads();
        static_cast<void>(fn(List::item_of_entry(own.get()), more));
        __syncthreads();
    }
}

}  // namespace hipthreads::detail

namespace hipthreads_kernels {

template <detail::u32 Lanes, class Iterator, class Fn>
HIPTHREADS_PER_MODULE __global__ void __launch_bounds__(Lanes)
    run_blocks(detail::u32* /*probe*/, const Iterator first, detail::u64 count, const detail::carried<Fn> fn,
               const detail::range_workspace space) {
    constexpr detail::form taken = detail::form_of<Iterator, Fn>::value;
    static_assert(taken != detail::form::with_loop,
                  "the function for a block takes an item, and may take a feeder, but no hip::loop");
    detail::platform::assume_kernel();
    if constexpr (detail::is_worklist(taken)) {
        __shared__ detail::kernel_sharing sharing;
        __shared__ detail::wave_piles own;
        if (threadIdx.x == 0) sharing = space.sharing;
        __syncthreads();
        detail::run_by_block<Lanes>(detail::worklist<Iterator, taken, detail::kernel_sharing, Lanes>(
                                        sharing, *space.shared, space.order, own, first, count),
                                    fn.get());
    } else {
        HIPTHREADS_ROLLED
        for (detail::u64 offset = blockIdx.x; offset < count; offset += gridDim.x) {
            detail::with_item(first, offset, [&](auto&& item) {
                static_cast<void>(fn.get()(std::forward<decltype(item)>(item)));
            });
            // The next item may reuse the __shared__ memory.
            __syncthreads();
        }
    }
}

}  // namespace hipthreads_kernels

namespace hipthreads {
namespace detail {

template <u32 Lanes, class Iterator, class Fn> struct HIPTHREADS_PER_MODULE block_kernel {
    static_assert(is_kernel_function<Fn>,
                  "hip::parallel_for_each takes a trivially copyable __device__ lambda or function "
                  "object" HIPTHREADS_CURE_FOR_CALLABLE);

    using type = void (*)(u32*, Iterator, u64, carried<Fn>, range_workspace);

    static type get() { return hipthreads_kernels::run_blocks<Lanes, Iterator, Fn>; }

    static void enqueue(stream_call& call, const Iterator& first, u64 count, const Fn& fn) {
        const form taken = form_in<Iterator, Fn>(call);
        call.use_blocks<block_kernel>();
        if (count == 0) return;
        u32 blocks = 0;
        auto fn_argument = carried<Fn>::of(fn);
        range_workspace space{};
        const auto lay_out = [&](carver& parts) {
            space.take_zeroed_room(parts, taken);
            fn_argument.take_room(parts);
        };
        if (is_worklist(taken)) {
            detail::set_up_worklist<block_kernel, item_of<Iterator>>(call, taken, count, space.sharing,
                                                                     blocks, lay_out);
        } else {
            blocks = call.grid_size<block_kernel>(count);
            call.set_up_workspace(lay_out);
        }
        call.upload(fn_argument, fn);
        call.launch<block_kernel>(blocks, first, count, fn_argument, space);
    }

    static inline kernel_facts facts;
};

}  // namespace detail

/// Puts a loop or worklist on a stream, in which all lanes of a block call `fn` with each item.
///
/// Only the host may call it. `fn` may use `threadIdx`, `__syncthreads` and dynamic_shared(), as in a kernel
/// of your own. It may take a feeder, through which any of its lanes may add items, but it cannot take a
/// loop.
///
/// It throws `std::length_error` if the device does not allow that many lanes or that much shared memory, or
/// if the workspace is too small to start with.
template <unsigned Lanes, class Iterator, class Fn>
void parallel_for_each(const block_place<Lanes>& place, Iterator first, Iterator last, const Fn& fn,
                       detail::source_location where = detail::source_location::current()) {
    detail::stream_call call(place, "hip::parallel_for_each", where);
    detail::block_kernel<Lanes, Iterator, Fn>::enqueue(call, first, detail::count_items(first, last), fn);
}

}  // namespace hipthreads
