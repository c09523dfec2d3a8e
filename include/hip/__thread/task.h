// A callable with its arguments, as a thread stores and runs it.
#pragma once

#include <hip/__base/invoke.h>
#include <hip/__thread/record.h>
#include <hip/__wait/private_address.h>
#include <hip/__wait/sync_fibers.h>

#include <utility>

namespace hipthreads::detail {

// An aggregate, unlike std::tuple: it is trivially copyable if its parts are, and has no host-only code.
template <std::size_t Index, class T> struct stored_argument {
    T value;
};

/// Asking a generic lambda whether it takes an argument can be an error in its body.
template <class Fn, class = void> inline constexpr bool has_one_signature = !std::is_class_v<Fn>;
template <class Fn>
inline constexpr bool has_one_signature<Fn, std::void_t<decltype(&Fn::operator())>> = true;

template <class Arg> inline constexpr bool is_bulky = sizeof(Arg) > 256 && std::is_trivially_copyable_v<Arg>;
template <class Arg> using copy_unless_bulky = std::conditional_t<is_bulky<Arg>, const Arg&, Arg>;

template <class Indices, class Fn, class... Args> struct bound_call;

template <std::size_t... Index, class Fn, class... Args>
struct bound_call<std::index_sequence<Index...>, Fn, Args...> : stored_argument<Index, Args>... {
    // Last and aligned, because nvcc makes a __host__ __device__ lambda a pointer longer on the host.
    alignas(larger(alignof(Fn), alignof(void*))) Fn fn;

    template <class... Front> static constexpr bool accepts = has_type<invoke_result<Fn, Front..., Args...>>;

    __device__ bool can_leave_lane() const {
        return (reach::of(fn).is_everyone() && ... &&
                reach::of(stored_argument<Index, Args>::value).is_everyone());
    }

    __device__ void warn_if_doubtful(source_location where) const {
        detail::warn_if_doubtful(fn, where);
        (detail::warn_if_doubtful(stored_argument<Index, Args>::value, where), ...);
    }

    /// As std::thread calls it: once, moving the arguments.
    template <class... Front> __device__ decltype(auto) call_alone(Front&&... front) {
        return detail::invoke(std::move(fn), std::forward<Front>(front)...,
                              std::move(stored_argument<Index, Args>::value)...);
    }

    template <class... Front> __device__ static constexpr bool only_reads_bulky_arguments() {
        if constexpr ((is_bulky<Args> || ...) && has_one_signature<Fn>) {
            return has_type<invoke_result<Fn&, Front..., copy_unless_bulky<Args>...>>;
        } else {
            return false;
        }
    }

    /// The fibers share the callable, and each gets its own copy of the arguments, unless it cannot tell.
    template <class... Front> __device__ decltype(auto) call_in_each_fiber(Front&&... front) {
        if constexpr (only_reads_bulky_arguments<Front...>()) {
            return detail::invoke(
                fn, std::forward<Front>(front)...,
                static_cast<copy_unless_bulky<Args>>(stored_argument<Index, Args>::value)...);
        } else {
            return detail::invoke(fn, std::forward<Front>(front)...,
                                  Args(stored_argument<Index, Args>::value)...);
        }
    }

    template <bool MayBeWide, class... Front> __device__ decltype(auto) result(Front&&... front) {
        if constexpr (MayBeWide && (std::is_copy_constructible_v<Args> && ...)) {
            return call_in_each_fiber(std::forward<Front>(front)...);
        } else {
            return call_alone(std::forward<Front>(front)...);
        }
    }

    template <bool MayBeWide, class... Front> __device__ void call(Front&&... front) {
        static_cast<void>(result<MayBeWide>(std::forward<Front>(front)...));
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

/// Returns false if the copies of the arguments, which are in this frame, would not fit on the stack.
template <bool MayBeWide, class Task> __device__ HIPTHREADS_OUTLINED bool try_to_run_large(Task& self) {
    if (!has_stack_beyond_caller()) return false;
    self.role.template run<MayBeWide>(self.call);
    return true;
}

template <class Role, bool MayBeWide, class Fn, class... Args> __device__ void run_task(void* address) {
    using task_type = task<Role, MayBeWide, Fn, Args...>;
    auto& self = *static_cast<task_type*>(address);
    if constexpr ((sizeof(Args) + ... + 0) <= 1024) {
        self.role.template run<MayBeWide>(self.call);
    } else if (!detail::try_to_run_large<MayBeWide>(self)) {
        report_fatal(misuse::out_of_resources,
                     "the arguments of the thread made here do not fit on its stack; take them by const "
                     "reference, or raise HIPTHREADS_STACK_SIZE",
                     this_worker_thread().made_at);
    }
    if constexpr (!std::is_trivially_destructible_v<task_type>) {
        if constexpr (MayBeWide) sync_fibers(low_bits(this_worker().width));
        if (threadIdx.x == 0) self.~task_type();
    }
}

}  // namespace hipthreads::detail
