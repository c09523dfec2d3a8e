#pragma once

#include <hip/__sync/lockable.h>

namespace hipthreads {

template <class Mutex> class HIPTHREADS_ANALYSIS(scoped_lockable) lock_guard {
    using source_location = detail::source_location;

public:
    using mutex_type = Mutex;

    __device__ explicit lock_guard(Mutex& mutex, source_location where = source_location::current())
        HIPTHREADS_ANALYSIS(acquire_capability(mutex))
        : mutex_(mutex), made_at_(where), owns_(detail::exclusively::lock(mutex, where)) {}

    __device__ lock_guard(Mutex& mutex, adopt_lock_t /*tag*/,
                          source_location where = source_location::current())
        HIPTHREADS_ANALYSIS(requires_capability(mutex))
        : mutex_(mutex), made_at_(where) {}

    HIPTHREADS_HOST_CANNOT_LOCK(explicit lock_guard(Mutex&))
    lock_guard(const lock_guard&) = delete;
    lock_guard& operator=(const lock_guard&) = delete;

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
