// Programs written for hipThreads expect libhipcxx's chrono and swap. It is optional.
#pragma once

// Where it has this file, it may refuse to compile for any other GPU.
#if !__has_include(<hip/std/detail/libcxx/include/chrono>) || !defined(__HIP_DEVICE_COMPILE__) || defined(__gfx908__) || \
    defined(__gfx90a__) || defined(__gfx942__) || defined(__gfx1100__) || defined(__gfx1101__)
#if __has_include(<hip/std/chrono>)
#include <hip/std/chrono>
#include <hip/std/utility>
#endif
#endif
