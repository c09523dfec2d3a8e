// Every primitive uses this wait loop. It owns back-off, deadlines, parking and the search for deadlocks.
#pragma once

#include <hip/__base/until.h>
#include <hip/__wait/kernel_stall.h>
#include <hip/__wait/sync_fibers.h>
#include <hip/__wait/unpark.h>
#include <hip/__wait/wait_graph.h>

namespace hipthreads::detail {

/// A poll returns `ready`, or else the least time in nanoseconds that the wait can still take. The loop rests
/// that long, and takes any change in the result for progress.
using poll_result = u32;
inline constexpr poll_result ready = 0;
inline constexpr poll_result soon = 1;

__device__ constexpr poll_result ready_if(bool condition) { return condition ? ready : soon; }

enum class wait_result {
    satisfied,
    timed_out,
    skipped,      ///< The wait was reported as misuse, in test mode.
    should_park,  ///< A spin has ended because the caller is a thread that should give up its worker.
    look_again,   ///< A park has ended, and what the caller waits for may have happened.
    unparked,     ///< A park has ended as with look_again, and a waker counted the caller as woken.
    handed_over,  ///< A park has ended, and the waker has given the caller what it waits for.
};

__device__ inline seat& seat_of_worker() { return *platform::in_global_memory(this_worker().own_seat); }

/// Returns whether the calling fiber has its thread's seat, which one fiber has at a time.
__device__ inline bool has_seat() {
    return load<order::relaxed, scope::wave>(this_worker().seat_holder) == threadIdx.x + 1;
}

__device__ inline bool try_to_take_seat() {
    return compare_exchange<order::acquire, scope::wave>(this_worker().seat_holder, 0, threadIdx.x + 1) == 0;
}

__device__ inline void give_up_seat() { store<order::release, scope::wave>(this_worker().seat_holder, 0); }

/// Leaves the parking lot, and returns the seat's last status.
__device__ inline u32 stand_up() {
    seat& place = seat_of_worker();
    const u32 status = own_lot().stand_up(place);
    if (place.style.whom == waker::host) store<order::relaxed, scope::device>(scheduler().word_of_host, 0);
    uncount_seat(place.style.whom, place, place.is_untimed || status >= seat::changed);
    give_up_seat();
    return status;
}

__device__ HIPTHREADS_OUTLINED inline void leave_outer_wait() { stand_up(); }

/// A condition variable's waiter sits down before it unlocks, and a user's lock may itself wait in `unlock`.
/// That inner wait takes the seat, and the outer wait ends as a spurious wake-up.
__device__ inline bool take_seat_from_outer_wait() {
    if (has_seat()) leave_outer_wait();
    return try_to_take_seat();
}

/// A waiter holds the state of one wait. The state is in memory and the work is out of line, because a kernel
/// needs as many registers as its hungriest path, and this one would halve its occupancy on AMD.
class waiter {
public:
    __device__ HIPTHREADS_INNER_STEP waiter(const wait_site& site, deadline limit)
        : site_(site), limit_(limit) {}
    waiter(const waiter&) = delete;
    waiter& operator=(const waiter&) = delete;

    __device__ ~waiter() {
        if (has_lasted_) end_long_wait(listed_);
        end_in_thread();
    }

    /// Polls until `poll` returns `ready`. Polls must be relaxed, and the caller acquires once afterwards.
    template <class Poll> __device__ __forceinline__ wait_result spin(Poll&& poll) {
        wait_result result = wait_result::look_again;
        while (result == wait_result::look_again)
            result = spin_until_review(poll) ? wait_result::satisfied : review();
        return result;
    }

    /// Waits until the relaxed `is_done()`, which `condition` mirrors for the time that the caller is parked.
    /// `mark()` tells the primitive's wakers to unpark. Returns `satisfied`, `timed_out` or `skipped`.
    template <class IsDone, class Mark>
    __device__ __forceinline__ wait_result wait_until(const wake_condition& condition, IsDone is_done,
                                                      Mark mark) {
        for (;;) {
            const wait_result result = spin([&] { return ready_if(is_done()); });
            if (result != wait_result::should_park) return result;
            mark();
            if (park(condition) == wait_result::skipped) return wait_result::skipped;
        }
    }

    /// Parks the thread. The caller must have got `should_park`, and marked the primitive. A waiter that was
    /// woken before and lost passes the time from which it counts as starving, and goes first in its bucket.
    __device__ HIPTHREADS_OUTER_STEP wait_result park(const wake_condition& condition,
                                                      u64 starves_at = no_time) {
        wait_result result = wait_result::look_again;
        if (sit_down(condition, starves_at)) {
            result = leave(holds_once_seated(condition) ? result : wait_in_seat<false>());
            begin_next_spin();
        } else if constexpr (!platform::lanes_in_lockstep) {
            scheduler().wait_beside_seat({}, condition, limit_);
        }
        platform::reconverge();
        now_ = next_review_ = platform::nanoseconds();
        return result;
    }

    /// Returns false if a sibling has the seat.
    __device__ __forceinline__ bool sit_down(const wake_condition& condition, u64 starves_at = no_time) {
        if (!take_seat_from_outer_wait()) return false;
        describe_in_seat(condition);
        enter_lot(starves_at);
        return true;
    }

    /// Spins and then parks until the seat is signalled. It reads nothing of the caller's condition variable.
    __device__ __forceinline__ wait_result stay_seated() {
        const wait_result result = wait_in_seat<true>();
        // The seat has what a trace needs, so it need not be kept on the stack that parks.
        start_ = now_;
        if (this_worker().is_traced) trace_wait_in_seat();
        return result;
    }

    /// Leaves the parking lot. Returns `reason`, unless a waker came first.
    __device__ HIPTHREADS_INNER_STEP static wait_result leave(wait_result reason) {
        const u32 status = stand_up();
        if (status == seat::handed_over) return wait_result::handed_over;
        return status == seat::unparked && reason != wait_result::skipped ? wait_result::unparked : reason;
    }

private:
    /// This is several times what it takes to park and resume, so a spin that fails wastes little beside
    /// those.
    static constexpr u64 longest_spin = 100 * microsecond;
    /// Few sound waits last this long, so the search for deadlocks costs them nothing.
    static constexpr u64 diagnosis_period = 100 * millisecond;
    static constexpr u64 longest_back_off = 25 * microsecond;
    static constexpr u64 longest_pause = 500 * microsecond;

    __device__ HIPTHREADS_INNER_STEP static void describe_in_seat(const wake_condition& condition) {
        const wake_condition wakes = condition;
        seat& place = seat_of_worker();
        place.is_local = wakes.first.is_local();
        place.is_watched = wakes.first.is_global() || wakes.second.is_global();
        place.condition = wakes;
        const void* const key =
            place.is_local ? (place.is_watched ? wakes.second.word() : nullptr) : wakes.key;
        place.key = key != nullptr ? key : &place;
    }

    __device__ HIPTHREADS_INNER_STEP void enter_lot(u64 starves_at) const {
        // Everything is read before anything is written, so that the loads are in flight together.
        const wait_site site = site_;
        // If a kernel has missed this waiter, it is just about to unlock, so the first look comes soon.
        const u64 period = sweep_period(site.style.whom == waker::kernel ? 0 : swept_beside(site.style.whom));
        const u64 alarm = next_alarm();
        const u64 now = now_;
        const u64 since = start_;
        const bool is_untimed = !limit_.is_set();
        const bool is_on_clock = is_counted_;

        seat& place = seat_of_worker();
        place.style = site.style;
        place.object = site.object;
        place.where = site.where;
        place.since = since;
        place.starves_at = starves_at;
        place.is_untimed = is_untimed;
        place.is_on_clock = is_on_clock;
        place.keeps_worker = 0;
        place.alarm = alarm;
        count_seat(site.style.whom, is_untimed, is_on_clock);
        const u64 first_look = site.style.whom == waker::clock ? no_time : now + period;
        own_lot().sit_down(place, starves_at != no_time, smaller(first_look, alarm));
    }

    __device__ HIPTHREADS_INNER_STEP static bool holds_once_seated(const wake_condition& condition) {
        platform::full_fence();
        return condition.holds();
    }

    /// Restarts the spin after a park, since what has just changed is worth polling again.
    __device__ HIPTHREADS_INNER_STEP void begin_next_spin() {
        spinning_since_ = platform::nanoseconds();
        last_seen_ = 0;
    }

    template <bool IsConditionWait> __device__ __forceinline__ wait_result wait_in_seat() {
        wait_result result = wait_result::should_park;
        while (result == wait_result::should_park) {
            if (!IsConditionWait && is_hopeless()) return wait_result::skipped;
            result = look_at_seat<IsConditionWait>();
            if (result == wait_result::should_park) result = suspend<IsConditionWait>();
        }
        return result;
    }

    template <bool IsConditionWait> __device__ HIPTHREADS_INNER_STEP wait_result look_at_seat() {
        for (;; now_ = platform::nanoseconds()) {
            seat& place = seat_of_worker();
            const u32 status = load<order::relaxed, scope::device>(place.status);
            // This comes before the test of `status`, so that the loads are in flight together.
            const bool may_spin = IsConditionWait && !has_parked_ && !is_worker_wanted();
            if (status > seat::alarmed || (place.is_local && place.condition.holds()))
                return wait_result::look_again;
            if (limit_.left_at(now_) == 0 && !owes_turn()) return time_out();
            if (status == seat::alarmed) own_lot().set_next_alarm(place, next_alarm());
            if (!may_spin || has_spun_enough()) return wait_result::should_park;
            platform::pause(static_cast<u32>(smaller(rest(), limit_.left_at(now_))));
        }
    }

    template <bool ChecksStack> __device__ __forceinline__ wait_result suspend() {
        if (ChecksStack && !has_parked_ && !expect_stack(site_.where)) return wait_result::skipped;
        leave_worker();
        return wait_result::should_park;
    }

    __device__ HIPTHREADS_INNER_STEP void leave_worker() {
        has_parked_ = true;
        begin_turn(now_);  // The new turn matters if the thread cannot be suspended.
        platform::call_to_suspend(this_worker().constants.suspend);
        now_ = platform::nanoseconds();
    }

    __device__ HIPTHREADS_OUTLINED static void trace_wait_in_seat() {
        const seat& place = seat_of_worker();
        trace_wait(place.style.kind, place.where, place.since);
    }

    __device__ HIPTHREADS_INNER_STEP void end_in_thread() const {
        if (!is_in_thread()) return;
        if (is_counted_) scheduler().for_clock.end(!has_timed_out_);
        if (has_timed_out_) note_poll();
        if (this_worker().is_traced && now_ != start_) trace_wait(site_.style.kind, site_.where, start_);
    }

    /// A short sleep never sits down, and must not seem to be work. The fibers of a wide thread would each
    /// count.
    __device__ void count_if_timed() {
        if (limit_.is_set() && this_worker().width == 1 && !detail::replace(is_counted_, true))
            scheduler().for_clock.add(1);
    }

    __device__ wait_result time_out() {
        has_timed_out_ = true;
        return wait_result::timed_out;
    }

    __device__ HIPTHREADS_OUTLINED static void end_long_wait(wait_graph::token listed) {
        if (listed != 0) platform::device_state<wait_graph>().remove(listed);
        if (!is_in_thread()) kernel_stall_watch::get().count_end_of_long_wait();
    }

    __device__ u64 rest() const {
        return back_off(time_since(larger(last_progress_, spinning_since_), now_), 0, longest_back_off);
    }

    /// Returns false when there is more to do than to poll. now_ is read before each poll, so a wait that
    /// times out has polled after its deadline.
    template <class Poll> __device__ HIPTHREADS_INNER_STEP bool spin_until_review(Poll& poll) {
        for (poll_result latest = poll(); latest != ready; latest = poll()) {
            if (now_ >= smaller(next_review_, limit_.time())) return false;
            if (detail::replace(expected_, latest) != latest) last_progress_ = now_;
            const u64 longest = smaller(is_in_thread() ? longest_spin : longest_pause, limit_.left_at(now_));
            platform::pause(static_cast<u32>(smaller(larger<u64>(latest, rest()), longest)));
            now_ = platform::nanoseconds();
        }
        return true;
    }

    __device__ HIPTHREADS_OUTER_STEP wait_result review() {
        if (is_hopeless()) return wait_result::skipped;
        if (!is_in_thread() && !limit_.is_set() && is_kernel_stalled()) kernel_stall_watch::report(site_);
        const wait_result result = decide();
        return result != wait_result::should_park || can_park() ? result : wait_result::skipped;
    }

    __device__ HIPTHREADS_INNER_STEP wait_result decide() {
        if (is_in_thread()) count_if_timed();
        if (limit_.left_at(now_) == 0) return owes_turn() ? wait_result::should_park : time_out();
        if (!is_in_thread()) {
            next_review_ = now_ + diagnosis_period / 4;
            return wait_result::look_again;
        }
        const bool parks =
            site_.has_holder() ? has_holder_stalled() : has_spun_enough() || is_worker_wanted();
        return parks ? wait_result::should_park : wait_result::look_again;
    }

    __device__ HIPTHREADS_OUTLINED bool is_kernel_stalled() {
        has_lasted_ = true;
        const u64 progress = kernel_stall_watch::get().progress_at(site_);
        if (detail::replace(last_seen_, progress) != progress) last_progress_ = now_;
        return kernel_stall_watch::get().elects_caller(site_, last_progress_, now_);
    }

    __device__ HIPTHREADS_OUTLINED bool can_park() const {
        return expect_stack(site_.where) && !reports_sibling(platform::lanes_in_lockstep);
    }

    /// A wait gives up its turn only once, or one that is resumed slowly would never time out.
    __device__ bool owes_turn() const { return !has_parked_ && is_turn_over(now_); }

    __device__ bool has_spun_enough() {
        next_review_ = now_ + 2 * microsecond;
        const bool is_long_sleep =
            site_.style.whom == waker::clock && limit_.left_at(now_) > 2 * longest_spin;
        return is_long_sleep || now_ >= spinning_since_ + longest_spin || is_turn_over(now_);
    }

    /// A lock's waiter spins while the lock changes hands. A kernel's lane may be in another module, and then
    /// cannot hand the lock over, so a waiter that it passes again and again stays in line for longer each
    /// time.
    __device__ bool has_holder_stalled() {
        const u64 holder = anywhere::load<order::relaxed, scope::device>(*site_.depends_on) | 1;
        // Fibers that have diverged take turns, so they are slow with a lock, and slow to gather for parking.
        const u64 patience = (is_worker_wanted() ? longest_spin / 4 : longest_spin) * this_worker().width;
        next_review_ = now_ + larger(patience, is_fiber(holder) ? 0 : (now_ - start_) / 8);
        return detail::replace(last_seen_, holder) == holder;
    }

    __device__ bool is_diagnosed() const { return site_.depends_on != nullptr && !limit_.is_set(); }
    __device__ u64 next_alarm() const { return is_diagnosed() ? next_diagnosis_ : limit_.time(); }

    __device__ __forceinline__ bool is_hopeless() {
        return now_ >= next_diagnosis_ && is_diagnosed() && diagnose();
    }

    __device__ HIPTHREADS_OUTER_STEP bool diagnose() {
        if (diagnoses_sibling()) return true;
        auto& graph = platform::device_state<wait_graph>();
        if (listed_ == 0) listed_ = graph.add(site_);
        if (listed_ == 0 || !graph.closes_cycle(listed_, site_)) return false;
        graph.report_cycle(listed_, site_);
        return true;
    }

    __device__ HIPTHREADS_INNER_STEP bool diagnoses_sibling() {
        // A parked thread must be woken for this, so it looks less often as it ages and as threads multiply.
        const u64 period = is_in_thread() ? back_off(now_ - start_, 20 * sweep_period(stacks_in_use()),
                                                     20 * diagnosis_period, 4)
                                          : 0;
        next_diagnosis_ = now_ + larger(period, diagnosis_period);
        has_lasted_ = true;
        return reports_sibling(!platform::lanes_progress_alone);
    }

    __device__ bool reports_sibling(bool is_sibling_held_up) const {
        if (!is_sibling_held_up || !site_.has_holder() || limit_.is_set()) return false;
        return !expect(
            wave_of(site_.awaited()) != wave_of(caller().id), misuse::same_wave_wait,
            "another lane of this wave holds the mutex, and on AMD it cannot go on while this one waits; "
            "use hip::with_lock(mutex, fn)",
            site_.where);
    }

    const wait_site& site_;
    deadline limit_;
    u64 start_ = platform::nanoseconds();
    u64 now_ = start_;
    u64 last_progress_ = start_;
    u64 spinning_since_ = start_;
    u64 next_review_ = is_in_thread() ? start_ : start_ + diagnosis_period;
    u64 next_diagnosis_ = start_ + diagnosis_period;
    u64 last_seen_ = 0;  ///< A thread keeps the lock's holder here, and a kernel the value of progress_at.
    poll_result expected_ = ready;
    wait_graph::token listed_ = 0;
    bool has_parked_ = false;
    bool has_lasted_ = false;
    bool is_counted_ = false;  ///< This is set if scheduler_link::for_clock counts the wait.
    bool has_timed_out_ = false;
};

/// Polls a few times, and returns whether the condition held. A primitive whose waits mostly end within
/// microseconds calls this before the wait loop, since in a kernel it needs neither the clock nor the stack.
template <class Condition> __device__ bool holds_shortly(u32 nanoseconds_between, Condition condition) {
    constexpr u32 polls = 16;
    if (is_in_thread() && (is_worker_wanted() || is_turn_over(platform::nanoseconds()))) return false;
    HIPTHREADS_ROLLED
    for (u32 poll = 0; poll < polls; ++poll) {
        if (nanoseconds_between != 0) platform::pause(nanoseconds_between);
        if (condition()) return true;
    }
    return false;
}

/// Waits as waiter::wait_until does, but makes no waiter if `is_done()` already holds.
template <class IsDone, class Mark>
__device__ __forceinline__ wait_result wait_until(const wait_site& site, deadline limit,
                                                  const wake_condition& condition, IsDone is_done,
                                                  Mark mark) {
    return is_done() ? wait_result::satisfied : waiter(site, limit).wait_until(condition, is_done, mark);
}

/// Waits until `condition` itself holds.
template <class Mark>
__device__ __forceinline__ wait_result wait_until(const wait_site& site, deadline limit,
                                                  const wake_condition& condition, Mark mark) {
    return detail::wait_until(site, limit, condition, [&] { return condition.holds(); }, mark);
}

/// A primitive whose wakers always unpark passes this as its `mark`.
struct needs_no_mark {
    __device__ void operator()() const {}
};

__device__ HIPTHREADS_OUTLINED inline void sleep_on_device(deadline limit, source_location where) {
    wait_until({{wait_kind::sleep, waker::clock}, nullptr, where}, limit, {nullptr}, needs_no_mark());
}

}  // namespace hipthreads::detail
