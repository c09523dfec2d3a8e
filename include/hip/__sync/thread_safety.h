#pragma once

/// Expands to one of Clang's thread-safety attributes, for -Wthread-safety.
#if __has_attribute(capability)
#define HIPTHREADS_ANALYSIS(...) __attribute__((__VA_ARGS__))
#else
#define HIPTHREADS_ANALYSIS(...)
#endif

/// Expands to the arguments of such an attribute, which can include a pack only from Clang 21 on.
#if defined(__clang__) && __clang_major__ >= 21
#define HIPTHREADS_EACH(first, rest) first, rest...  // NOLINT(bugprone-macro-parentheses)
#else
#define HIPTHREADS_EACH(first, rest) first
#endif

/// Marks the library's own code that locks and unlocks where the analysis cannot follow.
#define HIPTHREADS_UNANALYSED HIPTHREADS_ANALYSIS(no_thread_safety_analysis)
