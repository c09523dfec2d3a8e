#pragma once

#include <hip/__platform/platform.h>

namespace hipthreads::detail {

/// A place in the user's code. As a default argument, `current()` is the place of the call.
///
/// nvcc gives the template's own place instead if its signature holds an expression, as enable_if_t and
/// decltype do. So such a template is constrained through a named trait.
struct source_location {
    const char* file;
    const char* function;
    u32 line;

    __host__ __device__ static constexpr source_location current(const char* file = __builtin_FILE(),
                                                                 const char* function = __builtin_FUNCTION(),
                                                                 u32 line = __builtin_LINE()) noexcept {
        return {file, function, line};
    }
};

/// The first parameter of a variadic call, which cannot end in a default argument: it notes the caller's
/// place.
template <class T> struct located {
    T value;
    source_location where;

    __host__ __device__ constexpr located(T given, source_location place = source_location::current())
        : value(given), where(place) {}
};

__device__ inline lane_mask active_lanes(source_location where) {
    return platform::active_lanes(where.file, where.line);
}

}  // namespace hipthreads::detail
