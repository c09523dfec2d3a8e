#pragma once

#include <hip/__sync/wait_line.h>
#include <hip/__wait/waiter.h>

namespace hipthreads::detail {

/// A condition_state tracks the waiters of a condition variable. All-zero bytes mean that there are none.
///
/// A thread sits down in the parking lot before it unlocks, and from then on looks only at its seat. So the
/// condition variable may be destroyed as soon as it is notified. Lanes of ordinary kernels poll in `line_`.
///
/// lot_                           | meaning
/// 0                              | no thread has waited here
/// address                        | threads sit in that module's parking lot
/// address | has_foreign_notifier | a module that cannot reach that lot has notified, so all poll in `line_`
class condition_state {
public:
    struct ticket {
        bool is_seated;
        u32 place_in_line;
    };

    // A wait calls `draw` before it unlocks, and `sleep` afterwards. `stop` is a stop_link.

    template <class Stop> __device__ ticket draw(deadline limit, const Stop& stop, source_location where) {
        ticket drawn = {is_in_thread() && try_to_sit_down(limit, stop, where), 0};
        if (!drawn.is_seated) drawn.place_in_line = line_.join(limit.is_set() || Stop::may_stop);
        if (Stop::may_stop) platform::full_fence();
        return drawn;
    }

    /// Returns false on a timeout, or if the wait was skipped as misuse.
    template <class Stop>
    __device__ bool sleep(ticket drawn, deadline limit, const Stop& stop, source_location where) {
        if (!drawn.is_seated && !limit.is_set() && is_woken_shortly(drawn.place_in_line)) return true;
        const wait_result result = drawn.is_seated ? sleep_in_seat(limit, stop.is_requested(), where)
                                                   : sleep_in_line(drawn.place_in_line, limit, stop, where);
        return result != wait_result::timed_out && result != wait_result::skipped;
    }

    /// `count` is 1 or `everyone`. A woken thread may destroy this object, so unparking comes last.
    __device__ void notify(u32 count) {
        const u64 lot = anywhere::load<order::relaxed, scope::device>(lot_);
        const bool has_pollers = line_.wake(count);
        const bool is_own_lot = (lot & ~has_foreign_notifier) == own_module();
        if (lot != 0 && !is_own_lot)
            anywhere::fetch_or<order::relaxed, scope::device>(lot_, has_foreign_notifier);
        if (has_pollers && lot != 0) unpark(line_key());
        // No fence is needed: the waiters' mutex orders their seats before this call.
        if (is_own_lot) unpark_seen(this, count);
    }

    /// Makes the parked waiters look at their stop tokens.
    __device__ void rouse() const {
        unpark(this);
        unpark(line_key());
    }

private:
    static constexpr u64 has_foreign_notifier = 1;

    __device__ static u64 own_module() { return reinterpret_cast<u64>(&scheduler()); }

    /// Threads that are in `line_` park under this key. They all poll again when any of them is woken.
    __device__ const void* line_key() const { return &lot_; }

    __device__ wait_site site_at(source_location where) const {
        return {wait_kind::condition_variable, this, where};
    }

    __device__ HIPTHREADS_OUTLINED bool is_woken_shortly(u32 place) const {
        return holds_shortly(0, [&] { return line_.has_woken(place).holds(); });
    }

    // Each step below has its own waiter, which then stays in registers: a larger stack is slower to park.

    template <class Stop>
    __device__ HIPTHREADS_OUTLINED bool try_to_sit_down(deadline limit, const Stop& stop,
                                                        source_location where) {
        if (is_local(this) || !try_to_claim()) return false;
        const wait_site site = site_at(where);
        return waiter(site, limit).sit_down({this, watch::differs(lot_, own_module()), stop.requested()});
    }

    __device__ HIPTHREADS_OUTLINED wait_result sleep_in_seat(deadline limit, bool is_stopped,
                                                             source_location where) {
        if (!has_seat()) return wait_result::satisfied;
        const wait_site site = site_at(where);
        return waiter::leave(is_stopped ? wait_result::satisfied : waiter(site, limit).stay_seated());
    }

    template <class Stop>
    __device__ HIPTHREADS_OUTLINED wait_result sleep_in_line(u32 place, deadline limit, const Stop& stop,
                                                             source_location where) {
        const wake_condition woken{line_key(), line_.has_woken(place), stop.requested()};
        const auto is_over = [&] { return woken.first.holds() || stop.is_requested(); };
        return wait_until(site_at(where), limit, woken, is_over, needs_no_mark());
    }

    __device__ bool try_to_claim() {
        u64 lot = anywhere::load<order::relaxed, scope::device>(lot_);
        if (lot == 0) lot = anywhere::compare_exchange<order::relaxed, scope::device>(lot_, 0, own_module());
        return lot == 0 || lot == own_module();
    }

    wait_line line_;
    u64 lot_ = 0;
};

}  // namespace hipthreads::detail
