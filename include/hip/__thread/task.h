// A callable with its arguments, as a thread stores and runs it.
#pragma once

#include <hip/__base/invoke.h>
#include <hip/__thread/private_address.h>
#include <hip/__thread/record.h>
#include <hip/__wait/scheduler_link.h>

#include <utility>

namespace hipthreads::detail {

// An aggregate, unlike std::tuple: it is trivially copyable if its parts are, and has no host-only code.
template <std::size_t Index, class T> struct stored_argument {
    T value;
};

template <class Indices, class Fn, class... Args> struct bound_call;

template <std::size_t... Index, class Fn, class... Args>
struct bound_call<std::index_sequence<Index...>, Fn, Args...> : stored_argument<Index, Args>... {
    // Last and aligned, because nvcc makes a __host__ __device__ lambda a pointer longer on the host.
    alignas(larger(alignof(Fn), alignof(void*))) Fn fn;

    template <class... Front> static constexpr bool accepts = has_type<invoke_result<Fn, Front..., Args...>>;

    __device__ bool can_leave_lane() const {
        return (reach::of(fn).is_everyone() && ... && reach::of(stored_argument<Index, Args>::value).is_everyone());
    }

    /// As std::thread calls it: once, moving the arguments.
    template <class... Front> __device__ decltype(auto) call_alone(Front&&... front) {
        return detail::invoke(std::move(fn), std::forward<Front>(front)...,
                              std::move(stored_argument<Index, Args>::value)...);
    }

    /// The fibers share the callable, and each gets its own copy of the arguments.
    template <class... Front> __device__ void call_in_each_fiber(Front&&... front) {
        detail::invoke(fn, std::forward<Front>(front)..., Args(stored_argument<Index, Args>::value)...);
    }

    template <bool MayBeWide, class... Front> __device__ void call(Front&&... front) {
        if constexpr (MayBeWide && (std::is_copy_constructible_v<Args> && ...)) {
            call_in_each_fiber(std::forward<Front>(front)...);
        } else {
            static_cast<void>(call_alone(std::forward<Front>(front)...));
        }
    }
};

/// `Role` is what the thread does around the call: nothing, store a result, or supply a stop token.
template <class Role, bool MayBeWide, class Fn, class... Args> struct task {
    Role role;
    bound_call<std::index_sequence_for<Args...>, Fn, Args...> call;
};

struct plain_role {
    template <bool MayBeWide, class Call> __device__ void run(Call& call) { call.template call<MayBeWide>(); }
};

template <class Role, bool MayBeWide, class Fn, class... Args> __device__ void run_task(void* address) {
    using task_type = task<Role, MayBeWide, Fn, Args...>;
    auto& self = *static_cast<task_type*>(address);
    self.role.template run<MayBeWide>(self.call);
    if constexpr (!std::is_trivially_destructible_v<task_type>) {
        if constexpr (MayBeWide) sync_fibers(low_bits(this_worker().width));
        if (threadIdx.x == 0) self.~task_type();
    }
}

}  // namespace hipthreads::detail
