// The platform layer on AMD GPUs. platform.h lists what each function does.
#pragma once

#include <hip/__platform/addresses_by_type.h>
#include <hip/__platform/amd_host.h>
#include <hip/__platform/amd_pool.h>
#include <hip/__platform/amd_suspend.h>
#include <hip/__platform/gpu.h>

#include <type_traits>

#if __clang_major__ < 20
#error \
    "hipthreads needs Clang 20 or later, as in ROCm 7.0: this one compiles __shared__ variables in the functions that a thread calls to a trap"
#endif

#define HIPTHREADS_EITHER_SIDE

// Before Clang 22 a deduction guide is host code unless marked; from then on the mark is deprecated.
#if __clang_major__ < 22
#define HIPTHREADS_GUIDE __host__ __device__
#else
#define HIPTHREADS_GUIDE
#endif
#define HIPTHREADS_LOOP_BOUNDS(lanes) __launch_bounds__(lanes)

// This is only for the device's compilation, in which nothing but host code picks the overload. In the
// host's, a lambda with no mark would pick it too.
#ifdef __HIP_DEVICE_COMPILE__
#define HIPTHREADS_HOST_CANNOT_LOCK(...)             \
    template <class... Any>                          \
    __host__ __VA_ARGS__ __attribute__((unavailable( \
        "the host cannot lock; call this in a kernel, or in the __device__ lambda of a thread or loop")));
#else
#define HIPTHREADS_HOST_CANNOT_LOCK(...)
#endif

namespace hipthreads::detail::platform {

inline constexpr bool lanes_progress_alone = false;
inline constexpr bool lanes_in_lockstep = true;
inline constexpr bool may_drop_atomics = true;
inline constexpr bool prints_by_hostcall = true;
inline constexpr std::size_t default_stack_size = 16384;

__device__ inline u32 wave_size() { return __builtin_amdgcn_wavefrontsize(); }
__device__ inline u32 lane_index() { return __lane_id(); }
__device__ inline u64 launch_id() { return reinterpret_cast<u64>(__builtin_amdgcn_dispatch_ptr()); }

/// Must follow each fence, barrier, sleep and clock read. Clang 19 to 22 do not restore EXEC after a
/// divergent loop or branch if only such scalar instructions come before the next restore. They may then
/// reload vector registers there, for too few lanes or none. Inline assembly counts as reading EXEC, so the
/// restore stays.
__device__ HIPTHREADS_AMD_LEAF void keep_exec_restore() { asm volatile(""); }

__device__ inline void reconverge() {
    __builtin_amdgcn_wave_barrier();
    keep_exec_restore();
}
__device__ inline lane_mask active_lanes(const char* /*file*/, u32 /*line*/) { return __ballot(1); }
__device__ inline lane_mask lanes_at_hand() { return __ballot(1); }
__device__ inline lane_mask ballot(lane_mask /*lanes*/, bool predicate) { return __ballot(predicate); }

__device__ inline u64 broadcast(lane_mask /*lanes*/, u64 value, u32 from) {
    const auto half = [from](u64 bits) -> u64 {
        return static_cast<u32>(__builtin_amdgcn_readlane(static_cast<int>(bits), static_cast<int>(from)));
    };
    return half(value) | half(value >> 32) << 32;
}

__device__ inline void sync_lanes(lane_mask /*lanes*/) {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
    keep_exec_restore();
}

__device__ inline bool try_to_sync_lanes(lane_mask lanes) {
    sync_lanes(lanes);
    return true;
}

template <scope S>
inline constexpr int hip_scope = S == scope::wave     ? __MEMORY_SCOPE_WVFRNT
                                 : S == scope::block  ? __MEMORY_SCOPE_WRKGRP
                                 : S == scope::device ? __MEMORY_SCOPE_DEVICE
                                                      : __MEMORY_SCOPE_SYSTEM;

/// Must follow each fence that releases. On gfx9 that may start a write-back of the L2 cache, and Clang drops
/// the wait for it if no other access is under way (LLVM's pull request 178316 mends that). This wait stays.
__device__ inline void await_write_back() {
#ifdef __GFX9__
    constexpr int for_vector_memory_alone = 0x0f70;
    __builtin_amdgcn_s_waitcnt(for_vector_memory_alone);
#endif
    keep_exec_restore();
}

/// So on gfx9 an access that releases to the device or the host is a fence, and then the access without that.
#ifdef __GFX9__
template <order O, scope S>
inline constexpr bool releases_apart = (O == order::release || O == order::acq_rel) && S >= scope::device;
#else
template <order O, scope S> inline constexpr bool releases_apart = false;
#endif

template <order O, scope S>
inline constexpr int order_of_access = static_cast<int>(!releases_apart<O, S> ? O
                                                        : O == order::acq_rel ? order::acquire
                                                                              : order::relaxed);

template <scope S = scope::device> __device__ void release_fence() {
    S == scope::system ? __builtin_amdgcn_fence(__ATOMIC_RELEASE, "")
                       : __builtin_amdgcn_fence(__ATOMIC_RELEASE, "agent");
    await_write_back();
}

template <order O, scope S> __device__ void before_access() {
    if constexpr (releases_apart<O, S>) release_fence<S>();
}

template <order O, scope S, class T> __device__ T load(const T* word) {
    return __scoped_atomic_load_n(word, static_cast<int>(O), hip_scope<S>);
}
template <order O, scope S, class T> __device__ void store(T* word, T value) {
    before_access<O, S>();
    __scoped_atomic_store_n(word, value, order_of_access<O, S>, hip_scope<S>);
}
template <order O, scope S, class T> __device__ T fetch_add(T* word, T value) {
    before_access<O, S>();
    return __scoped_atomic_fetch_add(word, value, order_of_access<O, S>, hip_scope<S>);
}
template <order O, scope S, class T> __device__ T fetch_or(T* word, T value) {
    before_access<O, S>();
    return __scoped_atomic_fetch_or(word, value, order_of_access<O, S>, hip_scope<S>);
}
template <order O, scope S, class T> __device__ T fetch_and(T* word, T value) {
    before_access<O, S>();
    return __scoped_atomic_fetch_and(word, value, order_of_access<O, S>, hip_scope<S>);
}
template <order O, scope S, class T> __device__ T fetch_max(T* word, T value) {
    before_access<O, S>();
    return __scoped_atomic_fetch_max(word, value, order_of_access<O, S>, hip_scope<S>);
}
template <order O, scope S, class T> __device__ T exchange(T* word, T value) {
    before_access<O, S>();
    return __scoped_atomic_exchange_n(word, value, order_of_access<O, S>, hip_scope<S>);
}
template <order O, scope S, class T> __device__ T compare_exchange(T* word, T expected, T desired) {
    before_access<O, S>();
    __scoped_atomic_compare_exchange_n(word, &expected, desired, false, order_of_access<O, S>,
                                       __ATOMIC_RELAXED, hip_scope<S>);
    return expected;
}
template <class T> __device__ T peek(const T* word) { return load<order::relaxed, scope::system>(word); }
template <class T> __device__ T load_own(const T* word) { return load<order::relaxed, scope::wave>(word); }
/// To the device, because gfx942 has several L2 caches, and other waves' atomics do not pass through this
/// one.
template <class T> __device__ void store_own(T* word, T value) {
    store<order::relaxed, scope::device>(word, value);
}

template <scope S, class T> __device__ void acquire_after(const T* /*word*/) {
    if constexpr (S == scope::system) {
        __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "");
    } else {
        __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "agent");
    }
    keep_exec_restore();
}

__device__ inline void full_fence() {
    __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent");
    await_write_back();
}
__device__ __forceinline__ void call_unseen(void (*function)(void*), void* data) { function(data); }

__device__ inline u32 stack_address() {
    u32 here = 0;
    here = static_cast<u32>(reinterpret_cast<u64>(&here));
    return here;
}

__device__ inline void system_fence() {
    __threadfence_system();
    await_write_back();
}

using flat_pointer = const __attribute__((address_space(0))) void*;

__device__ inline bool is_private(const void* address) {
    return __builtin_amdgcn_is_private((flat_pointer)address);
}
__device__ inline bool is_shared(const void* address) {
    return __builtin_amdgcn_is_shared((flat_pointer)address);
}
__device__ inline bool has_atomics(const void* address) { return !is_private(address); }

template <class T> __device__ T* in_global_memory(T* address) {
    return (T*)(__attribute__((address_space(1))) T*)address;
}

template <class T> __device__ void store_wide(T& to, const T& value) { to = value; }
__device__ inline void prefetch(const void* /*address*/) {}

/// The scalar cache is otherwise emptied only between kernels.
inline constexpr bool can_refresh_constants = true;
__device__ inline void refresh_constants() {
#ifdef __HIP_DEVICE_COMPILE__
    asm volatile("s_dcache_inv\n" HIPTHREADS_AMD_WAIT : : : "memory");
#endif
}

__device__ inline byte_range shared_memory() {
    // From a nonzero offset, because the optimiser takes offset zero for a null pointer.
    constexpr u32 offset = 16;
    auto* inside = (char*)(__attribute__((address_space(3))) char*)offset;
    return {inside - offset, dispatch().group_segment_size - scheduler_shared_size};
}

__device__ inline u32* shared_guard() {
    const byte_range variables = shared_memory();
    return reinterpret_cast<u32*>(static_cast<char*>(variables.data) + (variables.size + 3) / 4 * 4);
}

__device__ inline void note_fibers(lane_mask /*fibers*/) {}

__device__ __forceinline__ void assume_kernel() {
    const bool is_on_worker = is_worker();
    __builtin_assume(!is_on_worker);
}
__device__ __forceinline__ void mark_loop() { assume_kernel(); }
__device__ inline bool is_in_loop() {
    return dispatch().group_segment_size % loop_mark_period == loop_mark && blockDim.x == wave_size();
}

inline constexpr bool overruns_stack_in_silence = true;
__device__ inline bool has_dynamic_stack() {
    constexpr u32 properties = 14;
    constexpr u32 uses_dynamic_stack = 1 << 11;
    return (dispatch().kernel_descriptor[properties] & uses_dynamic_stack) != 0;
}

inline constexpr u32 stack_guard_size = 1024;
inline constexpr u32 stack_guard_pattern = 0x5afe'57ac;

/// Older runtimes give less than was asked for.
__device__ inline u32 stack_capacity(u32 /*configured*/) {
    return dispatch().private_segment_size / 16 * 16 - stack_guard_size;
}

using stack_quad = __attribute__((ext_vector_type(4))) u32;

__device__ inline auto* stack_guard() {
    return (__attribute__((address_space(5))) stack_quad*)(u64)stack_capacity(0);
}

__device__ inline bool is_stack_guard_intact(u32 size) {
    asm volatile("" : : : "memory");
    stack_quad changed = 0;
#pragma unroll 4
    for (u32 index = 0; index < size / sizeof changed; ++index)
        changed |= stack_guard()[index] ^ stack_guard_pattern;
    return (changed.x | changed.y | changed.z | changed.w) == 0;
}

// The rate is fixed for each architecture, and the runtime's query for it returns 0 on some cards.
#ifdef __gfx90a__
inline constexpr u64 nanoseconds_per_tick = 40;
#else
inline constexpr u64 nanoseconds_per_tick = 10;
#endif

__device__ inline u64 nanoseconds() {
    const u64 now = static_cast<u64>(wall_clock64()) * nanoseconds_per_tick;
    keep_exec_restore();
    return now;
}

__device__ inline void pause(u32 ns) {
    // s_sleep takes only a constant, in units of 64 clocks: about 30 ns.
    for (; ns >= 4000; ns -= 4000) __builtin_amdgcn_s_sleep(127);
    for (; ns >= 500; ns -= 500) __builtin_amdgcn_s_sleep(16);
    __builtin_amdgcn_s_sleep(1);
    keep_exec_restore();
}

/// A message is a run of words. One at a time takes half the registers that the call for strings does.
__device__ HIPTHREADS_OUTLINED inline u64 append_to_message(u64 message, u64 word, bool is_last) {
    return __ockl_fprintf_append_args(message, 1, word, 0, 0, 0, 0, 0, 0, is_last);
}

/// On stderr, as assert does: the host buffers stdout, and the trap may abort it.
__device__ inline void print_error(const char* text, std::size_t length) {
    constexpr u64 format = '%' | 's' << 8;
    u64 message = append_to_message(__ockl_fprintf_stderr_begin(), format, false);
    HIPTHREADS_ROLLED
    for (u32 done = 0; done <= length; done += sizeof(u64)) {
        u64 word = 0;
        __builtin_memcpy(&word, text + done, sizeof word);
        message = append_to_message(message, word, done + sizeof word > length);
    }
}

/// Clang does so by itself.
template <class Clock> __device__ void refuse_host_clock() {}

[[noreturn]] __device__ HIPTHREADS_AMD_LEAF void trap() { __builtin_trap(); }

template <class T> inline constexpr bool can_leave_host = std::is_trivially_copyable_v<T>;
template <class T> inline constexpr bool can_name_kernel = true;

/// std::declval is host code.
template <class T> __device__ T&& device_value();

template <class T, class Given>
__device__ auto probe_on_device(int) -> decltype(void(T(platform::device_value<Given>())), std::false_type());
template <class T, class Given> __device__ std::true_type probe_on_device(long);

template <class T, class Given>
inline constexpr bool is_host_only =
    std::is_constructible_v<T, Given> && decltype(platform::probe_on_device<T, Given>(0))::value;
template <class Callable> inline constexpr bool result_is_known = true;

}  // namespace hipthreads::detail::platform
