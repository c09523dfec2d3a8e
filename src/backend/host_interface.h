// What the host's runtime needs beyond HIP's portable calls, from a back end's host.cpp.
#pragma once

#include <hip/__platform/platform.h>

#include <optional>

namespace hipthreads::detail {

inline constexpr const char* no_code_advice =
    "if there is no code for this GPU, build the program and the archive for it (CMAKE_HIP_ARCHITECTURES or "
    "CMAKE_CUDA_ARCHITECTURES); before main, the code may not be loaded yet";

namespace backend {

using scheduler_kernel = void (*)(u32);

struct runtime_traits {
    bool has_queues_by_priority;  ///< Streams share hardware queues only with those of their own priority.
    const char* queue_setting;    ///< What sets the number of those queues. Null if there are none.
    bool waits_for_kernels_at_exit;
    bool reset_frees_lasting_memory;
};

extern const runtime_traits traits;

/// The dynamic __shared__ memory to launch the scheduler with.
std::size_t dynamic_shared_size();

/// Before its first launch. Throws if it cannot run threads.
void load(scheduler_kernel kernel);

struct kernel_needs {
    std::size_t stack;
    std::size_t shared_memory;
    int registers;
};

kernel_needs needs_of(const void* kernel);

/// Then the limit can be lowered right after a launch. Elsewhere a change waits for running kernels.
bool reads_stack_limit_at_launch();

/// Against the recording of an event.
bool has_slow_queries();

/// Whether all workers are resident by default.
bool wants_fixed_pool();

/// Coherent host memory that, where the back end allows, a reset leaves readable.
struct lasting_memory {
    static void* allocate(std::size_t bytes);
    void operator()(void* memory) const noexcept;
};

/// A number that changes if the device is reset, which frees `allocation`.
u64 context_of(const void* allocation) noexcept;

/// Whether the host could change a word that the device reads there.
bool is_host_memory(const void* address) noexcept;

/// The device whose kernels a free of that allocation waits for.
std::optional<int> device_of(const void* allocation) noexcept;

/// Between two polls by the host.
void relax();

/// Before the host posts a thread, if it has a handle to no other. `stream` is the scheduler's.
void before_only_thread(hipStream_t stream);

/// After the static destructors, if no scheduler is up.
void end_of_program() noexcept;

}  // namespace backend

// The runtime supplies these, and each back end's hipDeviceReset, hipFree and hipHostFree call them first.

/// False, with a message, if the reset must be refused.
bool prepare_for_reset() noexcept;

/// Waits for the scheduler where a stall can be seen. CUDA would wait under a lock that launches need.
void prepare_for_free(const void* memory) noexcept;

}  // namespace hipthreads::detail
