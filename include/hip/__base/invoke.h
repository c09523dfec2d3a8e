#pragma once

#include <hip/__platform/platform.h>

#include <new>
#include <type_traits>
#include <utility>

namespace hipthreads::detail {

/// Any library's reference_wrapper.
template <class T, class = void> inline constexpr bool is_reference_wrapper = false;
template <class T>
inline constexpr bool is_reference_wrapper<
    T, std::enable_if_t<std::is_same_v<decltype(std::declval<const T&>().get()), typename T::type&>>> = true;

template <class Class, class Object> __device__ decltype(auto) object_of(Object&& object) {
    if constexpr (std::is_base_of_v<Class, std::decay_t<Object>>) {
        return std::forward<Object>(object);
    } else if constexpr (is_reference_wrapper<std::decay_t<Object>>) {
        return object.get();
    } else {
        return *object;
    }
}

template <class Member, class Class, class Object, class... Args>
__device__ decltype(auto) invoke_member(Member Class::* member, Object&& object, Args&&... args) {
    if constexpr (std::is_function_v<Member>) {
        return (detail::object_of<Class>(std::forward<Object>(object)).*member)(std::forward<Args>(args)...);
    } else {
        return detail::object_of<Class>(std::forward<Object>(object)).*member;
    }
}

/// std::invoke is host code before C++20.
template <class Fn, class... Args> __device__ decltype(auto) invoke(Fn&& fn, Args&&... args) {
    if constexpr (std::is_member_pointer_v<std::decay_t<Fn>>) {
        return detail::invoke_member(fn, std::forward<Args>(args)...);
    } else {
        return std::forward<Fn>(fn)(std::forward<Args>(args)...);
    }
}

// To Clang, std::invoke_result asks as host code, and so finds no __device__ operator().
template <class Fn, class... Args>
__host__ __device__ auto probe_call(int)
    -> std::enable_if<true, decltype(std::declval<Fn>()(std::declval<Args>()...))>;
template <class Fn, class... Args>
__host__ __device__ auto probe_call(long) -> std::invoke_result<Fn, Args...>;

template <class Fn, class... Args> struct invoke_result : decltype(detail::probe_call<Fn, Args...>(0)) {};

template <class T, class Given>
__host__ __device__ auto probe_construction(int)
    -> std::enable_if<true, decltype(void(::new(std::declval<void*>()) T(std::declval<Given>())))>;
template <class T, class Given>
__host__ __device__ auto probe_construction(long) -> std::enable_if<std::is_constructible_v<T, Given>>;

template <class T, class Given>
struct if_constructible : decltype(detail::probe_construction<T, Given>(0)) {};

/// Call this before device code makes a T from a Given. The device's compilation also reaches that code for
/// the host's calls, and would fail there with no word of the cure.
template <class T, class Given> __device__ constexpr void refuse_if_host_only() {
    static_assert(!platform::is_host_only<T, Given>,
                  "a thread or loop cannot capture or be given an object that only the host can copy, such "
                  "as a std::vector" HIPTHREADS_CURE_FOR_CALLABLE);
}

template <class Result, class = void> inline constexpr bool has_type = false;
template <class Result> inline constexpr bool has_type<Result, std::void_t<typename Result::type>> = true;

}  // namespace hipthreads::detail
