// Calls on any Lockable. Ours also get the caller's place, and say whether a lock was skipped as misuse.
#pragma once

#include <hip/__sync/mutex.h>

#include <mutex>
#include <utility>

namespace hipthreads {

using std::adopt_lock;
using std::adopt_lock_t;
using std::defer_lock;
using std::defer_lock_t;
using std::try_to_lock;
using std::try_to_lock_t;

namespace detail {

/// False for a user's class that derives from ours and hides its members, so that those are called.
template <class Lockable, class = void> inline constexpr bool takes_location = false;
template <class Lockable>
inline constexpr bool
    takes_location<Lockable, std::void_t<decltype(std::declval<Lockable&>().lock(source_location{})),
                                         decltype(std::declval<Lockable&>().unlock(source_location{}))>> =
        true;

/// A lock object, such as unique_lock.
template <class Lockable, class = void> inline constexpr bool wraps_mutex = false;
template <class Lockable>
inline constexpr bool wraps_mutex<Lockable, std::void_t<decltype(std::declval<Lockable&>().owns_lock())>> =
    true;

struct exclusively {
    template <class Lockable>
    __device__ static bool lock(Lockable& mutex, source_location where) HIPTHREADS_UNANALYSED {
        if constexpr (takes_location<Lockable>) {
            return mutex_access::lock(mutex, where);
        } else {
            mutex.lock();
            return true;
        }
    }

    template <class Lockable>
    __device__ static void unlock(Lockable& mutex, source_location where) HIPTHREADS_UNANALYSED {
        if constexpr (takes_location<Lockable>) {
            mutex.unlock(where);
        } else {
            mutex.unlock();
        }
    }

    template <class Lockable>
    __device__ static bool try_lock(Lockable& mutex, source_location where) HIPTHREADS_UNANALYSED {
        if constexpr (takes_location<Lockable> && wraps_mutex<Lockable>) {
            return mutex.try_lock(where);
        } else {
            return mutex.try_lock();
        }
    }

    template <class Lockable, class Duration>
    __device__ static bool try_lock_for(Lockable& mutex, const Duration& duration) HIPTHREADS_UNANALYSED {
        return mutex.try_lock_for(duration);
    }

    template <class Lockable, class TimePoint>
    __device__ static bool try_lock_until(Lockable& mutex, const TimePoint& time) HIPTHREADS_UNANALYSED {
        return mutex.try_lock_until(time);
    }

    /// True if that cannot be known.
    template <class Lockable> __device__ static bool is_held(Lockable& mutex) {
        if constexpr (wraps_mutex<Lockable>) {
            return mutex.owns_lock();
        } else if constexpr (takes_location<Lockable>) {
            return mutex_access::word(mutex).is_held_by(caller());
        } else {
            return true;
        }
    }
};

struct sharing {
    template <class Lockable>
    __device__ static bool lock(Lockable& mutex, source_location where) HIPTHREADS_UNANALYSED {
        if constexpr (takes_location<Lockable>) {
            return mutex_access::lock_shared(mutex, where);
        } else {
            mutex.lock_shared();
            return true;
        }
    }

    template <class Lockable>
    __device__ static void unlock(Lockable& mutex, source_location where) HIPTHREADS_UNANALYSED {
        if constexpr (takes_location<Lockable>) {
            mutex.unlock_shared(where);
        } else {
            mutex.unlock_shared();
        }
    }

    template <class Lockable>
    __device__ static bool try_lock(Lockable& mutex, source_location /*where*/) HIPTHREADS_UNANALYSED {
        return mutex.try_lock_shared();
    }

    template <class Lockable, class Duration>
    __device__ static bool try_lock_for(Lockable& mutex, const Duration& duration) HIPTHREADS_UNANALYSED {
        return mutex.try_lock_shared_for(duration);
    }

    template <class Lockable, class TimePoint>
    __device__ static bool try_lock_until(Lockable& mutex, const TimePoint& time) HIPTHREADS_UNANALYSED {
        return mutex.try_lock_shared_until(time);
    }
};

}  // namespace detail
}  // namespace hipthreads
