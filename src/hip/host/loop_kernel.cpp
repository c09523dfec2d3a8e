#include <hip/__parallel/loop_kernel.h>

#include <algorithm>

#include "runtime.h"
#include "user_streams.h"

namespace hipthreads::detail {
struct idle_thread {
    __device__ void operator()() const {}
};

namespace {

/// Every call of the library that needs a worker has a frame. Where the depth of the calls is not known, as
/// with recursion, no stack is stated; but then the reporter's registers count, which are more than these.
bool needs_workers(const backend::kernel_needs& needs) {
    return needs.stack != 0 || needs.shared_memory != 0 || needs.registers > 32;
}

}  // namespace

bool host::try_to_run_loop(const void* kernel, loop_launcher launch, void* loop, u64 count,
                           source_location where) {
    constexpr u32 block_lanes = 256;
    constexpr u64 most_blocks = 1 << 22;  // AMD counts a grid's lanes in 32 bits.
    const held_record keeps_runtime(&reserve(0));
    // A launch would break the capture, which a thread does not.
    if (needs_workers(backend::needs_of(kernel)) || is_captured(nullptr)) return false;
    device_runtime& runtime = device_runtime::of(*keeps_runtime);
    const auto blocks = static_cast<u32>(std::min((count - 1) / block_lanes + 1, most_blocks));
    const relaxed_capture capture;
    // Earlier work that never ends is reported for a thread that it holds.
    if (hipStreamQuery(nullptr) == hipErrorNotReady)
        join(*spawn<false>({}, plain_role{}, {1, where}, idle_thread{}));
    {
        const auto kept = runtime.keep_live_resources();
        const u32 width = runtime.resources().shape().wave_size;
        runtime.resources().with_stack_of_threads([&] {
            check(launch(loop, dim3(blocks), dim3(width, block_lanes / width)), "the launch of a loop",
                  no_code_advice);
        });
    }
    const hipError_t result = hipStreamSynchronize(nullptr);
    if (result != hipSuccess) trace_buffer::write_before_death();
    check(result, "a loop", "", where);
    return true;
}

}  // namespace hipthreads::detail
