#include "runtime_table.h"

#include <hip/__host/settings.h>

#include <cstdio>

#include "../diagnostics/report_output.h"
#include "../diagnostics/trace_file.h"
#include "../diagnostics/watchdog.h"
#include "../spawning/channel_ends.h"
#include "module.h"
#include "other_modules.h"
#include "program_end.h"

namespace hipthreads::detail {
namespace {

class runtime_table {
public:
    /// The table is never destroyed, since handles may have static storage duration.
    static runtime_table& get() {
        static auto* const table = new runtime_table;
        return *table;
    }

    /// Returns null until the first spawn, and in a forked child.
    static runtime_table* if_made() {
        return host::is_forked_child() ? nullptr : instance.load(std::memory_order_acquire);
    }

    /// Returns this module's runtime on that device, or null. Unlike `get`, it never makes the table.
    static device_runtime* find(int device) {
        runtime_table* const table = if_made();
        return table != nullptr ? table->current_on(device) : nullptr;
    }

    device_runtime* current_on(int device) {
        return current_.at(static_cast<std::size_t>(device)).load(std::memory_order_acquire);
    }

    std::vector<device_runtime*> all_current() {
        std::vector<device_runtime*> runtimes;
        for (const std::atomic<device_runtime*>& each : current_) {
            if (device_runtime* const runtime = each.load(std::memory_order_acquire))
                runtimes.push_back(runtime);
        }
        return runtimes;
    }

    /// Returns the runtimes of one device or of all, even those that are over, which may still hold records.
    std::vector<device_runtime*> all_on(std::optional<int> device) {
        const std::lock_guard<std::mutex> lock(mutex_);
        std::vector<device_runtime*> runtimes;
        for (device_runtime* runtime : all_) {
            if (!device || runtime->device() == *device) runtimes.push_back(runtime);
        }
        return runtimes;
    }

    runtime_user use_current() {
        int device = 0;
        if (current_.size() > 1) HIPTHREADS_CHECK(hipGetDevice(&device));
        for (;;) {
            device_runtime* const runtime = current_on(device);
            if (runtime != nullptr && runtime->try_to_add_user()) return runtime_user(runtime);
            const watched_call call;
            const std::lock_guard<std::mutex> lock(mutex_);
            if (current_on(device) != runtime) continue;
            if (runtime != nullptr) runtime->retire();
            open_report_log();
            trace_file::open();
            if (backend::traits.loading_waits_for_kernels) wait_for_all_schedulers(device);
            all_.reserve(all_.size() + 1);
            all_.push_back(new device_runtime(device));
            current_[static_cast<std::size_t>(device)].store(all_.back(), std::memory_order_release);
            prepare_for_exit(*all_.back());
        }
    }

private:
    runtime_table() : current_(count_devices()) {
        keep_module_loaded();
        start_watchdog();
        watch_for_forks();
        instance.store(this, std::memory_order_release);
        static module_calls calls{wait_for_scheduler, trace_buffer::write_all};
        offer_to_other_modules(calls);
    }

    static void wait_for_scheduler(int device) noexcept {
        if (device_runtime* const runtime = find(device)) runtime->wait_before_free();
    }

    static std::size_t count_devices() {
        int count = 0;
        const hipError_t code = hipGetDeviceCount(&count);
        check_call(code == hipSuccess && count == 0 ? hipErrorNoDevice : code, "hipGetDeviceCount",
                   "no usable GPU was found; to run without one, build with HIPTHREADS_BACKEND=cpu");
        return static_cast<std::size_t>(count);
    }

    static inline std::atomic<runtime_table*> instance{nullptr};

    std::vector<std::atomic<device_runtime*>> current_;
    std::mutex mutex_;
    std::vector<device_runtime*> all_;
};

}  // namespace

runtime_user use_runtime(device_runtime* runtime) {
    refuse_in_forked_child();
    if (runtime == nullptr) return runtime_table::get().use_current();
    if (!runtime->try_to_add_user()) runtime->dispatch().throw_if_over();
    return runtime_user(runtime);
}

void wait_for_all_schedulers(int device) noexcept {
    for (const module_calls* module : modules_with_threads()) module->wait_for_scheduler(device);
}

void host::configure(const options& given) {
    for (device_runtime* runtime : current_runtimes()) {
        if (runtime->dispatch().is_over()) continue;
        throw std::logic_error(
            "hipThreads: hip::configure was refused, as threads have been made; call it before the first, or "
            "after hip::shutdown() on each device");
    }
    settings::replace(given);
}

std::vector<device_runtime*> current_runtimes() {
    runtime_table* const table = runtime_table::if_made();
    return table != nullptr ? table->all_current() : std::vector<device_runtime*>();
}

void host::shut_down() {
    runtime_table* const table = runtime_table::if_made();
    if (table == nullptr) return;
    int device = 0;
    HIPTHREADS_CHECK(hipGetDevice(&device));
    release_dying_channels(deadline::never());
    for (device_runtime* runtime : table->all_on(device)) {
        if (runtime->dispatch().has_groups() && !runtime->dispatch().is_over()) {
            throw std::logic_error(
                "hipThreads: hip::shutdown was refused, as a thread_group has given out a spawner; destroy "
                "the group first");
        }
        const scope_exit retire([&] { runtime->retire(); });
        runtime->close(false);
    }
}

bool has_threads() noexcept {
    runtime_table* const table = runtime_table::if_made();
    int device = 0;
    const device_runtime* const runtime =
        table != nullptr && hipGetDevice(&device) == hipSuccess ? table->current_on(device) : nullptr;
    return runtime != nullptr && runtime->has_handles();
}

bool prepare_for_reset() noexcept {
    runtime_table* const table = runtime_table::if_made();
    if (table == nullptr) return true;
    release_dying_channels(deadline::never());
    // After a fault ROCm 7 does not tell which device is current, and all of them are lost.
    int device = 0;
    const bool is_known = hipGetDevice(&device) == hipSuccess;
    for (device_runtime* runtime : table->all_on(is_known ? std::optional(device) : std::nullopt)) {
        // A reset frees the records of live handles.
        if (runtime->has_handles()) {
            std::fputs(
                "hipThreads: hipDeviceReset was refused, as a thread, future, group or channel of this "
                "device is still in use; join all threads and destroy the others first\n",
                stderr);
            return false;
        }
        try {
            runtime->close(true);
        } catch (const error&) {  // NOLINT(bugprone-empty-catch): a reset is the cure for a lost device
        }
        runtime->retire();
    }
    return true;
}

void prepare_for_free(const void* memory) noexcept {
    // A program that has made no thread is spared the HIP call in `device_of`.
    if (memory == nullptr || host::is_forked_child() || modules_with_threads().empty()) return;
    const std::optional<int> device = backend::device_of(memory);
    if (!device) return;
    wait_for_all_schedulers(*device);
    if (device_runtime* const runtime = runtime_table::find(*device)) runtime->free_deferred();
}

bool defer_release(void* pinned, std::size_t bytes) noexcept {
    if (runtime_table::if_made() == nullptr) return false;
    const std::optional<int> device = backend::device_of(pinned);
    device_runtime* const runtime = device ? runtime_table::find(*device) : nullptr;
    return runtime != nullptr && runtime->try_to_defer(pinned, bytes);
}

}  // namespace hipthreads::detail
