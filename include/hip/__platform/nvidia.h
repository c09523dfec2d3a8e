// The platform layer on NVIDIA GPUs. platform.h lists what each function does.
#pragma once

#include <hip/__platform/addresses_by_layout.h>
#include <hip/__platform/gpu.h>
#include <hip/__platform/nvidia_atomics.h>
#include <hip/__platform/nvidia_host.h>
#include <hip/__platform/nvidia_worker.h>

#include <cstdio>
#include <memory>
#include <new>
#include <string_view>
#include <type_traits>

#define HIPTHREADS_EITHER_SIDE _Pragma("nv_exec_check_disable")
#define HIPTHREADS_GUIDE
#define HIPTHREADS_HOST_CANNOT_LOCK(...)
// Such a block fits with any number of registers, and a bound only makes ptxas freer with them.
#define HIPTHREADS_LOOP_BOUNDS(lanes)

namespace hipthreads::detail::platform {

inline constexpr bool lanes_progress_alone = true;
inline constexpr bool lanes_in_lockstep = false;
inline constexpr bool may_drop_atomics = false;
inline constexpr bool prints_by_hostcall = false;
inline constexpr std::size_t default_stack_size = 16384;

__device__ inline u32 wave_size() { return 32; }

__device__ inline u32 lane_index() {
    u32 lane;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    return lane;
}

__device__ inline u64 launch_id() {
    u64 grid;
    asm("mov.u64 %0, %%gridid;" : "=l"(grid));
    return grid;
}

__device__ inline void system_fence() { __threadfence_system(); }

__device__ inline void reconverge() {}
__device__ inline lane_mask active_lanes(const char* /*file*/, u32 /*line*/) { return __activemask(); }
__device__ inline lane_mask lanes_at_hand() { return __activemask(); }

__device__ inline lane_mask ballot(lane_mask lanes, bool predicate) {
    return __ballot_sync(static_cast<u32>(lanes), predicate);
}
__device__ inline u64 broadcast(lane_mask lanes, u64 value, u32 from) {
    return __shfl_sync(static_cast<u32>(lanes), value, static_cast<int>(from));
}
__device__ inline bool try_to_sync_lanes(lane_mask lanes) {
    const u32 active = __activemask();
    __syncwarp(active);
    return (static_cast<u32>(lanes) & ~active) == 0;
}
__device__ inline void sync_lanes(lane_mask lanes) { __syncwarp(static_cast<u32>(lanes)); }

__device__ inline bool is_private(const void* address) { return __isLocal(opaque(address)) != 0; }
__device__ inline bool is_shared(const void* address) { return __isShared(opaque(address)) != 0; }
__device__ inline bool has_atomics(const void* address) { return !is_private(address); }

template <class T> __device__ T* in_global_memory(T* address) {
    __builtin_assume(::__isGlobal(address));
    return address;
}

/// nvcc would make a store for each member.
template <class T> __device__ void store_wide(T& to, const T& value) {
    static_assert(alignof(T) >= 16);
    u64 words[sizeof(T) / sizeof(u64)];
    ::memcpy(static_cast<void*>(words), __builtin_addressof(value), sizeof value);
    for (std::size_t index = 0; index < sizeof(T) / sizeof(u64); index += 2) {
        asm volatile("st.v2.b64 [%0], {%1, %2};"
                     :
                     : "l"(reinterpret_cast<u64*>(__builtin_addressof(to)) + index), "l"(words[index]),
                       "l"(words[index + 1])
                     : "memory");
    }
}

__device__ inline void prefetch(const void* address) { asm volatile("prefetch.L1 [%0];" : : "l"(address)); }

/// Only a launch can, so an ordered spawn makes one, and so does hipMemcpyToSymbol.
inline constexpr bool can_refresh_constants = false;
__device__ inline void refresh_constants() {}

__device__ inline byte_range shared_memory() {
    return {__cvta_shared_to_generic(start_of_shared_memory()), total_shared_size() - scheduler_shared_size};
}

/// An `extern __shared__` array may begin a little sooner, in the rounding, where it does no harm.
__device__ inline u32* shared_guard() {
    const u32 offset = start_of_shared_memory() + total_shared_size() - scheduler_shared_size;
    return static_cast<u32*>(__builtin_assume_aligned(__cvta_shared_to_generic(offset), 16));
}

__device__ inline bool is_in_shared_variable(const void* address) {
    const u32 size = total_shared_size() - (is_worker() ? scheduler_shared_size : 0);
    return is_shared(address) && __cvta_generic_to_shared(address) - start_of_shared_memory() < size;
}

__device__ inline void note_fibers(lane_mask fibers) { own_worker_block().fibers = fibers; }

__device__ inline void call_to_suspend(suspend_function function) { function({}); }

/// No function has this type. The first parameter is passed in the same way, and the second is ignored.
__device__ __forceinline__ void call_unseen(void (*function)(void*), void* data) {
    asm("" : "+l"(function));
    reinterpret_cast<void (*)(void*, signature<4>)>(function)(data, {});
}

__device__ __forceinline__ void assume_kernel() { __builtin_assume(gridDim.z == 1); }
__device__ __forceinline__ void mark_loop() { assume_kernel(); }
__device__ inline bool is_in_loop() {
    return dynamic_shared_size() == loop_mark && blockDim.x == wave_size();
}

inline constexpr bool overruns_stack_in_silence = false;
__device__ inline bool has_dynamic_stack() { return false; }

/// The address of a local would leave out the part of the caller's frame that lies under it.
__device__ inline u32 stack_address() {
    u64 address;
    asm volatile("stacksave.u64 %0;" : "=l"(address));
    return static_cast<u32>(address);
}

__device__ inline u32 stack_capacity(u32 configured) { return configured; }
inline constexpr u32 stack_guard_size = 0;
__device__ inline bool is_stack_guard_intact(u32 /*size*/) { return true; }

__device__ inline u64 nanoseconds() {
    u64 time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
}

__device__ inline void pause(u32 ns) { __nanosleep(ns); }

/// The device has only stdout.
__device__ inline void print_error(const char* text, std::size_t /*length*/) { printf("%s", text); }

/// nvcc gives a host function a null address in device code, and drops its calls. This stops the build only
/// if device code gets here with such a clock. A debug build would keep the branch for any clock, and there
/// the call faults instead.
HIPTHREADS_EITHER_SIDE
template <class Clock> __host__ __device__ void refuse_host_clock() {
#if defined(__CUDA_ARCH__) && !defined(__CUDACC_DEBUG__)
    decltype(Clock::now()) (*const now)() = &Clock::now;
    if (reinterpret_cast<u64>(now) == 0)
        asm volatile("hipthreads_the_device_cannot_read_a_clock_of_the_host_so_use_hip_steady_clock;");
#endif
}

[[noreturn]] __device__ inline void trap() {
    __trap();
    __builtin_unreachable();
}

/// nvcc cannot clear padding. But unless it compiles for the debugger, a copy leaves out that between
/// members.
template <class T> __device__ words_of<T> mark_copied_words() {
    const words_of<T> all = mark_all<T>(unpadded);
    words_of<T> copied{};
    ::new (static_cast<void*>(&copied)) T(*reinterpret_cast<const T*>(&all));
    return copied;
}

/// A derived class's members go in the padding at the end.
template <class T> struct followed_by_byte : T {
    char byte;
};

template <class T> __device__ words_of<T> mark_value_words() {
    struct padded {
        char byte;
        void* address;
    };
    constexpr std::size_t largest_copied_by_member = 128;
    if constexpr (std::has_unique_object_representations_v<T> || words_of<T>::count == 1) {
        return mark_all<T>(unpadded);
    } else if constexpr (std::is_trivially_copy_constructible_v<T> && !std::is_final_v<T> &&
                         sizeof(T) <= largest_copied_by_member) {
        if (mark_copied_words<padded>().words[0] == unpadded) return mark_all<T>(doubtful);
        const words_of<T> copied = mark_copied_words<T>();
        // A word may yet be the padded end of a member, unless it is the first or follows a gap. That chance
        // is taken only beside a reference, which on the device seldom names anything but a local variable.
        constexpr bool has_reference = !std::is_standard_layout_v<T> && !std::is_copy_assignable_v<T> &&
                                       !std::is_default_constructible_v<T>;
        words_of<T> marks = copied;
        for (std::size_t index = 1; index < marks.count; ++index) {
            if (!has_reference && copied.words[index] == unpadded && copied.words[index - 1] == unpadded)
                marks.words[index] = doubtful;
        }
        if (sizeof(followed_by_byte<T>) == sizeof(T)) marks.words[marks.count - 1] = 0;
        return marks;
    } else {
        return mark_all<T>(doubtful);
    }
}

/// nvcc cannot instantiate a kernel on a lambda of device code, nor on one of the host's with no
/// `__device__`, and has no trait for them. The three spellings are its own, and those of g++ and Clang as
/// the host's compiler.
template <class T> constexpr bool names_a_lambda() {
    const std::string_view name(__PRETTY_FUNCTION__);
    return name.find("lambda [") != name.npos || name.find("<lambda(") != name.npos ||
           name.find("(lambda at ") != name.npos;
}

template <class T> struct is_kernel_argument : std::bool_constant<!names_a_lambda<T>()> {};

template <class T>
inline constexpr bool can_leave_host =
    __nv_is_extended_host_device_lambda_closure_type(T) ||
    (std::is_trivially_copyable_v<T> &&
     (__nv_is_extended_device_lambda_closure_type(T) || is_kernel_argument<T>::value));

template <template <class...> class Template, class... Parts>
struct is_kernel_argument<Template<Parts...>>
    : std::bool_constant<(
          (__nv_is_extended_device_lambda_closure_type(Parts) || is_kernel_argument<Parts>::value) && ...)> {
};

template <class T> inline constexpr bool can_name_kernel = is_kernel_argument<T>::value;

template <class T, class = void> inline constexpr bool is_standard_container = false;
template <class T>
inline constexpr bool is_standard_container<
    T, std::enable_if_t<std::is_same_v<typename T::allocator_type, std::allocator<typename T::value_type>>>> =
    true;

/// nvcc cannot be asked on which side a constructor runs, so this knows the two usual cases. Only a function
/// of the host's can define an extended lambda.
template <class T, class Given>
inline constexpr bool is_host_only =
    is_standard_container<T> ||
    (__nv_is_extended_device_lambda_closure_type(T) && !std::is_trivially_copyable_v<T>);

template <class Callable>
inline constexpr bool result_is_known = !__nv_is_extended_device_lambda_closure_type(Callable) ||
                                        __nv_is_extended_device_lambda_with_preserved_return_type(Callable);

}  // namespace hipthreads::detail::platform
