// The calling thread. In an ordinary kernel each lane counts as a thread of width 1, and in a host's loop
// each wave has the fibers of a thread of full width.
#pragma once

#include <hip/__thread/id.h>
#include <hip/__thread/scheduler.h>
#include <hip/__wait/waiter.h>

#include <thread>

namespace hipthreads {
namespace detail {

__host__ __device__ inline void sleep(deadline limit, [[maybe_unused]] source_location where) {
    HIPTHREADS_BY_SIDE((sleep_on_device(limit, where);),
                       (std::this_thread::sleep_for(std::chrono::nanoseconds(limit.left()));))
}

}  // namespace detail

namespace this_thread {

__device__ inline detail::thread_id get_id() noexcept { return detail::thread_id(detail::caller().id); }

__device__ inline unsigned get_fiber_id() noexcept {
    return detail::is_in_thread() || detail::platform::is_in_loop() ? unsigned{threadIdx.x} : 0;
}

__device__ inline unsigned get_width() noexcept {
    if (detail::is_in_thread()) return detail::this_worker().width;
    return detail::platform::is_in_loop() ? detail::platform::wave_size() : 1;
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
