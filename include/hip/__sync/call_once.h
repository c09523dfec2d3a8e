// Users get these names from <hip/mutex>.
#pragma once

#include <hip/__base/invoke.h>
#include <hip/__sync/with_lock.h>

namespace hipthreads {

class once_flag;

/// Calls `fn(args...)`, unless a call with this flag has already done so.
///
/// Threads and kernels may call it, from any set of lanes. All of them return after `fn` has returned, and
/// see what it wrote. `fn` must not wait for another lane of its wave. It reports misuse::recursive_lock if
/// `fn` calls it again with the same flag.
template <class Fn, class... Args>
__device__ void call_once(detail::located<once_flag&> flag, Fn&& fn, Args&&... args);

/// Records whether call_once() has run its function. It may be in the same kinds of memory as a hip::mutex.
class once_flag {
    template <class Fn, class... Args>
    friend __device__ void call_once(detail::located<once_flag&> flag, Fn&& fn, Args&&... args);

    __device__ bool is_done() const {
        return detail::anywhere::load<detail::order::acquire, detail::scope::device>(is_done_) != 0;
    }

    detail::lock_word word_;
    detail::u32 is_done_ = 0;
};

template <class Fn, class... Args>
__device__ void call_once(detail::located<once_flag&> flag, Fn&& fn, Args&&... args) {
    once_flag& once = flag.value;
    if (once.is_done()) return;
    const auto first_call = [&] {
        if (once.is_done()) return;
        static_cast<void>(detail::invoke(std::forward<Fn>(fn), std::forward<Args>(args)...));
        detail::anywhere::store<detail::order::release, detail::scope::device>(once.is_done_, 1);
    };
    detail::run_locked(once.word_, first_call, flag.where);
}

}  // namespace hipthreads
