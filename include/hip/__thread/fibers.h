// rocPRIM and CUB move the values. Their own scans do not serve: those fix the width at compile time, and
// call `op` on the garbage of absent lanes.
//
// Users get these names from <hip/fibers>.
#pragma once

#include <hip/__platform/shuffle.h>
#include <hip/__thread/this_thread.h>

/// Collectives over the fibers of one thread.
///
/// Every fiber of the thread must make the call, and each gets the result. Values must be trivially copyable
/// and default-constructible. `op` must be associative, and need not commute.
namespace hipthreads::fibers {

/// Waits for the thread's other fibers, and orders memory among them. All of them must call it.
__device__ inline void sync() {
    const unsigned width = this_thread::get_width();
    if (width > 1) detail::sync_fibers(detail::low_bits(width));
}

/// Returns the `value` of that fiber. All fibers must call it. Reports misuse::invalid_width if `fiber` is
/// past the thread's width.
template <class T>
__device__ T broadcast(const T& value, unsigned fiber,
                       detail::source_location where = detail::source_location::current()) {
    const unsigned width = this_thread::get_width();
    const bool exists =
        detail::expect(fiber < width, misuse::invalid_width,
                       "broadcast was given a fiber past the thread's width; count fibers from 0", where);
    if (width == 1) return value;
    sync();
    return detail::platform::shuffle(detail::low_bits(width), value,
                                     exists ? fiber : this_thread::get_fiber_id());
}

/// Returns a mask with a bit for each fiber whose `predicate` is true. All fibers must call it.
__device__ inline unsigned long long ballot(bool predicate) {
    const unsigned width = this_thread::get_width();
    if (width == 1) return predicate ? 1 : 0;
    sync();
    return detail::platform::ballot(detail::low_bits(width), predicate);
}

/// Returns `op` over the values of the fibers up to and including the caller. All fibers must call it.
template <class T, class Op> __device__ T inclusive_scan(T value, Op op) {
    const unsigned width = this_thread::get_width();
    const unsigned fiber = this_thread::get_fiber_id();
    for (unsigned distance = 1; distance < width; distance *= 2) {
        const bool has_earlier = fiber >= distance;
        sync();
        const T earlier =
            detail::platform::shuffle(detail::low_bits(width), value, has_earlier ? fiber - distance : fiber);
        if (has_earlier) value = op(earlier, value);
    }
    return value;
}

/// Returns `op` over `init` and the values of the fibers before the caller. All fibers must call it.
template <class T, class Op> __device__ T exclusive_scan(const T& value, detail::same_as<T> init, Op op) {
    const unsigned fiber = this_thread::get_fiber_id();
    const T before = fibers::broadcast(fibers::inclusive_scan(value, op), fiber == 0 ? 0 : fiber - 1);
    if (fiber != 0) init = op(init, before);
    return init;
}

/// Returns `op` over the values of all fibers, in their order. All fibers must call it.
template <class T, class Op> __device__ T reduce(const T& value, Op op) {
    return fibers::broadcast(fibers::inclusive_scan(value, op), this_thread::get_width() - 1);
}

}  // namespace hipthreads::fibers
