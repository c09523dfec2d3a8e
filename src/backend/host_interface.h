// What the host's runtime needs beyond HIP's portable calls, from a back end's host.cpp.
#pragma once

#include <hip/__host/error.h>

#include <memory>
#include <optional>

namespace hipthreads::detail {

namespace backend {

using scheduler_kernel = void (*)(u32);

struct runtime_traits {
    const char* queue_setting;  ///< What sets the number of hardware queues, which streams share.
    bool waits_for_kernels_at_exit;
    bool holds_back_output;     ///< What the device prints, until a stream is synchronised.
    bool launches_hold_stacks;  ///< See scheduler_shape.
    bool reset_frees_lasting_memory;
    bool loading_waits_for_kernels;
};

extern const runtime_traits traits;

/// The dynamic __shared__ memory to launch the scheduler with.
std::size_t dynamic_shared_size();

/// The bytes of stack that the linker has worked out for a lane. They are 0 where it could not.
struct stack_needs {
    u32 of_scheduler;
    u32 of_other_kernels;
};

/// This must come before the kernel's first launch. Throws if it cannot run threads.
stack_needs load(scheduler_kernel kernel);

/// Whether a worker can read stale __constant__ memory and textures after a copy, until any kernel is
/// launched.
bool needs_launch_to_see_copies();

using private_stream = std::shared_ptr<std::remove_pointer_t<hipStream_t>>;

/// A stream on the current device that does not block, with a hardware queue of its own where there is a way.
/// Only the stream of the resident workers `is_urgent`.
private_stream make_private_stream(bool is_urgent);

/// If there is no way: how many queues such streams share with the user's.
std::optional<u32> queues_shared_with_user();

/// The error that has stopped the kernel on `stream`, or else hipSuccess or hipErrorNotReady. It never
/// blocks.
hipError_t look_for_fault(hipStream_t stream) noexcept;

/// Whether all workers are resident by default.
bool wants_fixed_pool();

/// Coherent host memory that, where the back end allows, a reset leaves readable.
struct lasting_memory {
    static void* allocate(std::size_t bytes);
    void operator()(void* memory) const noexcept;
};

/// One that differs for each allocation. The result is hipErrorInvalidValue if there is none at that address.
hipError_t get_allocation_number(const void* allocation, u64* number) noexcept;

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
