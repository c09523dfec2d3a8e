// `lock`, `try_lock` and `scoped_lock` take several locks at once.
//
// Users get these names from <hip/mutex>.
#pragma once

#include <hip/__base/invoke.h>
#include <hip/__sync/lockable.h>
#include <hip/__wait/together.h>

namespace hipthreads {
namespace detail {

/// Calls `action` on the lockable at `index`.
template <class Action, class... Lockables>
__device__ bool apply_at(int index, Action action, Lockables&... all) {
    int position = 0;
    return ((position++ == index && action(all)) || ...);
}

/// Tries each lockable but the one at `held` (-1 for none). Returns -1 if all are then locked. Otherwise it
/// unlocks them all, and returns the index of the first that failed.
template <class... Lockables>
__device__ int try_lock_others(int held, source_location where, Lockables&... all) {
    constexpr int count = sizeof...(all);
    const auto try_one = [where](auto& one) { return exclusively::try_lock(one, where); };
    const auto unlock_one = [where](auto& one) {
        exclusively::unlock(one, where);
        return true;
    };
    int failed = 0;
    while (failed < count && (failed == held || detail::apply_at(failed, try_one, all...))) ++failed;
    if (failed == count) return -1;
    for (int index = 0; index < count; ++index) {
        if (index < failed || index == held) detail::apply_at(index, unlock_one, all...);
    }
    return failed;
}

/// Blocks on one lockable only while it holds none, so that no order of arguments can deadlock. Returns false
/// if the call was skipped as misuse.
template <class... Lockables> __device__ bool lock_all(source_location where, Lockables&... all) {
    const auto lock_one = [where](auto& one) { return exclusively::lock(one, where); };
    const void* const addresses[] = {detail::address_of(all)...};
    const bool is_logged = lock_order::is_on();
    const u32 held_before = is_logged ? lock_order::count_held() : 0;
    int next = 0;
    for (u32 attempt = 0; next != -1; ++attempt) {
        if (attempt != 0) step_aside(attempt);
        if (!detail::apply_at(next, lock_one, all...)) return false;
        const int held = next;
        next = detail::try_lock_others(held, where, all...);
        if (next != -1 && !expect(addresses[next] != addresses[held], misuse::recursive_lock,
                                  "the same mutex is given twice; pass each mutex once", where)) {
            return false;
        }
    }
    if (is_logged) lock_order::note_group(lock_order::count_held() - held_before);
    return true;
}

/// A single lockable does not need to have a try_lock.
template <class Lockable> __device__ bool lock_all(source_location where, Lockable& only) {
    return exclusively::lock(only, where);
}

template <class... Mutexes> struct only_mutex {};
template <class Mutex> struct only_mutex<Mutex> {
    /// This is the type of the mutex, and exists only if there is just one.
    using mutex_type = Mutex;
};

template <class... Mutexes> struct mutex_references {
    __device__ void unlock(source_location /*where*/) {}
};
template <class First, class... Rest> struct mutex_references<First, Rest...> {
    __device__ explicit mutex_references(First& head, Rest&... tail) : first(head), rest{tail...} {}
    __device__ void unlock(source_location where) {
        rest.unlock(where);
        exclusively::unlock(first, where);
    }

    First& first;
    mutex_references<Rest...> rest;
};

}  // namespace detail

// A variadic function cannot note its caller's source location, so the usual argument counts have overloads.

/// \{
/// Locks all the arguments, in a way that no order of them can deadlock.
///
/// Threads and kernels may call it, from one lane of a wave at a time. The arguments are mutexes or lock
/// objects of any type. It reports what their `lock` does, and misuse::recursive_lock if a mutex that is not
/// recursive is given twice.
template <class A, class B>
__device__ void lock(A& a, B& b, detail::source_location&& where = detail::source_location::current())
    HIPTHREADS_ANALYSIS(acquire_capability(a, b)) HIPTHREADS_UNANALYSED {
    detail::lock_all(where, a, b);
}

template <class A, class B, class C>
__device__ void lock(A& a, B& b, C& c, detail::source_location&& where = detail::source_location::current())
    HIPTHREADS_ANALYSIS(acquire_capability(a, b, c)) HIPTHREADS_UNANALYSED {
    detail::lock_all(where, a, b, c);
}

template <class A, class B, class C, class D, class... Rest>
__device__ void lock(A& a, B& b, C& c, D& d, Rest&... rest) {
    detail::lock_all(detail::source_location::current(), a, b, c, d, rest...);
}
/// \}

/// \{
/// Tries to lock all the arguments, in their order.
///
/// It returns -1 with all of them locked, or the index of the first that failed with none locked. Threads and
/// kernels may call it, from any set of lanes.
template <class A, class B>
__device__ int try_lock(A& a, B& b, detail::source_location&& where = detail::source_location::current()) {
    return detail::try_lock_others(-1, where, a, b);
}

template <class A, class B, class C, class... Rest> __device__ int try_lock(A& a, B& b, C& c, Rest&... rest) {
    return detail::try_lock_others(-1, detail::source_location::current(), a, b, c, rest...);
}
/// \}

/// A scoped_lock of no mutexes, which does nothing. The one for `First, Rest...` is the one that locks.
template <class... Mutexes> class scoped_lock {
public:
    /// \{
    /// Does nothing.
    scoped_lock() = default;
    __device__ explicit scoped_lock(adopt_lock_t /*tag*/) {}
    /// \}

    scoped_lock(const scoped_lock&) = delete;
    scoped_lock& operator=(const scoped_lock&) = delete;
};

/// Holds one or more mutexes of any type until the end of its scope.
///
/// Threads and kernels may use it, from one lane of a wave at a time.
template <class First, class... Rest>
class HIPTHREADS_ANALYSIS(scoped_lockable) scoped_lock<First, Rest...>
    : public detail::only_mutex<First, Rest...> {
    using place = detail::source_location;

public:
    /// Locks all the mutexes as hip::lock() does, and reports the same misuse.
    __device__ explicit scoped_lock(First& first, Rest&... rest, place where = place::current())
        HIPTHREADS_ANALYSIS(acquire_capability(HIPTHREADS_EACH(first, rest)))
        : mutexes_(first, rest...), made_at_(where), owns_(detail::lock_all(where, first, rest...)) {}

    /// Takes over the mutexes, which the caller has locked.
    __device__ explicit scoped_lock(adopt_lock_t /*tag*/, First& first, Rest&... rest,
                                    place where = place::current())
        HIPTHREADS_ANALYSIS(requires_capability(HIPTHREADS_EACH(first, rest)))
        : mutexes_(first, rest...), made_at_(where) {}

    HIPTHREADS_HOST_CANNOT_LOCK(explicit scoped_lock(First&, Rest&...))
    scoped_lock(const scoped_lock&) = delete;
    scoped_lock& operator=(const scoped_lock&) = delete;

    /// Unlocks the mutexes.
    __device__ ~scoped_lock() HIPTHREADS_ANALYSIS(release_capability()) {
        if (owns_) mutexes_.unlock(made_at_);
    }

private:
    detail::mutex_references<First, Rest...> mutexes_;
    place made_at_;
    bool owns_ = true;  // This is false if the lock was skipped as misuse.
};

template <class... Mutexes> HIPTHREADS_GUIDE scoped_lock(Mutexes&...) -> scoped_lock<Mutexes...>;
template <class... Mutexes>
HIPTHREADS_GUIDE scoped_lock(adopt_lock_t, Mutexes&...) -> scoped_lock<Mutexes...>;

}  // namespace hipthreads
