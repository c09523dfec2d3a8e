// Users get these names from <hip/thread>.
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

/// Functions for the calling thread.
///
/// In a kernel, each lane counts as a thread of width 1. In a loop or worklist that the host has started, the
/// lanes of each wave count as the fibers of a thread of full width.
namespace this_thread {

/// Returns the id of the calling fiber or lane. Threads and kernels may call it, from any set of lanes.
__device__ inline detail::thread_id get_id() noexcept { return detail::thread_id(detail::caller().id); }

/// Returns the number of the calling fiber within its thread, from 0. Threads and kernels may call it, from
/// any set of lanes.
__device__ inline unsigned get_fiber_id() noexcept {
    return detail::is_in_thread() || detail::platform::is_in_loop() ? unsigned{threadIdx.x} : 0;
}

/// Returns how many fibers the calling thread has. Threads and kernels may call it, from any set of lanes.
__device__ inline unsigned get_width() noexcept {
    if (detail::is_in_thread()) return detail::this_worker().width;
    return detail::platform::is_in_loop() ? detail::platform::wave_size() : 1;
}

/// Names the calling thread in reports, listings and traces.
///
/// It copies the first 63 bytes of `text`. A thread may call it from one fiber at a time. In a kernel it
/// reports misuse::no_runtime.
__device__ inline void set_name(const char* text,
                                detail::source_location where = detail::source_location::current()) {
    detail::device::set_name(text, where);
}

/// Puts the calling thread behind those that are ready to run.
///
/// Threads are not pre-empted, so a loop that polls for another thread's work needs this. Any set of lanes
/// may call it. In a kernel it only pauses, and on the host it calls `std::this_thread::yield`.
__host__ __device__ inline void yield() noexcept {
    HIPTHREADS_BY_SIDE((detail::device::yield();), (std::this_thread::yield();))
}

/// This is hipThreads' name for yield().
__host__ __device__ inline void pseudo_yield() noexcept { yield(); }

/// \{
/// Waits until the time has passed.
///
/// The host, threads and kernels may call it, from any set of lanes. A thread's worker can run other threads
/// meanwhile.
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
/// \}

}  // namespace this_thread
}  // namespace hipthreads
