// The one wait loop. It owns back-off, deadlines, hang diagnosis and giving way.
#pragma once

#include <hip/__support/blocked_worker.h>

namespace hipthreads::detail {

/// What a poll returns: `ready`, or else the least time in nanoseconds that the wait can still take. The loop
/// sleeps that long, and takes any change in it for progress.
using poll_result = u32;
inline constexpr poll_result ready = 0;
inline constexpr poll_result soon = 1;

__device__ constexpr poll_result ready_if(bool condition) { return condition ? ready : soon; }

enum class wait_result {
    satisfied,
    timed_out,
    gave_way,  ///< Another thread ran; see wait_or_give_way.
    skipped,   ///< It was reported as misuse, in test mode.
};

/// The state of one wait between its polls. It is kept in memory, and the work is done out of line, because a
/// kernel needs as many registers as its hungriest path: this one would halve its occupancy on AMD.
class waiter {
public:
    __device__ waiter(const wait_site& site, deadline limit) : site_(site), limit_(limit) {}
    waiter(const waiter&) = delete;
    waiter& operator=(const waiter&) = delete;

    __device__ ~waiter() {
        if (listed_ != 0 || blocked_.has_entered()) clear();
    }

    /// `after_roll_call` runs when every worker is blocked, and ends the wait by returning true.
    template <class Poll, class AfterRollCall>
    __device__ wait_result run(Poll& poll, poll_result first, AfterRollCall after_roll_call) {
        for (poll_result latest = first; latest != ready; latest = poll()) {
            const finding found = rest(latest);
            if (found == finding::nothing) continue;
            if (found == finding::time_is_up) return wait_result::timed_out;
            if (found == finding::hopeless) return wait_result::skipped;
            if (after_roll_call()) return wait_result::gave_way;
        }
        return wait_result::satisfied;
    }

    /// For a wait that several lanes of a wave may be in. On AMD nothing behind the loop runs while a sibling
    /// is still in it, and a lane that is done must not keep its worker's place in the roll call meanwhile.
    __device__ HIPTHREADS_OUTLINED poll_result leave_if_ready(poll_result latest) {
        if (latest == ready) blocked_.leave();
        return latest;
    }

    __device__ thread_frame* take_queued_thread() { return blocked_.take_queued_thread(); }

private:
    static constexpr u64 blocked_after = 100 * microsecond;
    static constexpr u64 review_period = 25 * microsecond;
    static constexpr u64 diagnosis_period = 100 * millisecond;
    static constexpr u64 longest_back_off = 25 * microsecond;
    static constexpr u64 longest_pause = 500 * microsecond;

    enum class finding { nothing, time_is_up, all_blocked, hopeless };

    __device__ HIPTHREADS_OUTLINED finding rest(poll_result latest) {
        // now_ was read before the poll, so a wait that times out has polled after its deadline.
        const u64 left = limit_.left_at(now_);
        if (left == 0) return finding::time_is_up;
        if (detail::replace(expected_, latest) != latest) last_progress_ = now_;
        // Sleeping an eighth of the time without progress makes a wait at most an eighth too long.
        const u64 back_off = smaller((now_ - last_progress_) / 8, longest_back_off);
        platform::pause(
            static_cast<u32>(smaller(smaller(larger<u64>(latest, back_off), left), longest_pause)));
        now_ = platform::nanoseconds();
        return now_ < next_review_ || limit_.is_set() ? finding::nothing : review();
    }

    __device__ HIPTHREADS_OUTLINED finding review() {
        if (!detail::replace(has_been_reviewed_, true) && !expect_stack(site_.where))
            return finding::hopeless;
        next_review_ = now_ + review_period;
        if (now_ >= next_diagnosis_) {
            next_diagnosis_ = now_ + diagnosis_period;
            if (site_.depends_on != nullptr && (reports_sibling() || reports_deadlock()))
                return finding::hopeless;
            if (blocked_.has_entered()) blocked_.post_notice(site_, now_ - start_);
        }
        if (blocked_.has_entered())
            return blocked_.answer_roll_call() ? finding::all_blocked : finding::nothing;
        if (is_in_thread()) blocked_.enter(this_worker());
        return finding::nothing;
    }

    __device__ bool reports_sibling() const {
        if (platform::lanes_progress_alone || site_.kind != wait_kind::mutex) return false;
        return !expect(
            wave_of(site_.awaited()) != wave_of(caller().id), misuse::same_wave_wait,
            "another lane of this wave holds the mutex, and on AMD it cannot go on while this one waits; "
            "use hip::with_lock(mutex, fn)",
            site_.where);
    }

    __device__ bool reports_deadlock() {
        auto& graph = platform::device_state<wait_graph>();
        if (listed_ == 0) listed_ = graph.add(site_);
        if (listed_ == 0 || !graph.closes_cycle(listed_, site_)) return false;
        graph.report_cycle(listed_, site_);
        return true;
    }

    __device__ HIPTHREADS_OUTLINED void clear() {
        platform::device_state<wait_graph>().remove(listed_);
        blocked_.leave();
    }

    const wait_site& site_;
    deadline limit_;
    u64 start_ = platform::nanoseconds();
    u64 now_ = start_;
    u64 last_progress_ = start_;
    u64 next_review_ = start_ + blocked_after;
    u64 next_diagnosis_ = start_ + diagnosis_period;
    poll_result expected_ = ready;
    blocked_worker blocked_;
    wait_graph::token listed_ = 0;
    bool has_been_reviewed_ = false;
};

/// Comes before the loop where most waits end within microseconds, as it needs neither the clock nor the
/// stack.
template <class Condition> __device__ bool holds_shortly(Condition condition) {
    constexpr u32 polls = 16;
    constexpr u32 nanoseconds_between = 200;
    HIPTHREADS_ROLLED
    for (u32 poll = 0; poll < polls; ++poll) {
        platform::pause(nanoseconds_between);
        if (condition()) return true;
    }
    return false;
}

/// Polls until `poll` returns `ready`. Polls must be relaxed; acquire once afterwards.
///
/// This one never gives way. Locks use it, so that they put no indirect call into the user's kernel.
template <class Poll> __device__ wait_result wait_in_line(const wait_site& site, deadline limit, Poll poll) {
    const poll_result first = poll();
    if (first == ready) return wait_result::satisfied;
    return waiter(site, limit).run(poll, first, [] { return false; });
}

/// As wait_in_line, but as a last resort it calls `leave_line`, runs one queued thread and returns
/// `gave_way`.
template <class Poll, class LeaveLine>
__device__ wait_result wait_or_give_way(const wait_site& site, deadline limit, Poll poll,
                                        LeaveLine leave_line) {
    const poll_result first = poll();
    if (first == ready) return wait_result::satisfied;
    thread_frame* queued = nullptr;
    {
        waiter self(site, limit);
        auto poll_or_leave = [&] { return self.leave_if_ready(poll()); };
        const wait_result result = self.run(poll_or_leave, first, [&] {
            queued = self.take_queued_thread();
            return queued != nullptr;
        });
        if (result != wait_result::gave_way) return result;
    }
    leave_line();
    scheduler().run_on_top(queued);
    return wait_result::gave_way;
}

/// For a wait that has no place in a line, and so can go on after giving way. False if it timed out or was
/// skipped.
template <class Poll> __device__ bool wait_until(const wait_site& site, deadline limit, Poll poll) {
    wait_result result = wait_result::gave_way;
    while (result == wait_result::gave_way) result = wait_or_give_way(site, limit, poll, [] {});
    return result == wait_result::satisfied;
}

}  // namespace hipthreads::detail
