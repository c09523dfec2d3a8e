// Users get these names from <hip/future>.
#pragma once

#include <hip/__future/future.h>
#include <hip/__thread/spawn.h>

namespace hipthreads {
namespace detail {

template <class Result> struct result_role {
    shared_state<Result>* state;

    template <bool MayBeWide, class Call> __device__ void run(Call& call) {
        if constexpr (!MayBeWide) {
            state->fill([&]() -> Result { return call.call_alone(); });
        } else if constexpr (std::is_void_v<Result>) {
            call.template call<true>();
            if (threadIdx.x == 0) state->fill([] {});
        } else {
            // One call for all the fibers, so that they run it together.
            Result value = call.template result<true>();
            if (threadIdx.x == 0) state->fill([&]() -> Result { return static_cast<Result&&>(value); });
        }
    }
};

template <class Fn, class... Args> struct async_result {
    static_assert(
        platform::result_is_known<std::decay_t<Fn>>,
        "nvcc hides the result of a __device__ lambda from the host: give it a trailing return type, as in "
        "[] __device__() -> int { ... }");
    using type = typename invoke_result<std::decay_t<Fn>, std::decay_t<Args>...>::type;
};

template <class Fn, class... Args> using async_future = future<typename async_result<Fn, Args...>::type>;

HIPTHREADS_EITHER_SIDE
template <bool MayBeWide, class Fn, class... Args>
__host__ __device__ async_future<Fn, Args...> async_as(start_order order, located_width width, Fn&& fn,
                                                       Args&&... args) {
    using result = typename async_result<Fn, Args...>::type;
    if constexpr (!std::is_void_v<result> && !std::is_reference_v<result> &&
                  !std::is_trivially_copyable_v<result>) {
        HIPTHREADS_BY_SIDE((), (platform::reject_callable();))
    }
    state_pointer<result> state(width.where);
    thread_record* const thread = detail::spawn<MayBeWide>({order}, result_role<result>{state.get()}, width,
                                                           std::forward<Fn>(fn), std::forward<Args>(args)...);
    if (thread == nullptr) return {};
    state->set_thread(thread);
    return future<result>(std::move(state));
}

template <class First, class... Rest>
__host__ __device__ auto async_in(start_order order, source_location where, First&& first, Rest&&... rest) {
    if constexpr (std::is_integral_v<std::decay_t<First>>) {
        return detail::async_as<true>(order, {static_cast<long long>(first), where},
                                      std::forward<Rest>(rest)...);
    } else {
        return detail::async_as<false>(order, {1, where}, std::forward<First>(first),
                                       std::forward<Rest>(rest)...);
    }
}

template <class First, class... Rest>
__host__ __device__ auto async_at(source_location where, First&& first, Rest&&... rest) {
    if constexpr (is_start_order<First>) {
        return detail::async_in(first, where, std::forward<Rest>(rest)...);
    } else {
        return detail::async_in({}, where, std::forward<First>(first), std::forward<Rest>(rest)...);
    }
}

}  // namespace detail

// A variadic function cannot note its caller's place, so the usual numbers of arguments have overloads.

/// \{
/// `async([order,] [width,] fn, args...)` starts a thread that runs `fn(args...)`, and returns the future of
/// its result.
///
/// The host and threads may call it, from any set of lanes. It takes the same arguments as a wthread, and
/// reports and throws as that does. There is no launch policy. If the thread has several fibers, the result
/// is that of fiber 0.
///
/// From the host, the result must be trivially copyable. With nvcc, a `__device__` lambda then needs a
/// trailing return type.
template <class Fn>
[[nodiscard]] __host__ __device__ auto async(
    Fn&& fn, detail::source_location where = detail::source_location::current()) {
    return detail::async_at(where, std::forward<Fn>(fn));
}

template <class Fn, class A>
[[nodiscard]] __host__ __device__ auto async(
    Fn&& fn, A&& a, detail::source_location where = detail::source_location::current()) {
    return detail::async_at(where, std::forward<Fn>(fn), std::forward<A>(a));
}

template <class Fn, class A, class B>
[[nodiscard]] __host__ __device__ auto async(
    Fn&& fn, A&& a, B&& b, detail::source_location where = detail::source_location::current()) {
    return detail::async_at(where, std::forward<Fn>(fn), std::forward<A>(a), std::forward<B>(b));
}

template <class Fn, class A, class B, class C>
[[nodiscard]] __host__ __device__ auto async(
    Fn&& fn, A&& a, B&& b, C&& c, detail::source_location where = detail::source_location::current()) {
    return detail::async_at(where, std::forward<Fn>(fn), std::forward<A>(a), std::forward<B>(b),
                            std::forward<C>(c));
}

template <class Fn, class A, class B, class C, class D, class... Rest>
[[nodiscard]] __host__ __device__ auto async(Fn&& fn, A&& a, B&& b, C&& c, D&& d, Rest&&... rest) {
    return detail::async_at(detail::source_location::current(), std::forward<Fn>(fn), std::forward<A>(a),
                            std::forward<B>(b), std::forward<C>(c), std::forward<D>(d),
                            std::forward<Rest>(rest)...);
}
/// \}

}  // namespace hipthreads
