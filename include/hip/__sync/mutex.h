// This header defines the exclusive mutexes.
//
// Users get these names from <hip/mutex>.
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
    /// Waits until the mutex is free, and takes it.
    ///
    /// Only one lane of a wave may call this at a time, and more are misuse::same_wave_wait. It reports
    /// misuse::recursive_lock if the caller already holds the mutex, and misuse::deadlock if the wait is part
    /// of a cycle.
    __device__ void lock(  // The host cannot lock; call this in a kernel or a __device__ lambda.
        source_location where = source_location::current())
        HIPTHREADS_ANALYSIS(acquire_capability()) HIPTHREADS_UNANALYSED {
        lock_or_skip(where);
    }

    /// Takes the mutex if it is free, and returns whether it did.
    ///
    /// Any set of lanes may call this. The lane that holds the mutex gets false, which is not misuse.
    __device__ bool try_lock(source_location where = source_location::current())
        HIPTHREADS_ANALYSIS(try_acquire_capability(true)) {
        return word_.try_lock(caller(), where);
    }

    /// Releases the mutex. Reports misuse::unlock_not_owned unless the calling lane holds it.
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
    /// Takes the mutex once more if the caller holds it, and otherwise waits until it is free and takes it.
    ///
    /// Only one lane of a wave may wait at a time, and more are misuse::same_wave_wait. It reports
    /// misuse::deadlock if the wait is part of a cycle.
    __device__ void lock(  // The host cannot lock; call this in a kernel or a __device__ lambda.
        source_location where = source_location::current())
        HIPTHREADS_ANALYSIS(acquire_capability()) HIPTHREADS_UNANALYSED {
        lock_or_skip(where);
    }

    /// Takes the mutex if it is free or the caller holds it, and returns whether it did. Any set of lanes may
    /// call this.
    __device__ bool try_lock(source_location where = source_location::current())
        HIPTHREADS_ANALYSIS(try_acquire_capability(true)) {
        const caller self;
        return lock_again(self) || word_.try_lock(self, where);
    }

    /// Undoes one lock, and releases the mutex if that was the last. Reports misuse::unlock_not_owned unless
    /// the calling lane holds it.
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
    /// \{
    /// Takes the mutex unless the time runs out first, and returns whether it did. Any set of lanes may call
    /// this.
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
    /// \}
};

}  // namespace detail

/// A mutex that one lane holds at a time, as `std::mutex` is for the host's threads.
///
/// Threads and kernels of one device may share it. It can be a `__device__` variable, or be constructed on
/// the host and copied to the device, and all-zero bytes are an unlocked mutex. It also works on a lane's
/// stack, and in `__shared__` memory in which one lane constructs it.
///
/// Taking it reports misuse::host_memory if it is in pinned or managed memory on which the GPU's atomics do
/// nothing. A thread that ends while it holds a mutex is misuse::exit_holding_lock.
class mutex : public detail::basic_mutex {};

/// A hip::mutex whose waits can time out. Threads and kernels may use it.
class timed_mutex : public detail::timed<detail::basic_mutex> {};

/// A hip::mutex that its holder may lock again. Threads and kernels may use it.
class recursive_mutex : public detail::basic_recursive_mutex {};

/// A recursive_mutex whose waits can time out. Threads and kernels may use it.
class recursive_timed_mutex : public detail::timed<detail::basic_recursive_mutex> {};

/// This is hipThreads' name for a hip::mutex, and it behaves as one.
class spin_mutex : public detail::basic_mutex {};

/// This is another of hipThreads' names for a hip::mutex, and it behaves as one.
class pseudo_mutex : public detail::basic_mutex {};

}  // namespace hipthreads
