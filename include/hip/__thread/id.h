// Users get these names from <hip/thread>.
#pragma once

#include <hip/__wait/caller.h>

#include <functional>
#include <ostream>
#include <string>

#ifdef __cpp_impl_three_way_comparison
#include <compare>
#endif

namespace hipthreads::detail {

/// Users know this class as wthread::id.
class thread_id {
public:
    /// Makes the id of no thread, which orders before all others and prints as 0.
    constexpr thread_id() = default;

    /// \private Only the library makes the id of a thread.
    __host__ __device__ constexpr explicit thread_id(lane_id value) : value_(value) {}

private:
    __host__ __device__ friend constexpr lane_id number_of(thread_id id) noexcept { return id.value_; }

    lane_id value_ = 0;
};

// These are not hidden friends, as programs also call them by their qualified names.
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
/// \{
/// Compares two ids of threads. The host, threads and kernels may call it, from any set of lanes.
using detail::operator==;
using detail::operator!=;
using detail::operator<;
using detail::operator<=;
using detail::operator>;
using detail::operator>=;
/// \}
#ifdef __cpp_impl_three_way_comparison
/// Compares two ids of threads in C++20. It has the same callers as the other comparisons.
using detail::operator<=>;
#endif
}  // namespace hipthreads

// Without these declarations, libhipcxx's own operators would hide the comparisons in its namespace.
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

/// Lets the id of a thread be a key in a hash table.
template <> struct std::hash<hipthreads::detail::thread_id> {
    /// Returns the hash of `id`. The host, threads and kernels may call it, from any set of lanes.
    __host__ __device__ std::size_t operator()(hipthreads::detail::thread_id id) const noexcept {
        return number_of(id);
    }
};
