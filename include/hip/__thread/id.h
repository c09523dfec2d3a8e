#pragma once

#include <hip/__wait/caller.h>

#include <functional>
#include <ostream>
#include <string>

#ifdef __cpp_impl_three_way_comparison
#include <compare>
#endif

namespace hipthreads::detail {

/// wthread::id. Each fiber has its own; the default one orders first and prints as 0.
class thread_id {
public:
    constexpr thread_id() = default;
    __host__ __device__ constexpr explicit thread_id(lane_id value) : value_(value) {}

private:
    __host__ __device__ friend constexpr lane_id number_of(thread_id id) noexcept { return id.value_; }

    lane_id value_ = 0;
};

// Not hidden friends, as programs also call them by their qualified names.
// clang-format off
__host__ __device__ constexpr bool operator==(thread_id a, thread_id b) noexcept { return number_of(a) == number_of(b); }
__host__ __device__ constexpr bool operator!=(thread_id a, thread_id b) noexcept { return number_of(a) != number_of(b); }
__host__ __device__ constexpr bool operator< (thread_id a, thread_id b) noexcept { return number_of(a) <  number_of(b); }
__host__ __device__ constexpr bool operator<=(thread_id a, thread_id b) noexcept { return number_of(a) <= number_of(b); }
__host__ __device__ constexpr bool operator> (thread_id a, thread_id b) noexcept { return number_of(a) >  number_of(b); }
__host__ __device__ constexpr bool operator>=(thread_id a, thread_id b) noexcept { return number_of(a) >= number_of(b); }
// clang-format on

#ifdef __cpp_impl_three_way_comparison
__host__ __device__ constexpr auto operator<=>(thread_id a, thread_id b) noexcept {
    return number_of(a) <=> number_of(b);
}
#endif

/// As text, so that the stream's base and locale do not change it.
template <class Char, class Traits>
std::basic_ostream<Char, Traits>& operator<<(std::basic_ostream<Char, Traits>& out, thread_id id) {
    return out << std::to_string(number_of(id)).c_str();
}

}  // namespace hipthreads::detail

namespace hipthreads {
using detail::operator==;
using detail::operator!=;
using detail::operator<;
using detail::operator<=;
using detail::operator>;
using detail::operator>=;
#ifdef __cpp_impl_three_way_comparison
using detail::operator<=>;
#endif
}  // namespace hipthreads

// Or libhipcxx's own operators would hide them there.
namespace cuda {
using hipthreads::detail::operator==;
using hipthreads::detail::operator!=;
using hipthreads::detail::operator<;
using hipthreads::detail::operator<=;
using hipthreads::detail::operator>;
using hipthreads::detail::operator>=;
#ifdef __cpp_impl_three_way_comparison
using hipthreads::detail::operator<=>;
#endif
}  // namespace cuda

template <> struct std::hash<hipthreads::detail::thread_id> {
    __host__ __device__ std::size_t operator()(hipthreads::detail::thread_id id) const noexcept {
        return number_of(id);
    }
};
