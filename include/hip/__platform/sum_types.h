// Any library's optional and variant, whose unused bytes may be an old address.
#pragma once

#include <type_traits>

namespace hipthreads::detail::platform {

template <class T, class = void> inline constexpr bool is_optional = false;
template <class T> inline constexpr bool is_optional<T, std::void_t<decltype(&T::has_value)>> = true;

template <class T, class = void> inline constexpr bool is_variant = false;
template <class T>
inline constexpr bool is_variant<T, std::void_t<decltype(&T::valueless_by_exception)>> = true;

template <class T> inline constexpr bool is_sum_type = is_optional<T> || is_variant<T>;

}  // namespace hipthreads::detail::platform
