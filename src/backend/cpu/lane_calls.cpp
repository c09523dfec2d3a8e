// The calls of <hip/cpu_device.h>, which a running lane makes.
#include <hip/__host/settings.h>
#include <hip/cpu_device.h>
#include <hip/cpu_kernel.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#include "block_runner.h"
#include "device.h"
#include "thread_storage.h"
#include "timeline.h"

namespace hipthreads::cpu {
namespace {

std::uint64_t exchange(std::uint64_t lanes, std::uint64_t value, unsigned from) {
    block_runner& block = block_runner::current();
    if (block.own_wave().exchange(lane_index(), lanes, value, from)) block.order_lanes(lanes);
    block.run_others();
    return block.own_wave().result_for(lane_index());
}

bool is_alone(std::uint64_t lanes) { return (lanes & (lanes - 1)) == 0; }

}  // namespace

__thread const lane_position* position = nullptr;
__thread running_thread thread_here{};
__thread unsigned steps_until_switch = 0;
bool is_seeded = false;
bool drops_host_atomics = false;

void refuse_host() {
    throw std::logic_error(
        "hipThreads: the host called device code, such as a lock; call it in a kernel, or in the __device__ "
        "lambda of a thread or loop");
}

std::uint64_t active_lanes(const char* file, unsigned line) {
    expect_kernel();
    block_runner& block = block_runner::current();
    block.own_wave().ask_who_is_active(lane_index(), file, line);
    block.run_others();
    return block.own_wave().result_for(lane_index());
}

std::uint64_t lanes_at_hand() {
    block_runner& block = block_runner::current();
    block.own_wave().ask_who_is_at_hand(lane_index(), __builtin_return_address(0));
    block.run_others();
    return block.own_wave().result_for(lane_index());
}

std::uint64_t ballot(std::uint64_t lanes, bool predicate) {
    if (is_alone(lanes)) return predicate ? lanes : 0;
    return exchange(lanes, predicate ? 1 : 0, wave::everyone);
}

std::uint64_t broadcast(std::uint64_t lanes, std::uint64_t value, unsigned from) {
    return is_alone(lanes) ? value : exchange(lanes, value, from);
}

void sync_block() {
    block_runner& block = block_runner::current();
    block.own_wave().wait_for_block(lane_index());
    block.run_others();
}

void pause(unsigned nanoseconds) { block_runner::current().pause(nanoseconds); }

void switch_lanes() {
    steps_until_switch = timeline::steps_between_switches();
    if (in_kernel()) pause(0);
}

unsigned choose(unsigned count) { return static_cast<unsigned>(timeline::choose(count, 0)); }

std::uint64_t nanoseconds() { return timeline::now(); }

std::uint64_t stall_nanoseconds() {
    return static_cast<std::uint64_t>(detail::settings::get().stall_seconds * 1e9);
}
bool is_stall_fatal() { return detail::settings::get().is_stall_fatal; }

void trap() {
    std::fflush(stdout);
    block_runner::current().trap();
}

unsigned stack_address() {
    return static_cast<unsigned>(
        block_runner::current().own_coroutine().offset_on_stack(__builtin_frame_address(0)));
}

bool is_private(const void* address) { return block_runner::current().own_coroutine().is_on_stack(address); }

storage_layout thread_storage_around(const void* variable) {
    storage_layout found{};
    for_each_thread_storage([&](const void* data, std::size_t size) {
        const std::size_t offset =
            reinterpret_cast<std::uintptr_t>(variable) - reinterpret_cast<std::uintptr_t>(data);
        if (offset < size) found = {offset, size};
    });
    return found;
}

std::size_t reserve_device_state(std::size_t size) {
    constexpr std::size_t alignment = 128;
    static std::atomic<std::size_t> reserved{0};
    const std::size_t offset =
        reserved.fetch_add((size + alignment - 1) / alignment * alignment, std::memory_order_relaxed);
    if (offset + size > device::state_size)
        std::abort();  // The library's own state has outgrown the constant.
    return offset;
}

}  // namespace hipthreads::cpu
