// These helpers call any Lockable. The library's own types also get the caller's source location, and say
// whether a lock was skipped as misuse.
//
// Users get these names from <hip/mutex>.
#pragma once

#include <hip/__sync/mutex.h>

#include <mutex>

namespace hipthreads {

/// \{
/// This tag of the standard's tells a lock object that the caller already holds the mutex.
using std::adopt_lock;
using std::adopt_lock_t;
/// \}

/// \{
/// This tag of the standard's tells a lock object not to lock yet.
using std::defer_lock;
using std::defer_lock_t;
/// \}

/// \{
/// This tag of the standard's tells a lock object to call `try_lock` and not `lock`.
using std::try_to_lock;
using std::try_to_lock_t;
/// \}

class shared_timed_mutex;

namespace detail {

/// Finds the class that declares one of our members, which are known by their source_location parameter.
template <class Result, class Class> __host__ __device__ Class* class_of(Result (Class::*)(source_location));

template <template <class> class Member, class Lockable>
using declarer = std::remove_pointer_t<decltype(detail::class_of(Member<Lockable>()))>;

/// This is false for a user's class that hides our member, or derives from our class privately.
template <template <class> class Member, class Lockable, class = void> inline constexpr bool is_ours = false;
template <template <class> class Member, class Lockable>
inline constexpr bool is_ours<Member, Lockable, std::void_t<declarer<Member, Lockable>>> =
    std::is_convertible_v<Lockable*, declarer<Member, Lockable>*>;

template <class Lockable> using lock_member = decltype(&Lockable::lock);
template <class Lockable> using try_lock_member = decltype(&Lockable::try_lock);
template <class Lockable> using unlock_member = decltype(&Lockable::unlock);
template <class Lockable> using lock_shared_member = decltype(&Lockable::lock_shared);
template <class Lockable> using try_lock_shared_member = decltype(&Lockable::try_lock_shared);
template <class Lockable> using unlock_shared_member = decltype(&Lockable::unlock_shared);

/// This is true if the type's `lock` and `unlock` are those of one of our mutexes or lock objects.
template <class Lockable>
inline constexpr bool locks_as_ours = is_ours<lock_member, Lockable> && is_ours<unlock_member, Lockable>;

template <class Lockable> __device__ auto& our_base(Lockable& mutex) {
    return static_cast<declarer<lock_member, Lockable>&>(mutex);
}

/// A member template cannot be traced to its class, so a class that derives from these does not count.
template <class Lockable>
inline constexpr bool is_our_timed_mutex =
    std::is_same_v<Lockable, timed_mutex> || std::is_same_v<Lockable, recursive_timed_mutex> ||
    std::is_same_v<Lockable, shared_timed_mutex>;

/// unique_lock and shared_lock derive from this tag.
struct lock_object {};

struct exclusively {
    template <class Lockable>
    __device__ static bool lock(Lockable& mutex,
                                [[maybe_unused]] source_location where) HIPTHREADS_UNANALYSED {
        if constexpr (is_ours<lock_member, Lockable>) {
            return mutex_access::lock<declarer<lock_member, Lockable>>(mutex, where);
        } else {
            mutex.lock();
            return true;
        }
    }

    template <class Lockable>
    __device__ static void unlock(Lockable& mutex,
                                  [[maybe_unused]] source_location where) HIPTHREADS_UNANALYSED {
        if constexpr (is_ours<unlock_member, Lockable>) {
            mutex.unlock(where);
        } else {
            mutex.unlock();
        }
    }

    template <class Lockable>
    __device__ static bool try_lock(Lockable& mutex,
                                    [[maybe_unused]] source_location where) HIPTHREADS_UNANALYSED {
        if constexpr (is_ours<try_lock_member, Lockable>) {
            return mutex.try_lock(where);
        } else {
            return mutex.try_lock();
        }
    }

    template <class Lockable, class Duration>
    __device__ static bool try_lock_for(Lockable& mutex, const Duration& duration,
                                        [[maybe_unused]] source_location where) HIPTHREADS_UNANALYSED {
        if constexpr (is_our_timed_mutex<Lockable>) {
            return mutex.try_lock_for(duration, where);
        } else {
            return mutex.try_lock_for(duration);
        }
    }

    template <class Lockable, class TimePoint>
    __device__ static bool try_lock_until(Lockable& mutex, const TimePoint& time,
                                          [[maybe_unused]] source_location where) HIPTHREADS_UNANALYSED {
        if constexpr (is_our_timed_mutex<Lockable>) {
            return mutex.try_lock_until(time, where);
        } else {
            return mutex.try_lock_until(time);
        }
    }

    /// Returns whether the caller holds the lock, or true if that cannot be known.
    template <class Lockable> __device__ static bool is_held([[maybe_unused]] Lockable& mutex) {
        if constexpr (!locks_as_ours<Lockable>) {
            return true;
        } else if constexpr (std::is_base_of_v<lock_object, declarer<lock_member, Lockable>>) {
            return detail::our_base(mutex).owns_lock();
        } else {
            return mutex_access::word(detail::our_base(mutex)).is_held_by(caller());
        }
    }
};

struct sharing {
    template <class Lockable>
    __device__ static bool lock(Lockable& mutex,
                                [[maybe_unused]] source_location where) HIPTHREADS_UNANALYSED {
        if constexpr (is_ours<lock_shared_member, Lockable>) {
            return mutex_access::lock_shared<declarer<lock_shared_member, Lockable>>(mutex, where);
        } else {
            mutex.lock_shared();
            return true;
        }
    }

    template <class Lockable>
    __device__ static void unlock(Lockable& mutex,
                                  [[maybe_unused]] source_location where) HIPTHREADS_UNANALYSED {
        if constexpr (is_ours<unlock_shared_member, Lockable>) {
            mutex.unlock_shared(where);
        } else {
            mutex.unlock_shared();
        }
    }

    template <class Lockable>
    __device__ static bool try_lock(Lockable& mutex,
                                    [[maybe_unused]] source_location where) HIPTHREADS_UNANALYSED {
        if constexpr (is_ours<try_lock_shared_member, Lockable>) {
            return mutex.try_lock_shared(where);
        } else {
            return mutex.try_lock_shared();
        }
    }

    template <class Lockable, class Duration>
    __device__ static bool try_lock_for(Lockable& mutex, const Duration& duration,
                                        [[maybe_unused]] source_location where) HIPTHREADS_UNANALYSED {
        if constexpr (is_our_timed_mutex<Lockable>) {
            return mutex.try_lock_shared_for(duration, where);
        } else {
            return mutex.try_lock_shared_for(duration);
        }
    }

    template <class Lockable, class TimePoint>
    __device__ static bool try_lock_until(Lockable& mutex, const TimePoint& time,
                                          [[maybe_unused]] source_location where) HIPTHREADS_UNANALYSED {
        if constexpr (is_our_timed_mutex<Lockable>) {
            return mutex.try_lock_shared_until(time, where);
        } else {
            return mutex.try_lock_shared_until(time);
        }
    }
};

}  // namespace detail
}  // namespace hipthreads
