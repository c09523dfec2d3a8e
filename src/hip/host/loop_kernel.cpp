#include <hip/__parallel/loop_kernel.h>

#include <algorithm>

#include "capture.h"
#include "runtime.h"

namespace hipthreads::detail {
namespace {

/// Every call of the library that waits or makes a thread has a frame. Where the depth of the calls is not
/// known, as through a pointer, no stack is stated; the kernel then has the registers of the hungriest
/// function that it may reach, and the scheduler's take at least 64.
bool needs_workers(const backend::kernel_needs& needs) {
    return needs.stack != 0 || needs.shared_memory != 0 || needs.registers >= 64;
}

}  // namespace

bool host::try_to_run_loop(const void* kernel, loop_launcher launch, void* loop, u64 count) {
    constexpr u32 block_lanes = 256;
    constexpr u64 most_blocks = 1 << 22;  // AMD counts a grid's lanes in 32 bits.
    const held_record keeps_runtime(&reserve(0));
    // A launch would break the capture, which a thread does not.
    if (needs_workers(backend::needs_of(kernel)) || is_captured(nullptr)) return false;
    device_runtime& runtime = device_runtime::of(*keeps_runtime);
    const auto blocks = static_cast<u32>(std::min((count - 1) / block_lanes + 1, most_blocks));
    {
        const auto kept = runtime.keep_resources();
        runtime.threads().throw_if_over();
        const u32 width = runtime.resources().shape().wave_size;
        runtime.resources().with_stack_of_threads([&] {
            check(launch(loop, dim3(blocks), dim3(width, block_lanes / width)), "the launch of a loop",
                  no_code_advice);
        });
    }
    const relaxed_capture capture;
    check(hipStreamSynchronize(nullptr), "a loop, or the default stream's work before it");
    return true;
}

}  // namespace hipthreads::detail
