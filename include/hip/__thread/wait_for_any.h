// A thread waits for the first of several words to change.
#pragma once

#include <hip/__thread/scheduler.h>
#include <hip/__wait/waiter.h>

namespace hipthreads::detail {

inline constexpr u32 most_wait_cases = 63;

__device__ inline bool holds_any(const wait_case* cases, u32 count) {
    bool holds = false;
    for (u32 index = 0; index < count; ++index) holds |= cases[index].condition.holds();
    return holds;
}

/// One lane of a thread calls this, and acquires afterwards. `mark()` tells the wakers of all the words to
/// unpark. Returns false on a timeout, or if the wait was skipped as misuse.
template <class Mark>
__device__ bool wait_for_any(const wait_case* cases, u32 count, wait_kind kind, deadline limit, Mark mark,
                             source_location where) {
    wait_site site{kind, cases->condition.key, where};
    for (u32 index = 0; index < count; ++index) {
        if (cases[index].whom == waker::host) site.style.whom = waker::host;
    }
    for (waiter own(site, limit);;) {
        const wait_result result = own.spin([=] { return ready_if(holds_any(cases, count)); });
        if (result != wait_result::should_park) return result == wait_result::satisfied;
        mark();
        if (device::park_on_any(own, cases, count, site) == wait_result::skipped) return false;
    }
}

}  // namespace hipthreads::detail
