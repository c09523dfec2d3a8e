// This header has what the CPU back end gives to code that runs in a kernel.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned along_x = 1, unsigned along_y = 1, unsigned along_z = 1)
        : x(along_x), y(along_y), z(along_z) {}
};

namespace hipthreads::cpu {

inline constexpr std::size_t default_stack_size = 128 << 10;

inline constexpr std::size_t block_memory_size = 512;

/// ThreadSanitizer sees a block's lanes as this many threads. With three, two lanes are told apart whenever
/// their distance is a power of two, as it is in a reduction or a scan.
inline constexpr unsigned lane_sets = 3;

namespace timeline {
struct turn;
}  // namespace timeline

struct lane_position {
    dim3 thread;
    dim3 block;
    dim3 block_size;
    dim3 grid_size;
    unsigned lane;
    unsigned set;       ///< It says which of ThreadSanitizer's threads the lane is.
    bool has_siblings;  ///< Its kernel's block, or its thread, has other lanes.
    unsigned wave_size;
    std::uint64_t launch;
    char* device_state;
    void* block_memory;
    timeline::turn* turn;
    void* dynamic_shared;
    std::size_t dynamic_shared_size;
};

/// This is the position of the running lane. It is null on the host.
extern __thread const lane_position* position;

inline bool in_kernel() { return position != nullptr; }

[[noreturn]] void refuse_host();
/// Throws std::logic_error on the host. A GPU's compiler would have refused the call, but this one cannot
/// tell.
inline void expect_kernel() {
    if (!in_kernel()) refuse_host();
}

inline unsigned wave_size() { return position->wave_size; }
inline unsigned lane_index() { return position->lane; }
inline std::uint64_t launch_id() { return position->launch; }
inline void* dynamic_shared() { return position->dynamic_shared; }
/// This memory is zero when a kernel starts. It is for the library, which on a GPU uses dynamic __shared__
/// memory.
inline void* block_memory() {
    expect_kernel();
    return position->block_memory;
}

/// The scheduler tells this of the thread that runs on this OS thread. Its width is 0 if there is none.
struct running_thread {
    unsigned width;
    void (*report)(const char* what, const char* file, const char* function, unsigned line);
};

extern __thread running_thread thread_here;

inline void expect_no_thread(const char* what, const char* file, const char* function, unsigned line) {
    if (thread_here.width != 0) thread_here.report(what, file, function, line);
}

/// A GPU's block has 32 lanes at least, so in a narrower thread it is misuse to rely on being one.
inline void expect_whole_block(const char* what, const char* file, const char* function, unsigned line) {
    if (thread_here.width < 32) expect_no_thread(what, file, function, line);
}

/// Parks the lane until its siblings have parked or ended. Those at the same place are the active lanes.
std::uint64_t active_lanes(const char* file, unsigned line);
/// Parks the lane until its siblings have parked, paused or ended. The result is those that called this from
/// the same instruction, which then go on together.
std::uint64_t lanes_at_hand();
std::uint64_t ballot(std::uint64_t lanes, bool predicate);
std::uint64_t broadcast(std::uint64_t lanes, std::uint64_t value, unsigned from);
void sync_block();

/// Lets other lanes and blocks run.
void pause(unsigned nanoseconds);
std::uint64_t nanoseconds();
[[noreturn]] void trap();

/// Set once, before the first kernel runs.
extern bool is_seeded;
extern __thread unsigned steps_until_switch;
void switch_lanes();

/// A number below `count` that the seed or for_each_order chooses. With neither, it is 0.
unsigned choose(unsigned count);

/// Before each atomic access. It keeps a spinning lane from starving its block, and is where a seed decides.
[[gnu::no_sanitize_thread]] inline void interleave() {
    if (steps_until_switch-- == 0) switch_lanes();
}

/// Within the lane's own stack, so that as on a GPU it is the same for all lanes at one depth.
unsigned stack_address();
bool is_private(const void* address);

struct storage_layout {
    std::size_t offset;  ///< The variable that was asked about begins here.
    std::size_t size;
};

/// Describes the thread-local storage of the program or library that holds `variable`.
storage_layout thread_storage_around(const void* variable);

/// Each device has zeroed memory for the library's state. Returns an offset into it.
std::size_t reserve_device_state(std::size_t size);
inline char* device_state() { return position->device_state; }

std::optional<int> device_of(const void* memory) noexcept;
/// Returns whether the address lies in memory from hipHostMalloc.
bool is_pinned(const void* address) noexcept;

/// Returns whether set_memory_size has given the devices a limit.
bool has_memory_limit();

/// Tests set this. Pinned memory then ignores what the locks do to it, as on an AMD card with no PCIe
/// atomics.
extern bool drops_host_atomics;
inline bool drops_atomics_at(const void* address) { return drops_host_atomics && is_pinned(address); }

std::uint64_t stall_nanoseconds();
bool is_stall_fatal();

}  // namespace hipthreads::cpu
