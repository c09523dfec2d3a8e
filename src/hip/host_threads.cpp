// The host's half of the scheduler's interface: a runtime for each device, made on first use.
#include <hip/__thread/scheduler.h>

#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <vector>

#include "backend.h"
#include "device_runtime.h"
#include "report_output.h"

namespace hipthreads::detail {
namespace {

class runtime_table {
public:
    /// Never destroyed: handles may have static storage duration.
    static runtime_table& get() {
        static runtime_table* const table = instance = new runtime_table;
        return *table;
    }

    thread_record& reserve(std::size_t task_size) {
        int device = 0;
        if (current_.size() > 1) HIPTHREADS_CHECK(hipGetDevice(&device));
        std::atomic<device_runtime*>& current = current_.at(static_cast<std::size_t>(device));
        for (;;) {
            device_runtime* const runtime = current.load(std::memory_order_acquire);
            if (thread_record* const record = runtime != nullptr ? runtime->reserve(task_size) : nullptr)
                return *record;
            const std::lock_guard<std::mutex> lock(mutex_);
            if (current.load(std::memory_order_relaxed) != runtime) continue;
            if (runtime != nullptr) runtime->retire();
            all_.reserve(all_.size() + 1);
            all_.push_back(new device_runtime(device));
            current.store(all_.back(), std::memory_order_release);
            // Only now, so that it runs before the handlers with which HIP shuts down.
            if (all_.size() == 1) std::atexit(flush_output);
        }
    }

    /// False if threads are still running.
    static bool shut_down() noexcept {
        if (instance == nullptr) return true;
        const std::lock_guard<std::mutex> lock(instance->mutex_);
        bool is_idle = true;
        for (device_runtime* runtime : instance->all_) is_idle &= runtime->shut_down();
        return is_idle;
    }

    /// A reset frees the records of live handles, and the mailbox that a service thread reads.
    static bool prepare_for_reset() noexcept {
        int device = 0;
        if (instance == nullptr || hipGetDevice(&device) != hipSuccess) return true;
        const std::lock_guard<std::mutex> lock(instance->mutex_);
        for (device_runtime* runtime : instance->all_) {
            if (runtime->device() != device) continue;
            if (runtime->has_handles()) {
                std::fputs(
                    "hipThreads: hipDeviceReset was refused, as a thread or future of this device is "
                    "still in use; join all threads and destroy their futures first\n",
                    stderr);
                return false;
            }
            runtime->settle();
        }
        return true;
    }

private:
    runtime_table() : current_(count_devices()) {}

    static void flush_output() noexcept {
        const std::lock_guard<std::mutex> lock(instance->mutex_);
        for (device_runtime* runtime : instance->all_) runtime->flush_output();
    }

    static std::size_t count_devices() {
        open_report_log();
        int count = 0;
        const hipError_t code = hipGetDeviceCount(&count);
        check(code == hipSuccess && count == 0 ? hipErrorNoDevice : code, "hipGetDeviceCount",
              "no usable GPU was found; to run without one, build with HIPTHREADS_BACKEND=cpu");
        return static_cast<std::size_t>(count);
    }

    static inline runtime_table* instance = nullptr;

    std::vector<std::atomic<device_runtime*>> current_;
    std::mutex mutex_;
    std::vector<device_runtime*> all_;
};

device_runtime& runtime_of(const thread_record& record) {
    return *static_cast<device_runtime*>(record.runtime);
}

/// After the static destructors, which may still join or make threads. What is allocated is left to the
/// system: a release would wait for the user's kernels, and HIP may have begun to shut down.
__attribute__((destructor(101))) void end_of_program() {
    backend::end_of_program(runtime_table::shut_down());
}

}  // namespace

bool prepare_for_reset() noexcept { return runtime_table::prepare_for_reset(); }

thread_record& host::reserve(std::size_t task_size, const thread_record* beside) {
    if (beside == nullptr) return runtime_table::get().reserve(task_size);
    thread_record* const record = runtime_of(*beside).reserve(task_size);
    if (record == nullptr) runtime_of(*beside).throw_if_failed();
    return *record;  // NOLINT(clang-analyzer-core.uninitialized.UndefReturn): null only after a failure
}

void host::start(thread_record& thread, entry_point& entry, long long width, source_location where) {
    runtime_of(thread).start(thread, entry, width, where);
}

bool host::await(const thread_record& thread, deadline limit) {
    return runtime_of(thread).await(thread, limit);
}

void host::join_quietly(thread_record& thread) noexcept {
    try {
        await(thread, deadline::never());
    } catch (const error& failure) {
        // An exception that is on its way up says the same.
        if (std::uncaught_exceptions() == 0) std::fprintf(stderr, "%s\n", failure.what());
    }
    release(thread);
}

bool host::has_failed(const thread_record& thread) noexcept { return runtime_of(thread).has_failed(); }

void host::release(thread_record& record) noexcept {
    device_runtime& runtime = runtime_of(record);
    // After a failure the thread may not have ended, and may yet write to its record.
    if (runtime.has_failed()) return runtime.detach(record);
    runtime.release(record);
}

void host::detach(thread_record& record) noexcept { runtime_of(record).detach(record); }

unsigned host::hardware_concurrency() {
    thread_record& keeps_runtime = reserve(0);
    const scope_exit let_go([&] { release(keeps_runtime); });
    return runtime_of(keeps_runtime).hardware_concurrency();
}

unsigned host::native_width() { return wave_size_of_current_device(); }

void host::reject_callable() {
    throw std::invalid_argument(
        "hipThreads: a thread made on the host takes a trivially copyable lambda or function object and "
        "trivially "
        "copyable arguments, and its result must be trivially copyable too");
}

}  // namespace hipthreads::detail
