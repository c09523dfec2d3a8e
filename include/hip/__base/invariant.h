// Checks of the library's own logic. Its sanitizer builds define HIPTHREADS_CHECKS_INVARIANTS.
#pragma once

#include <hip/__platform/platform.h>

#ifdef HIPTHREADS_CHECKS_INVARIANTS

#define HIPTHREADS_TEXT_OF(number) #number
#define HIPTHREADS_BROKEN_AT(line)                            \
    "hipThreads FATAL: the library has a fault: at " __FILE__ \
    ":" HIPTHREADS_TEXT_OF(line) ", this does not hold: "

/// The condition must make no atomic access of its own, as that could order what a release build does not.
#define HIPTHREADS_INVARIANT(...) \
    ((__VA_ARGS__) ? void()       \
                   : ::hipthreads::detail::trap_with(HIPTHREADS_BROKEN_AT(__LINE__) #__VA_ARGS__ "\n"))

namespace hipthreads::detail {

template <std::size_t Size> __device__ HIPTHREADS_OUTLINED void trap_with(const char (&text)[Size]) {
    platform::print_error(text, Size - 1);
    platform::trap();
}

}  // namespace hipthreads::detail

#else
#define HIPTHREADS_INVARIANT(...) static_cast<void>(false && (__VA_ARGS__))
#endif
