// A back end's host.cpp supplies these, which the host's runtime needs beyond HIP's portable calls.
#pragma once

#include <hip/__host/error.h>

#include <memory>
#include <optional>

namespace hipthreads::detail {

namespace backend {

using scheduler_kernel = void (*)(u32);

struct runtime_traits {
    const char* queue_setting;  ///< This setting gives the number of hardware queues, which streams share.
    bool waits_for_kernels_at_exit;
    bool holds_back_output;     ///< The device's output appears only when a stream is synchronised.
    bool launches_hold_stacks;  ///< See scheduler_shape.
    bool reset_frees_lasting_memory;
    bool loading_waits_for_kernels;
};

extern const runtime_traits traits;

/// Returns how much dynamic __shared__ memory to launch the scheduler with.
std::size_t dynamic_shared_size();

/// The linker has worked out that a lane needs this many bytes of stack. A size is 0 where it could not.
struct stack_needs {
    u32 of_scheduler;
    u32 of_other_kernels;
};

/// This must come before the kernel's first launch. It throws if the kernel cannot run threads.
stack_needs load(scheduler_kernel kernel);

/// Returns whether a worker can read stale __constant__ memory and textures after a copy, until any kernel is
/// launched.
bool needs_launch_to_see_copies();

using private_stream = std::shared_ptr<std::remove_pointer_t<hipStream_t>>;

/// Makes a non-blocking stream on the current device, with a hardware queue of its own where there is a way.
/// Only the stream of the resident workers `is_urgent`.
private_stream make_private_stream(bool is_urgent);

/// Returns how many queues the private streams share with the user's, or nothing if they have their own.
std::optional<u32> queues_shared_with_user();

/// Returns the error that has stopped the kernel on `stream`, or else hipSuccess or hipErrorNotReady. It
/// never blocks.
hipError_t look_for_fault(hipStream_t stream) noexcept;

/// Returns whether all workers are resident by default.
bool wants_fixed_pool();

/// Returns whether a run must repeat exactly, so that the host's clock may decide nothing for the device.
bool follows_seed();

/// Allocates coherent host memory that, where the back end allows, a reset leaves readable.
struct lasting_memory {
    static void* allocate(std::size_t bytes);
    void operator()(void* memory) const noexcept;
};

/// Gets a number that differs for each allocation. Returns hipErrorInvalidValue if none is at that address.
hipError_t get_allocation_number(const void* allocation, u64* number) noexcept;

/// Returns whether the host could change a word that the device reads at that address.
bool is_host_memory(const void* address) noexcept;

/// Returns the device whose kernels a free of that allocation waits for.
std::optional<int> device_of(const void* allocation) noexcept;

/// The host calls this between two polls.
void relax();

/// The host calls this before it posts a thread, if it has a handle to no other. `stream` is the scheduler's.
void before_only_thread(hipStream_t stream);

/// The runtime calls this after the static destructors, if no scheduler is up.
void end_of_program() noexcept;

}  // namespace backend

// The runtime supplies these, and each back end's hipDeviceReset, hipFree and hipHostFree call them first.

/// Prints a message and returns false if the reset must be refused.
bool prepare_for_reset() noexcept;

/// Waits for the scheduler here, where a stall can be seen. CUDA would wait under a lock that launches need.
void prepare_for_free(const void* memory) noexcept;

}  // namespace hipthreads::detail
