// The platform layer on the CPU back end. platform.h lists what each function does.
#pragma once

#include <hip/__platform/constant_of_both_sides.h>
#include <hip/__platform/types.h>
#include <hip/cpu_atomics.h>
#include <hip/cpu_device.h>

#if defined(__clang__) && __clang_major__ < 15
#error \
    "hipthreads needs Clang 15 or later, or g++ 12 or later. Debian 12's clang++ is 14: use its clang++-15 or g++"
#elif defined(__clang__)
#include <hip/__platform/addresses_by_type.h>
#else
#include <hip/__platform/addresses_by_layout.h>
#endif

#include <cstdio>
#include <stdexcept>
#include <type_traits>

#define HIPTHREADS_SHARES_GLOBALS 1
#define HIPTHREADS_PER_MODULE __attribute__((visibility("hidden")))
#define HIPTHREADS_EITHER_SIDE
#define HIPTHREADS_GUIDE
#define HIPTHREADS_HOST_CANNOT_LOCK(...)
#define HIPTHREADS_LOOP_BOUNDS(lanes) __launch_bounds__(lanes)
#define HIPTHREADS_BY_SIDE(on_device, on_host) \
    if (::hipthreads::cpu::in_kernel()) {      \
        HIPTHREADS_UNWRAP on_device            \
    } else {                                   \
        HIPTHREADS_UNWRAP on_host              \
    }

namespace hipthreads::detail::platform {

inline constexpr bool lanes_progress_alone = false;
inline constexpr bool lanes_in_lockstep = false;
inline constexpr bool may_drop_atomics = true;
inline constexpr bool prints_by_hostcall = true;  // Both as on AMD, so that they can be tested.
inline constexpr std::size_t default_stack_size = cpu::default_stack_size;

using cpu::active_lanes;
using cpu::ballot;
using cpu::broadcast;
using cpu::dynamic_shared;
using cpu::lane_index;
using cpu::lanes_at_hand;
using cpu::launch_id;
using cpu::nanoseconds;
using cpu::pause;
using cpu::stack_address;
using cpu::trap;
using cpu::wave_size;

static_assert(sizeof(worker_block) <= cpu::block_memory_size);
inline worker_block& own_worker_block() { return *static_cast<worker_block*>(cpu::block_memory()); }
inline bool is_worker() { return own_worker_block().platform_word != 0; }
inline void call_to_suspend(suspend_function function) { function({}); }
inline void call_unseen(void (*function)(void*), void* data) { function(data); }

inline void reconverge() {}
inline void sync_lanes(lane_mask lanes) { ballot(lanes, true); }
inline bool try_to_sync_lanes(lane_mask lanes) {
    sync_lanes(lanes);
    return true;
}

template <order O, scope S>
inline constexpr cpu::ordering ordering{static_cast<int>(O), S == scope::system   ? cpu::scope::system
                                                             : S == scope::device ? cpu::scope::device
                                                                                  : cpu::scope::block};

template <order O, scope S, class T> T load(const T* word) { return cpu::atomic_load(word, ordering<O, S>); }
template <order O, scope S, class T> void store(T* word, T value) {
    cpu::atomic_store(word, value, ordering<O, S>);
}
template <order O, scope S, class T> T fetch_add(T* word, T value) {
    return cpu::atomic_add(word, cpu::drops_atomics_at(word) ? 0 : value, ordering<O, S>);
}
template <order O, scope S, class T> T fetch_or(T* word, T value) {
    return cpu::atomic_or(word, cpu::drops_atomics_at(word) ? 0 : value, ordering<O, S>);
}
template <order O, scope S, class T> T fetch_and(T* word, T value) {
    return cpu::atomic_and(word, value, ordering<O, S>);
}
template <order O, scope S, class T> T fetch_max(T* word, T value) {
    return cpu::atomic_max(word, value, ordering<O, S>);
}
template <order O, scope S, class T> T exchange(T* word, T value) {
    return cpu::atomic_exchange(word, value, ordering<O, S>);
}
template <order O, scope S, class T> T compare_exchange(T* word, T expected, T desired) {
    return cpu::atomic_compare_exchange(word, expected, cpu::drops_atomics_at(word) ? expected : desired,
                                        ordering<O, S>);
}

template <class T> T peek(const T* word) { return cpu::peek(word, cpu::scope::system); }
template <class T> T load_own(const T* word) { return cpu::peek(word, cpu::scope::block); }
template <class T> void store_own(T* word, T value) { store<order::relaxed, scope::device>(word, value); }

template <scope S, class T> void acquire_after(const T* /*word*/) { cpu::fence(ordering<order::acquire, S>); }
template <scope S = scope::device> void release_fence() { cpu::fence(ordering<order::release, S>); }
inline void full_fence() { __threadfence(); }
inline void system_fence() { __threadfence_system(); }

template <class Clock> void refuse_host_clock() {}

HIPTHREADS_OUTLINED inline void reject_callable() {
    throw std::invalid_argument(
        "hipThreads: a thread or loop of the host's takes a trivially copyable lambda or function object, "
        "and its arguments and result must be trivially copyable too" HIPTHREADS_CURE_FOR_CALLABLE);
}

inline void print_error(const char* text, std::size_t /*length*/) { std::fputs(text, stderr); }

inline hipError_t allocate_from_pool(void** memory, std::size_t bytes, hipStream_t stream) {
    return hipMallocAsync(memory, bytes, stream);
}
inline hipError_t allocate_workspace(void** memory, std::size_t bytes, hipStream_t stream,
                                     u64 /*kept_bytes*/) {
    return hipMallocAsync(memory, bytes, stream);
}
inline hipError_t free_to_pool(void* memory, hipStream_t stream) { return hipFreeAsync(memory, stream); }
inline void trim_pool() {}
inline bool failed_allocation_waits() { return cpu::has_memory_limit(); }

// As on AMD, so that they can be tested.
inline constexpr bool overruns_stack_in_silence = true;
inline bool has_dynamic_stack() { return true; }
inline constexpr bool reads_stack_limit_at_launch = true;

inline std::size_t most_kept_scratch() noexcept {
    std::size_t bytes = 0;
    return hipDeviceGetLimit(&bytes, hipExtLimitScratchCurrent) == hipSuccess ? bytes : 0;
}

inline hipError_t set_most_kept_scratch(std::size_t bytes) noexcept {
    return hipDeviceSetLimit(hipExtLimitScratchCurrent, bytes);
}

/// The size is not known here, so every kernel is taken to have some.
template <class... Parameters>
hipError_t get_shared_size(std::size_t* bytes, void (* /*kernel*/)(Parameters...)) {
    *bytes = 256;
    return hipSuccess;
}

inline constexpr hipDeviceAttribute_t most_shared_memory = hipDeviceAttributeMaxSharedMemoryPerBlock;
template <class Kernel> hipError_t allow_dynamic_shared(Kernel /*kernel*/, u32 /*bytes*/) {
    return hipSuccess;
}

inline std::size_t shared_size_to_mark_loop(std::size_t /*of_variables*/) { return 0; }
inline void assume_kernel() {}
// Each lane of the block marks it.
inline void mark_loop() { __atomic_store_n(&own_worker_block().backend_word, 1, __ATOMIC_RELAXED); }
inline bool is_in_loop() { return __atomic_load_n(&own_worker_block().backend_word, __ATOMIC_RELAXED) != 0; }

template <class Constant> using device_constant = constant_of_both_sides<Constant>;

template <class... Parameters> auto launchable(void (*kernel)(Parameters...)) { return kernel; }

template <class Kernel>
hipError_t launch(Kernel kernel, dim3 grid, dim3 block, void** arguments, std::size_t shared_size,
                  hipStream_t stream, bool /*leaves_room*/) {
    return ::hipLaunchKernel(platform::launchable(kernel), grid, block, arguments, shared_size, stream);
}

inline bool may_be_host_memory(const void* address) { return cpu::is_pinned(address); }
/// The time of the host's answer would change the course of a run under a seed.
inline bool is_known_device_memory(const void* address) { return cpu::is_seeded && !cpu::is_pinned(address); }
inline bool has_atomics(const void* /*address*/) { return true; }

template <class T> T* in_global_memory(T* address) { return address; }

template <class T> void store_wide(T& to, const T& value) { to = value; }
inline void prefetch(const void* /*address*/) {}

inline constexpr bool can_refresh_constants = false;
inline void refresh_constants() {}

/// `__shared__` is thread_local, so it is all the thread-local storage of this program or library.
HIPTHREADS_PER_MODULE inline byte_range shared_memory() {
    static thread_local char anchor;
    static const cpu::storage_layout layout = cpu::thread_storage_around(&anchor);
    return {reinterpret_cast<void*>(reinterpret_cast<u64>(&anchor) - layout.offset), layout.size};
}

inline bool is_private(const void* address) { return cpu::is_private(address); }

inline bool is_shared(const void* address) {
    const byte_range all = shared_memory();
    return reinterpret_cast<u64>(address) - reinterpret_cast<u64>(all.data) < all.size ||
           reinterpret_cast<u64>(address) - reinterpret_cast<u64>(dynamic_shared()) <
               cpu::position->dynamic_shared_size;
}

inline bool is_in_shared_variable(const void* address) { return is_shared(address); }

/// `extern __shared__` does not compile.
inline constexpr bool has_dynamic_shared_memory = false;
inline u32* shared_guard() { return nullptr; }
inline void note_fibers(lane_mask /*fibers*/) {}

inline u32 stack_capacity(u32 configured) { return configured; }
inline constexpr u32 stack_guard_size = 0;
inline bool is_stack_guard_intact(u32 /*size*/) { return true; }

template <class State> HIPTHREADS_PER_MODULE State& device_state() {
    static const std::size_t offset = cpu::reserve_device_state(sizeof(State));
    return *reinterpret_cast<State*>(cpu::device_state() + offset);
}

inline stall_rule first_stall_rule() { return {cpu::stall_nanoseconds(), cpu::is_stall_fatal() ? 1U : 0U}; }

#ifndef __clang__
template <class T> words_of<T> mark_value_words() {
    auto object = __builtin_bit_cast(bytes_of<T>, mark_all<T>(unpadded));
    __builtin_clear_padding(reinterpret_cast<T*>(&object));
    return __builtin_bit_cast(words_of<T>, object);
}
#endif

template <class T> inline constexpr bool can_leave_host = std::is_trivially_copyable_v<T>;
template <class T> inline constexpr bool can_name_kernel = true;
template <class T, class Given> inline constexpr bool is_host_only = false;
template <class Callable> inline constexpr bool result_is_known = true;

}  // namespace hipthreads::detail::platform
