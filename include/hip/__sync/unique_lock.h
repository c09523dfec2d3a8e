// unique_lock and shared_lock differ only in which members of the mutex they call.
//
// Users get these names from <hip/mutex>.
#pragma once

#include <hip/__base/invoke.h>
#include <hip/__sync/lockable.h>

namespace hipthreads {
namespace detail {

template <class T, class = void> inline constexpr bool is_time_point = false;
template <class T> inline constexpr bool is_time_point<T, std::void_t<typename T::clock>> = true;

template <class Mutex, class Mode> class movable_lock : lock_object {
public:
    /// This is the type of the mutex.
    using mutex_type = Mutex;

    movable_lock(const movable_lock&) = delete;
    movable_lock& operator=(const movable_lock&) = delete;

    /// \{
    /// Tries to lock the mutex, and returns whether it did. Reports misuse::invalid_lock_state if this object
    /// has no mutex or already owns it.
    __device__ bool try_lock(source_location where = source_location::current()) {
        return can_lock(where) && note(Mode::try_lock(*mutex_, where));
    }

    template <class Duration>
    __device__ bool try_lock_for(const Duration& duration,
                                 source_location where = source_location::current()) {
        return can_lock(where) && note(Mode::try_lock_for(*mutex_, duration, where));
    }

    template <class TimePoint>
    __device__ bool try_lock_until(const TimePoint& time,
                                   source_location where = source_location::current()) {
        return can_lock(where) && note(Mode::try_lock_until(*mutex_, time, where));
    }
    /// \}

    /// Lets go of the mutex without unlocking it, and returns it.
    __device__ Mutex* release() noexcept {
        owns_ = false;
        return detail::take(mutex_);
    }

    /// Exchanges the mutexes of the two objects, and whether they own them.
    __device__ void swap(movable_lock& other) noexcept {
        detail::swap_values(mutex_, other.mutex_);
        detail::swap_values(owns_, other.owns_);
        detail::swap_values(made_at_, other.made_at_);
    }

    /// Returns the mutex, or null if there is none.
    __device__ Mutex* mutex() const noexcept { return mutex_; }

    /// \{
    /// Returns whether this object holds its mutex.
    __device__ bool owns_lock() const noexcept { return owns_; }
    __device__ explicit operator bool() const noexcept { return owns_; }
    /// \}

protected:
    movable_lock() = default;
    __device__ movable_lock(Mutex& mutex, bool owns, source_location where)
        : mutex_(__builtin_addressof(mutex)), owns_(owns), made_at_(where) {}
    __device__ movable_lock(movable_lock&& other) noexcept { swap(other); }

    __device__ movable_lock& operator=(movable_lock&& other) noexcept {
        movable_lock old(std::move(other));
        swap(old);
        return *this;
    }

    __device__ ~movable_lock() {
        if (owns_) Mode::unlock(*mutex_, made_at_);
    }

    __device__ bool lock_or_skip(source_location where) {
        return can_lock(where) && note(Mode::lock(*mutex_, where));
    }

    __device__ void unlock_or_skip(source_location where) {
        if (!expect(owns_, misuse::invalid_lock_state,
                    "this lock object owns nothing; check owns_lock() first", where)) {
            return;
        }
        Mode::unlock(*mutex_, where);
        owns_ = false;
    }

    /// `limit` is a duration or a time point.
    template <class Limit>
    __device__ static bool try_lock_within(Mutex& mutex, const Limit& limit, source_location where) {
        if constexpr (is_time_point<Limit>) {
            return Mode::try_lock_until(mutex, limit, where);
        } else {
            return Mode::try_lock_for(mutex, limit, where);
        }
    }

private:
    friend mutex_access;

    __device__ bool can_lock(source_location where) const {
        return expect(mutex_ != nullptr, misuse::invalid_lock_state,
                      "this lock object has no mutex; construct it from one, and do not use it after a move "
                      "or release",
                      where) &&
               expect(!owns_, misuse::invalid_lock_state,
                      "this lock object already owns its mutex; unlock it first", where);
    }

    __device__ bool note(bool has_locked) {
        owns_ = has_locked;
        return has_locked;
    }

    Mutex* mutex_ = nullptr;
    bool owns_ = false;
    source_location made_at_{};
};

}  // namespace detail

/// A movable owner of a lock on a mutex of any type.
///
/// Threads and kernels may use it. A member that locks or unlocks calls that member of the mutex, so the
/// mutex decides from how many lanes it may be called, and what further misuse it reports.
template <class Mutex>
class HIPTHREADS_ANALYSIS(scoped_lockable) unique_lock
    : public detail::movable_lock<Mutex, detail::exclusively> {
    using mode = detail::exclusively;
    using base = detail::movable_lock<Mutex, mode>;
    using place = detail::source_location;

public:
    HIPTHREADS_HOST_CANNOT_LOCK(explicit unique_lock(Mutex&))

    /// Makes an object with no mutex.
    unique_lock() = default;

    /// \{
    /// Takes over the other object's mutex. An assignment unlocks the mutex that this object owned.
    unique_lock(unique_lock&&) noexcept = default;
    unique_lock& operator=(unique_lock&&) noexcept = default;
    /// \}

    /// Unlocks the mutex if this object owns it.
    __device__ ~unique_lock() HIPTHREADS_ANALYSIS(release_capability()) {
    }  // NOLINT(modernize-use-equals-default)

    /// Locks `mutex`.
    __device__ explicit unique_lock(Mutex& mutex, place where = place::current())
        HIPTHREADS_ANALYSIS(acquire_capability(mutex))
        : base(mutex, mode::lock(mutex, where), where) {}

    /// Takes `mutex` without locking it.
    __device__ unique_lock(Mutex& mutex, defer_lock_t /*tag*/, place where = place::current()) noexcept
        HIPTHREADS_ANALYSIS(locks_excluded(mutex))
        : base(mutex, false, where) {}

    /// Takes over `mutex`, which the caller has locked.
    __device__ unique_lock(Mutex& mutex, adopt_lock_t /*tag*/, place where = place::current())
        HIPTHREADS_ANALYSIS(requires_capability(mutex))
        : base(mutex, true, where) {}

    /// Tries to lock `mutex` without waiting.
    __device__ unique_lock(Mutex& mutex, try_to_lock_t /*tag*/, place where = place::current())
        : base(mutex, mode::try_lock(mutex, where), where) {}

    /// Tries to lock `mutex` within `limit`, which is a duration or a time point.
    template <class Limit, class = typename Limit::rep>
    __device__ unique_lock(Mutex& mutex, const Limit& limit, place where = place::current())
        : base(mutex, base::try_lock_within(mutex, limit, where), where) {}

    /// Locks the mutex. Reports misuse::invalid_lock_state if this object has no mutex or already owns it.
    __device__ void lock(place where = place::current()) HIPTHREADS_ANALYSIS(acquire_capability()) {
        this->lock_or_skip(where);
    }

    /// Unlocks the mutex. Reports misuse::invalid_lock_state unless this object owns it.
    __device__ void unlock(place where = place::current()) HIPTHREADS_ANALYSIS(release_capability()) {
        this->unlock_or_skip(where);
    }
};

/// A movable owner of a reader's lock on a mutex of any type.
///
/// It is a unique_lock that calls the mutex's `lock_shared`, `unlock_shared` and their kin. Threads and
/// kernels may use it, from as many lanes as those members allow. Include `<hip/shared_mutex>` for it.
template <class Mutex>
class HIPTHREADS_ANALYSIS(scoped_lockable) shared_lock : public detail::movable_lock<Mutex, detail::sharing> {
    using mode = detail::sharing;
    using base = detail::movable_lock<Mutex, mode>;
    using place = detail::source_location;

public:
    HIPTHREADS_HOST_CANNOT_LOCK(explicit shared_lock(Mutex&))

    /// Makes an object with no mutex.
    shared_lock() = default;

    /// \{
    /// Takes over the other object's mutex. An assignment unlocks the mutex that this object owned.
    shared_lock(shared_lock&&) noexcept = default;
    shared_lock& operator=(shared_lock&&) noexcept = default;
    /// \}

    /// Unlocks the mutex if this object owns it.
    __device__ ~shared_lock() HIPTHREADS_ANALYSIS(release_capability()) {
    }  // NOLINT(modernize-use-equals-default)

    /// Locks `mutex` as a reader.
    __device__ explicit shared_lock(Mutex& mutex, place where = place::current())
        HIPTHREADS_ANALYSIS(acquire_shared_capability(mutex))
        : base(mutex, mode::lock(mutex, where), where) {}

    /// Takes `mutex` without locking it.
    __device__ shared_lock(Mutex& mutex, defer_lock_t /*tag*/, place where = place::current()) noexcept
        HIPTHREADS_ANALYSIS(locks_excluded(mutex))
        : base(mutex, false, where) {}

    /// Takes over `mutex`, which the caller has locked as a reader.
    __device__ shared_lock(Mutex& mutex, adopt_lock_t /*tag*/, place where = place::current())
        HIPTHREADS_ANALYSIS(requires_shared_capability(mutex))
        : base(mutex, true, where) {}

    /// Tries to lock `mutex` as a reader without waiting.
    __device__ shared_lock(Mutex& mutex, try_to_lock_t /*tag*/, place where = place::current())
        : base(mutex, mode::try_lock(mutex, where), where) {}

    /// Tries to lock `mutex` as a reader within `limit`, which is a duration or a time point.
    template <class Limit, class = typename Limit::rep>
    __device__ shared_lock(Mutex& mutex, const Limit& limit, place where = place::current())
        : base(mutex, base::try_lock_within(mutex, limit, where), where) {}

    /// Locks the mutex as a reader. Reports misuse::invalid_lock_state if this object has no mutex or already
    /// owns it.
    __device__ void lock(place where = place::current()) HIPTHREADS_ANALYSIS(acquire_shared_capability()) {
        this->lock_or_skip(where);
    }

    /// Unlocks the mutex. Reports misuse::invalid_lock_state unless this object owns it.
    __device__ void unlock(place where = place::current()) HIPTHREADS_ANALYSIS(release_capability()) {
        this->unlock_or_skip(where);
    }
};

template <class Mutex, class How> HIPTHREADS_GUIDE unique_lock(Mutex&, const How&) -> unique_lock<Mutex>;
template <class Mutex, class How> HIPTHREADS_GUIDE shared_lock(Mutex&, const How&) -> shared_lock<Mutex>;

/// \{
/// Exchanges two lock objects. Threads and kernels may call it, from any set of lanes.
template <class Mutex> __device__ void swap(unique_lock<Mutex>& a, unique_lock<Mutex>& b) noexcept {
    a.swap(b);
}
template <class Mutex> __device__ void swap(shared_lock<Mutex>& a, shared_lock<Mutex>& b) noexcept {
    a.swap(b);
}
/// \}

}  // namespace hipthreads
