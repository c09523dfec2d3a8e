// Users get these names from <hip/condition_variable>.
#pragma once

#include <hip/__sync/condition_state.h>
#include <hip/__sync/unique_lock.h>

#include <condition_variable>

namespace hipthreads {

/// This is the standard's type, which says whether a wait timed out.
using std::cv_status;

class stop_token;

namespace detail {

template <class Token> struct if_stop_token : std::enable_if<std::is_same_v<Token, stop_token>> {};

struct never_stops {
    __device__ bool stop_requested() const { return false; }
};

/// While a stop_link lives, a stop request wakes the waiters of a condition variable. This one does nothing;
/// stop_token.h has the real one.
template <class Token> class stop_link {
public:
    static constexpr bool may_stop = false;

    __device__ stop_link(const Token& /*token*/, const condition_state& /*state*/,
                         source_location /*where*/) {}
    __device__ bool is_requested() const { return false; }
    __device__ watch requested() const { return {}; }
};

class basic_condition_variable {
public:
    /// Wakes one waiter, if there is any. Any set of lanes may call this.
    __device__ void notify_one() noexcept { state_.notify(1); }

    /// Wakes all waiters. Any set of lanes may call this.
    __device__ void notify_all() noexcept { state_.notify(parking_lot::everyone); }

    /// Unlocks `lock`, waits for a notification, and locks it again. It may also return without one.
    template <class Lock>
    __device__ void wait(Lock& lock, source_location where = source_location::current()) {
        wait_once(lock, deadline::never(), never_stops{}, where);
    }

    /// Waits until `done()` returns true. It calls `done` with `lock` held.
    template <class Lock, class Predicate>
    __device__ void wait(Lock& lock, Predicate done, source_location where = source_location::current()) {
        wait_while_not(lock, deadline::never(), never_stops{}, done, where);
    }

    /// Waits as `wait(lock)` does, but returns `cv_status::timeout` once `duration` has passed.
    template <class Lock, class Duration>
    __device__ cv_status wait_for(Lock& lock, const Duration& duration,
                                  source_location where = source_location::current()) {
        return status(wait_once(lock, deadline::after(duration), never_stops{}, where));
    }

    /// Waits until `done()` returns true or `duration` has passed, and returns the last result of `done`.
    template <class Lock, class Duration, class Predicate>
    __device__ bool wait_for(Lock& lock, const Duration& duration, Predicate done,
                             source_location where = source_location::current()) {
        return wait_while_not(lock, deadline::after(duration), never_stops{}, done, where);
    }

    /// Waits as `wait(lock)` does, but returns `cv_status::timeout` once `time` has come.
    template <class Lock, class TimePoint>
    __device__ cv_status wait_until(Lock& lock, const TimePoint& time,
                                    source_location where = source_location::current()) {
        // If the time point's clock has yet to reach the time, a timeout counts as a spurious wake-up.
        bool is_first = true;
        const auto is_woken = [&](deadline limit) {
            return !detail::take(is_first) ||
                   wait_once(lock, limit, never_stops{}, where) == wait_result::satisfied;
        };
        return detail::try_on_device_until(time, is_woken) ? cv_status::no_timeout : cv_status::timeout;
    }

    /// Waits until `done()` returns true or `time` has come, and returns the last result of `done`.
    template <class Lock, class TimePoint, class Predicate>
    __device__ bool wait_until(Lock& lock, const TimePoint& time, Predicate done,
                               source_location where = source_location::current()) {
        return wait_until_time(lock, time, never_stops{}, done, where);
    }

    /// \{
    /// Waits as without `token`, which is a stop_token, but a stop request also ends the wait. Returns the
    /// last result of `done`.
    template <class Lock, class Token, class Predicate, class = typename if_stop_token<Token>::type>
    __device__ bool wait(Lock& lock, const Token& token, Predicate done,
                         source_location where = source_location::current()) {
        return wait_while_not(lock, deadline::never(), token, done, where);
    }

    template <class Lock, class Token, class Duration, class Predicate,
              class = typename if_stop_token<Token>::type>
    __device__ bool wait_for(Lock& lock, const Token& token, const Duration& duration, Predicate done,
                             source_location where = source_location::current()) {
        return wait_while_not(lock, deadline::after(duration), token, done, where);
    }

    template <class Lock, class Token, class TimePoint, class Predicate,
              class = typename if_stop_token<Token>::type>
    __device__ bool wait_until(Lock& lock, const Token& token, const TimePoint& time, Predicate done,
                               source_location where = source_location::current()) {
        return wait_until_time(lock, time, token, done, where);
    }
    /// \}

private:
    __device__ static cv_status status(wait_result result) {
        return result == wait_result::satisfied ? cv_status::no_timeout : cv_status::timeout;
    }

    template <class Lock> __device__ static bool expect_held(Lock& lock, source_location where) {
        return expect(exclusively::is_held(lock), misuse::invalid_lock_state,
                      "waiting on a condition variable without its lock; lock it before the wait", where);
    }

    template <class Lock, class Token, class Predicate>
    __device__ bool wait_while_not(Lock& lock, deadline limit, const Token& token, Predicate& done,
                                   source_location where) {
        if (!expect_held(lock, where)) return false;
        const auto is_done = [&] { return static_cast<bool>(done()); };
        while (!is_done()) {
            if (token.stop_requested()) return is_done();
            const wait_result result = wait_once(lock, limit, token, where);
            if (result != wait_result::satisfied) return result == wait_result::timed_out && is_done();
        }
        return true;
    }

    template <class Lock, class TimePoint, class Token, class Predicate>
    __device__ bool wait_until_time(Lock& lock, const TimePoint& time, const Token& token, Predicate& done,
                                    source_location where) {
        bool is_done = false;
        detail::try_on_device_until(time, [&](deadline limit) {
            is_done = wait_while_not(lock, limit, token, done, where);
            return is_done || token.stop_requested();
        });
        return is_done;
    }

    template <class Lock, class Token>
    __device__ wait_result wait_once(Lock& lock, deadline limit, const Token& token, source_location where) {
        if (!expect_held(lock, where)) return wait_result::skipped;
        const bool is_in_time = unlock_and_sleep(lock, limit, token, where);
        if (!exclusively::lock(lock, where)) return wait_result::skipped;
        return is_in_time ? wait_result::satisfied : wait_result::timed_out;
    }

    template <class Lock, class Token>
    __device__ bool unlock_and_sleep(Lock& lock, deadline limit, const Token& token, source_location where) {
        const stop_link<Token> stop(token, state_, where);
        const condition_state::ticket ticket = state_.draw(limit, stop, where);
        exclusively::unlock(lock, where);
        return state_.sleep(ticket, limit, stop, where);
    }

    condition_state state_;
};

}  // namespace detail

/// A condition variable that works with any lock or mutex.
///
/// Threads and kernels may use it. Only one lane of a wave may wait at a time, as the wait ends by locking. A
/// wait reports misuse::invalid_lock_state if its lock is one of this library's and the caller does not hold
/// it.
///
/// It may be in the same kinds of memory as a hip::mutex, and all-zero bytes are ready for use. It may be
/// destroyed right after notify_all() while threads are still waking. But it must outlive the wake-up of
/// waiters that poll it: the lanes of kernels, a second fiber of one thread, and any thread once a file that
/// was built without `-fgpu-rdc` has notified it.
class condition_variable : public detail::basic_condition_variable {};

/// This behaves as a hip::condition_variable, which takes any lock too.
class condition_variable_any : public detail::basic_condition_variable {};

/// This is hipThreads' name for a hip::condition_variable, and it behaves as one.
class spin_condition_variable : public detail::basic_condition_variable {};

/// This is another of hipThreads' names for a hip::condition_variable, and it behaves as one.
class pseudo_condition_variable : public detail::basic_condition_variable {};

}  // namespace hipthreads
