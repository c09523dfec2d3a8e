// Users get these names from <hip/mutex>.
#pragma once

#include <hip/__sync/lockable.h>

namespace hipthreads {

/// Holds a mutex of any type until the end of its scope.
///
/// Threads and kernels may use it. It calls the mutex's `lock`, so it is for one lane of a wave at a time,
/// and reports the same misuse. For many lanes, use with_lock().
template <class Mutex> class HIPTHREADS_ANALYSIS(scoped_lockable) lock_guard {
    using source_location = detail::source_location;

public:
    /// This is the type of the mutex.
    using mutex_type = Mutex;

    /// Locks `mutex`.
    __device__ explicit lock_guard(Mutex& mutex, source_location where = source_location::current())
        HIPTHREADS_ANALYSIS(acquire_capability(mutex))
        : mutex_(mutex), made_at_(where), owns_(detail::exclusively::lock(mutex, where)) {}

    /// Takes over `mutex`, which the caller has locked.
    __device__ lock_guard(Mutex& mutex, adopt_lock_t /*tag*/,
                          source_location where = source_location::current())
        HIPTHREADS_ANALYSIS(requires_capability(mutex))
        : mutex_(mutex), made_at_(where) {}

    HIPTHREADS_HOST_CANNOT_LOCK(explicit lock_guard(Mutex&))
    lock_guard(const lock_guard&) = delete;
    lock_guard& operator=(const lock_guard&) = delete;

    /// Unlocks the mutex.
    __device__ ~lock_guard() HIPTHREADS_ANALYSIS(release_capability()) {
        if (owns_) detail::exclusively::unlock(mutex_, made_at_);
    }

private:
    Mutex& mutex_;
    source_location made_at_;
    bool owns_ = true;  // This is false if the lock was skipped as misuse.
};

template <class Mutex> HIPTHREADS_GUIDE lock_guard(Mutex&) -> lock_guard<Mutex>;

}  // namespace hipthreads
