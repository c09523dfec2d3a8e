#include <hip/__host/guards.h>
#include <hip/__host/settings.h>

#include <chrono>
#include <new>
#include <thread>

#include "../host_interface.h"
#include "sanitizer_calls.h"

namespace hipthreads::detail::backend {

const runtime_traits traits{"HIPTHREADS_CPU_QUEUES", false, false, true, false, false};

std::size_t dynamic_shared_size() { return 0; }
stack_needs load(scheduler_kernel /*kernel*/) { return {}; }

/// As on NVIDIA, so that its ways are tested. They depend on the host's timing, so under a seed it is as on
/// AMD, and so it is with AMD's shared queues.
bool needs_launch_to_see_copies() { return !cpu::is_seeded && !settings::get().cpu_queues; }

std::optional<u32> queues_shared_with_user() {
    return needs_launch_to_see_copies() ? std::optional(settings::get().cuda_queues) : std::nullopt;
}

private_stream make_private_stream(bool /*is_urgent*/) {
    hipStream_t stream = nullptr;
    HIPTHREADS_CHECK(cpu::create_private_stream(&stream));
    return {stream, stream_destroyer()};
}

hipError_t look_for_fault(hipStream_t stream) noexcept { return hipStreamQuery(stream); }

/// Growth depends on the host's timing, and ThreadSanitizer finds no race between the threads of one worker.
bool wants_fixed_pool() { return cpu::is_seeded || cpu::has_thread_sanitizer(); }
bool follows_seed() { return cpu::is_seeded; }

void* lasting_memory::allocate(std::size_t bytes) { return ::operator new(bytes, std::align_val_t{4096}); }
void lasting_memory::operator()(void* memory) const noexcept {
    ::operator delete(memory, std::align_val_t{4096});
}

hipError_t get_allocation_number(const void* allocation, u64* number) noexcept {
    return cpu::get_allocation_number(allocation, number);
}

bool is_host_memory(const void* address) noexcept { return cpu::is_pinned(address); }
std::optional<int> device_of(const void* allocation) noexcept { return cpu::device_of(allocation); }

/// The host shares its cores with the device.
void relax() { std::this_thread::yield(); }

/// Under a seed a thread should find the scheduler as a launch leaves it, not part-way through its idling.
void before_only_thread(hipStream_t stream) {
    using namespace std::chrono_literals;
    const auto limit = std::chrono::steady_clock::now() + 200ms;
    while (cpu::is_seeded && hipStreamQuery(stream) == hipErrorNotReady &&
           std::chrono::steady_clock::now() < limit)
        std::this_thread::sleep_for(100us);
}

void end_of_program() noexcept {}

}  // namespace hipthreads::detail::backend
