// The macros with plain names that common headers leave behind. No header of ours may use these names.
#pragma once

// These are not ours to mend, so they come first.
#include <cmath>

#include "../support/catch.h"
#if defined(__HIP__)
#include <hip/__platform/libhipcxx.h>
#include <hip/hip_runtime.h>

#include <rocprim/intrinsics/warp_shuffle.hpp>
#elif defined(__NVCC__)
#include <cub/util_ptx.cuh>
#endif

// clang-format off
// Qt.
#define emit
#define foreach(item, range) for (item : range)
#define forever for (;;)
#define signals public
#define slots

// <windows.h>, and the layers that stand in for it on Linux.
#define cdecl
#define far
#define hyper long long
#define interface struct
#define max(a, b) ((a) > (b) ? (a) : (b))
#define min(a, b) ((a) < (b) ? (a) : (b))
#define near
#define pascal
#define small char
#define CONST const
#define DELETE 0x10000
#define ERROR 0
#define IN
#define OPTIONAL
#define OUT

// X11.
#define index(text, letter) (strchr((text), (letter)))
#define rindex(text, letter) (strrchr((text), (letter)))
#define Above 0
#define Always 2
#define Below 1
#define Bool int
#define Complex 0
#define Convex 2
#define Expose 12
#define False 0
#define None 0L
#define Status int
#define Success 0
#define True 1
#define Unsorted 0

// Unreal Engine, Godot, Apple's <AssertMacros.h>, and the many programs that follow the Linux kernel.
#define check(condition) { if (!(condition)) __builtin_trap(); }
#define checkf(condition, ...) check(condition)
#define ensure(condition) (!!(condition))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define memalloc(size) ::engine::allocate(size)
#define memdelete(object) ::engine::destroy(object)
#define memfree(memory) ::engine::release(memory)
#define memnew(object) (new object)
#define require(condition, label) if (!(condition)) goto label
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define verify(condition) check(condition)
#define PI 3.1415926535897932f
#define TEXT(text) u##text

// <complex.h> and <sys/sysmacros.h>, and the compiler itself in its GNU modes.
#define major(device) gnu_dev_major(device)
#define minor(device) gnu_dev_minor(device)
#undef linux
#define linux 1
#undef unix
#define unix 1
#define I (__extension__ 1.0iF)
