// The calling thread. In an ordinary kernel each lane counts as a thread of width 1.
#pragma once

#include <hip/__thread/id.h>
#include <hip/__thread/scheduler.h>
#include <hip/__wait/waiter.h>

#include <thread>

namespace hipthreads {
namespace detail {

/// For an answer that would be another on a worker. It takes a few bytes of stack, by which the host tells
/// that a loop which asks must not run as a plain kernel.
__device__ inline unsigned outside_threads(unsigned answer) { return platform::through_stack(answer); }

__host__ __device__ inline void sleep(deadline limit, [[maybe_unused]] source_location where) {
    HIPTHREADS_BY_SIDE((sleep_on_device(limit, where);),
                       (std::this_thread::sleep_for(std::chrono::nanoseconds(limit.left()));))
}

}  // namespace detail

namespace this_thread {

__device__ inline detail::thread_id get_id() noexcept { return detail::thread_id(detail::caller().id); }

__device__ inline unsigned get_fiber_id() noexcept {
    return detail::is_in_thread() ? unsigned{threadIdx.x} : detail::outside_threads(0);
}

__device__ inline unsigned get_width() noexcept {
    return detail::is_in_thread() ? detail::this_worker().width : detail::outside_threads(1);
}

/// Copies up to 63 bytes, which then name the thread in reports. For one of its fibers at a time.
__device__ inline void set_name(const char* text,
                                detail::source_location where = detail::source_location::current()) {
    detail::device::set_name(text, where);
}

/// Puts a thread behind those that are ready to run.
__host__ __device__ inline void yield() noexcept {
    HIPTHREADS_BY_SIDE((detail::device::yield();), (std::this_thread::yield();))
}

/// hipThreads' name for yield.
__host__ __device__ inline void pseudo_yield() noexcept { yield(); }

template <class Duration>
__host__ __device__ void sleep_for(const Duration& duration,
                                   detail::source_location where = detail::source_location::current()) {
    detail::sleep(detail::deadline::after(duration), where);
}

template <class TimePoint>
__host__ __device__ void sleep_until(const TimePoint& time,
                                     detail::source_location where = detail::source_location::current()) {
    detail::try_until(time, [where](detail::deadline limit) {
        detail::sleep(limit, where);
        return false;
    });
}

}  // namespace this_thread
}  // namespace hipthreads
