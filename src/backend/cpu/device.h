// A simulated GPU: its streams, its memory and its room for blocks. One mutex guards all devices.
#pragma once

#include <hip/cpu_host.h>

#include <atomic>
#include <bitset>
#include <chrono>
#include <condition_variable>
#include <list>
#include <map>
#include <memory>
#include <mutex>

#include "block_runner.h"

namespace hipthreads::cpu {

class device;

/// A kernel, a copy or a mark in a stream.
struct operation {
    device* owner = nullptr;
    std::uint64_t number = 0;           ///< The operations of all devices are counted as they come.
    std::size_t awaited = 0;            ///< It starts once this many earlier ones are done.
    std::vector<operation*> followers;  ///< Each of these counts it in `awaited`.
    std::function<void()> action;       ///< A kernel has none.
    std::unique_ptr<grid> kernel;
    std::uint64_t next_block = 0;
    unsigned runners = 0;
    bool is_done = false;
    std::chrono::steady_clock::time_point done_at;
};

using operation_pointer = std::shared_ptr<operation>;

class stream {
public:
    device* owner;
    bool is_blocking;  ///< Ordered with the default stream.
    operation_pointer last;
    std::optional<std::size_t> shared_queue = {};  ///< It is set under HIPTHREADS_CPU_QUEUES.
};

struct event {
    device* owner;
    operation_pointer mark;
};

struct allocation {
    std::uint64_t number;
    std::size_t size;
    bool is_pinned;
};

/// The one that holds an address. The caller must not have the devices' mutex.
std::optional<allocation> allocation_around(const void* address);

class device {
public:
    using lock_type = std::unique_lock<std::mutex>;

    static constexpr int count = 2;
    static constexpr int multiprocessors = 4;
    static constexpr int blocks_per_multiprocessor = 4;
    static constexpr unsigned most_resident = multiprocessors * blocks_per_multiprocessor;
    static constexpr unsigned largest_block = 1024;
    static constexpr int most_shared_memory = 64 << 10;
    static constexpr std::size_t default_most_kept_scratch = std::size_t{3} << 30;
    static constexpr std::size_t state_size = 8 << 20;

    static std::mutex& mutex();
    /// Throws if a setting is bad.
    static device& at(int index);

    device();

    /// A trap is final until the device is reset.
    hipError_t status() const {
        return has_trapped_.load(std::memory_order_acquire) ? hipErrorLaunchFailure : hipSuccess;
    }

    /// As on ROCm 7, a trap on any device makes the calls for all of them fail.
    static hipError_t status_of_all();

    /// As on the newest ROCm, the streams take the shared queues in turn, whatever their priority.
    stream& add_stream(bool is_blocking, bool is_private);
    stream& default_stream() { return streams.front(); }

    operation_pointer enqueue(stream& queue, std::function<void()> action,
                              const operation_pointer& also_after = nullptr);
    void launch(stream& queue, dim3 grid_size, dim3 block_size, std::size_t shared_bytes,
                std::function<void()> kernel);

    hipError_t wait_for(operation_pointer awaited, lock_type& lock);
    hipError_t wait_for_all(lock_type& lock);
    void reset(lock_type& lock);

    std::list<stream> streams;
    std::list<event> events;
    std::map<const void*, allocation> allocations;
    std::size_t stack_size = default_stack_size;
    std::size_t heap_size = 8 << 20;
    std::size_t most_kept_scratch = default_most_kept_scratch;  ///< It is only kept, for tests to read.

private:
    void submit(stream& queue, const operation_pointer& added, const operation_pointer& also_after = nullptr);
    static void advance();
    bool try_to_finish(operation& step);
    void start_runners(const operation_pointer& launched);

    std::map<std::uint64_t, operation_pointer> pending_;  ///< The key is the operation's number.
    std::vector<operation_pointer> last_in_queue_;
    std::size_t streams_made_ = 0;
    std::bitset<most_resident> is_occupied_;  ///< Each place for a block has a bit.
    std::atomic<bool> has_trapped_{false};
    std::condition_variable changed_;
    char* state_;
};

}  // namespace hipthreads::cpu
