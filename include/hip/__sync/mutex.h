// This header defines the exclusive mutexes, which are all device code. Only one lane of a wave may block in
// `lock` at a time; with_lock serves many.
#pragma once

#include <hip/__sync/lock_word.h>
#include <hip/__sync/thread_safety.h>

namespace hipthreads {
namespace detail {

/// Gives the library's guards and waits access to its mutexes beyond the standard's members.
struct mutex_access {
    template <class Mutex> __device__ static bool lock(Mutex& mutex, source_location where) {
        return mutex.lock_or_skip(where);
    }
    template <class Mutex> __device__ static bool lock_shared(Mutex& mutex, source_location where) {
        return mutex.lock_shared_or_skip(where);
    }
    template <class Mutex> __device__ static lock_word& word(Mutex& mutex) { return mutex.word_; }
    template <class Mutex> __device__ static bool try_to_drop_level(Mutex& mutex) {
        return mutex.try_to_drop_level();
    }
};

// Clang prints the first line of `lock` when the host calls it, so that line has the cure. An overload for
// the host would make `&mutex::lock` ambiguous.

class HIPTHREADS_ANALYSIS(capability("mutex")) basic_mutex {
public:
    __device__ void lock(  // The host cannot lock; call this in a kernel or a __device__ lambda.
        source_location where = source_location::current())
        HIPTHREADS_ANALYSIS(acquire_capability()) HIPTHREADS_UNANALYSED {
        lock_or_skip(where);
    }

    /// Any set of lanes may call this. The lane that holds the mutex gets false, which is not misuse.
    __device__ bool try_lock(source_location where = source_location::current())
        HIPTHREADS_ANALYSIS(try_acquire_capability(true)) {
        return word_.try_lock(caller(), where);
    }

    __device__ void unlock(source_location where = source_location::current())
        HIPTHREADS_ANALYSIS(release_capability()) HIPTHREADS_UNANALYSED {
        const caller self;
        if (word_.expect_held_by(self, where)) word_.unlock(self);
    }

protected:
    __device__ bool try_lock_by(deadline limit, source_location where) {
        return word_.try_lock(caller(), limit, where);
    }

private:
    friend mutex_access;

    __device__ bool lock_or_skip(source_location where) {
        return expect_one_lane(this, where) && word_.lock(where);
    }

    lock_word word_;
};

class HIPTHREADS_ANALYSIS(capability("mutex")) basic_recursive_mutex {
public:
    __device__ void lock(  // The host cannot lock; call this in a kernel or a __device__ lambda.
        source_location where = source_location::current())
        HIPTHREADS_ANALYSIS(acquire_capability()) HIPTHREADS_UNANALYSED {
        lock_or_skip(where);
    }

    __device__ bool try_lock(source_location where = source_location::current())
        HIPTHREADS_ANALYSIS(try_acquire_capability(true)) {
        const caller self;
        return lock_again(self) || word_.try_lock(self, where);
    }

    __device__ void unlock(source_location where = source_location::current())
        HIPTHREADS_ANALYSIS(release_capability()) HIPTHREADS_UNANALYSED {
        const caller self;
        if (word_.expect_held_by(self, where) && !try_to_drop_level()) word_.unlock(self);
    }

protected:
    __device__ bool try_lock_by(deadline limit, source_location where) {
        const caller self;
        return lock_again(self) || word_.try_lock(self, limit, where);
    }

private:
    friend mutex_access;

    /// Returns false at the last level, where the caller must really unlock.
    __device__ bool try_to_drop_level() {
        if (extra_levels_ == 0) return false;
        --extra_levels_;
        return true;
    }

    __device__ bool lock_again(const caller& self) {
        if (!word_.is_held_by(self)) return false;
        ++extra_levels_;
        return true;
    }

    __device__ bool lock_or_skip(source_location where) {
        return lock_again(caller()) || (expect_one_lane(this, where) && word_.lock(where));
    }

    lock_word word_;
    u64 extra_levels_ = 0;
};

/// Adds the timed members.
template <class Mutex> class timed : public Mutex {
public:
    template <class Duration>
    __device__ bool try_lock_for(const Duration& duration, source_location where = source_location::current())
        HIPTHREADS_ANALYSIS(try_acquire_capability(true)) {
        return this->try_lock_by(deadline::after(duration), where);
    }

    template <class TimePoint>
    __device__ bool try_lock_until(const TimePoint& time, source_location where = source_location::current())
        HIPTHREADS_ANALYSIS(try_acquire_capability(true)) {
        return detail::try_on_device_until(time,
                                           [&](deadline limit) { return this->try_lock_by(limit, where); });
    }
};

}  // namespace detail

class mutex : public detail::basic_mutex {};
class timed_mutex : public detail::timed<detail::basic_mutex> {};
class recursive_mutex : public detail::basic_recursive_mutex {};
class recursive_timed_mutex : public detail::timed<detail::basic_recursive_mutex> {};

/// These are hipThreads' names for `mutex`.
class spin_mutex : public detail::basic_mutex {};
class pseudo_mutex : public detail::basic_mutex {};

}  // namespace hipthreads
