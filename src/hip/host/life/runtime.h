// A runtime manages the life cycle of the scheduler on one device.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <shared_mutex>

#include "../memory/deferred_frees.h"
#include "../memory/pinned_pool.h"
#include "forks.h"
#include "service_thread.h"

namespace hipthreads::detail {

/// A wait for the scheduler asks this often whether a fault has stopped it.
inline constexpr std::chrono::milliseconds query_period{10};

/// Once its dispatcher is over, the runtime is not used for new threads. Each *user*, such as a handle, keeps
/// the pinned pool alive, and after a failure all else too. The object itself is never destroyed.
class device_runtime {
public:
    /// `device` must be the current device. The caller must keep the runtime for ever.
    explicit device_runtime(int device);
    device_runtime(const device_runtime&) = delete;
    device_runtime& operator=(const device_runtime&) = delete;

    /// Returns false if this runtime is no longer usable.
    bool try_to_add_user() noexcept;
    void drop_user() noexcept;
    std::size_t users() const noexcept { return users_.load(std::memory_order_relaxed) - 1; }
    bool has_handles() const noexcept { return users_.load(std::memory_order_acquire) > 1; }

    int device() const noexcept { return device_; }
    dispatcher& dispatch() noexcept { return dispatcher_; }

    // These are for a user.

    pinned_pool& pinned() const noexcept { return *pinned_; }
    /// With this lock, and if the dispatcher is not over by then, the caller may use the members below.
    std::shared_lock<std::shared_mutex> keep_resources() { return std::shared_lock(in_use_); }
    /// Does the same, but throws if the dispatcher is over.
    std::shared_lock<std::shared_mutex> keep_live_resources() {
        auto kept = keep_resources();
        dispatcher_.throw_if_over();
        return kept;
    }
    device_resources& resources() const noexcept { return *resources_; }
    start_gate& gate() const noexcept { return *gate_; }
    /// Does what the service thread would do a little later.
    void help_out();
    port_server& port() noexcept { return port_; }
    /// Gives a launch that is due a moment to leave. Otherwise it could find a new thread each time that it
    /// tries.
    void make_way();
    /// Throws if a trap or a fault has stopped the kernel.
    void check_kernel();
    unsigned hardware_concurrency();
    /// A caller that holds the scheduler calls this before it makes a stream wait for a thread.
    void prepare_for_stream_join(hipStream_t stream);

    /// Clears device memory, and waits for no other work. It takes that lock itself. The device must be
    /// current.
    void zero(void* memory, std::size_t size) {
        const auto kept = keep_live_resources();
        resources_->zero(memory, size);
    }

    // These are for anyone.

    /// A message that would keep a thread from parking calls `make_way` through this.
    void make_way_for_message();
    /// Throws if a trap or a fault has stopped the device.
    void check_for_fault();
    /// Returns the text of hip::print_threads.
    std::string list_threads();
    /// Returns when the launch that is up has been told to leave, or is lost.
    void wait_before_free() noexcept;
    /// Takes a pinned_buffer's memory, if threads would hold up its release.
    bool try_to_defer(void* pinned, std::size_t bytes) noexcept;
    /// Frees what `try_to_defer` took. The caller is about to wait for the device anyway.
    void free_deferred() noexcept;
    host_waits& waits() noexcept { return waits_; }
    /// Waits for the threads, and takes no more. Throws if they are lost.
    void close(bool drops_paused_threads);
    /// Waits for the scheduler to leave, and releases what no handle needs. The dispatcher must be over.
    void retire() noexcept;

    /// See dispatcher::begin_exit.
    void begin_exit(bool pauses) noexcept;
    call_thread& calls() noexcept { return calls_; }
    bool has_exit_begun() const noexcept { return has_exit_begun_.load(std::memory_order_relaxed); }
    /// CUDA holds back what threads printed until a stream is synchronised, and drops it at exit.
    void flush_output() noexcept;
    /// This is called at the program's end, if the scheduler is down.
    void end() noexcept;

private:
    template <class Use> void while_alive(Use use);
    template <class IsDone> void await_keeper(IsDone is_done);
    bool was_reset() noexcept;
    bool is_usable() noexcept;
    void join_helpers() noexcept;
    void wait_until_gone() noexcept;

    const int device_;
    std::unique_ptr<device_resources> resources_;
    std::unique_ptr<pinned_pool> pinned_;
    deferred_frees deferred_;
    host_waits waits_;
    reset_witness tables_;
    dispatcher dispatcher_;
    call_thread calls_;
    std::unique_ptr<start_gate> gate_;
    port_server port_;
    stall_watch stalls_;
    service_thread service_;

    /// The runtime itself counts as one user until it has retired.
    std::atomic<std::size_t> users_{1};
    std::atomic<bool> has_exit_begun_{false};
    std::shared_mutex in_use_;

    std::mutex teardown_mutex_;
    bool is_gone_ = false;
    bool is_abandoned_ = false;  ///< The device is lost or reset, so nothing can be released.
};

/// A runtime_user keeps a runtime's pinned memory alive.
struct user_dropper {
    void operator()(device_runtime* runtime) const noexcept { runtime->drop_user(); }
};
using runtime_user = std::unique_ptr<device_runtime, user_dropper>;

/// Becomes a user of that runtime, or of the current device's if it is null. Throws if that is over.
runtime_user use_runtime(device_runtime* runtime = nullptr);

}  // namespace hipthreads::detail
