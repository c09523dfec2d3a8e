// Static destructors may still join or make threads, so the runtimes last until after them. Nothing is
// released: that would wait for the user's kernels, and HIP may have begun to shut down.
//
// AMD's HIP waits for all kernels when the first module is unregistered, and later frees memory under those
// that are left. So there the threads are paused as soon as the program begins to end.
#include "program_end.h"

#include <hip/__host/settings.h>

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "../diagnostics/report_output.h"
#include "../diagnostics/stall_report.h"
#include "../diagnostics/watchdog.h"
#include "module.h"
#include "runtime_table.h"

namespace hipthreads::detail {
namespace {

constexpr std::chrono::milliseconds time_to_finish{100};
constexpr std::chrono::milliseconds time_to_pause{1000};

std::atomic<bool> has_exit_begun{false};
std::atomic<int> exit_status{EXIT_FAILURE};

bool all_leave_within(std::chrono::milliseconds time) {
    const std::vector<device_runtime*> runtimes = current_runtimes();
    return std::all_of(runtimes.begin(), runtimes.end(), [time](device_runtime* runtime) {
        return runtime->dispatch().leaves_within(runtime->dispatch().launch(), time);
    });
}

/// Returns false if a scheduler is still up.
bool stop_schedulers() {
    const bool have_left = all_leave_within(time_to_finish);
    for (device_runtime* runtime : current_runtimes()) {
        runtime->begin_exit(backend::traits.waits_for_kernels_at_exit);
        // A launch that a free has held up can outlast the scheduler, and HIP must not shut down under it.
        if (have_left)
            runtime->calls().wait_until_idle(
                std::chrono::duration<double>(settings::get().seconds_for_hip()));
    }
    return have_left || (backend::traits.waits_for_kernels_at_exit && all_leave_within(time_to_pause));
}

[[noreturn]] void cut_exit_short() { exit_at_once(exit_status.load(std::memory_order_relaxed)); }

// NOLINTNEXTLINE(bugprone-exception-escape): the settings were read when the runtime was made
void begin_exit() noexcept {
    if (has_exit_begun.exchange(true, std::memory_order_relaxed)) return;
    if (stop_schedulers() || !backend::traits.waits_for_kernels_at_exit) return;
    std::thread([] {
        const std::chrono::duration<double> stall_time(settings::get().stall_seconds);
        if (all_leave_within(std::chrono::duration_cast<std::chrono::milliseconds>(stall_time))) return;
        report_stall(describe_endless_exit());
        cut_exit_short();
    }).detach();
}

void at_exit(int status, void* /*unused*/) {
    exit_status.store(status, std::memory_order_relaxed);
    begin_exit();
    bool has_handles = false;
    for (device_runtime* runtime : current_runtimes()) {
        runtime->flush_output();
        has_handles |= runtime->has_handles();
    }
    // CUDA shuts down before the static objects that are older than its first call, and then drops what the
    // threads that they join print. So those go first.
    if (!backend::traits.holds_back_output || !has_handles) return;
    destroy_static_objects_of_program();
    stop_schedulers();  // Their threads may have brought one up again.
}

/// This runs after the static destructors.
__attribute__((destructor(101))) void end_of_program() {
    if (host::is_forked_child()) {
        // AMD's HIP would go on to wait for its thread that serves the kernels' output, which a child lacks.
        if (backend::traits.waits_for_kernels_at_exit) cut_exit_short();
        return;
    }
    const bool have_left = stop_schedulers();
    trace_buffer::write_all();
    if (!have_left) {
        if (backend::traits.waits_for_kernels_at_exit) cut_exit_short();
        return;
    }
    for (device_runtime* runtime : current_runtimes()) runtime->end();
    stop_watchdog();
    backend::end_of_program();
}

}  // namespace

void prepare_for_exit(device_runtime& runtime) {
    // The handler is registered only now, so that it runs before those with which HIP shuts down.
    [[maybe_unused]] static const int registration = on_exit(at_exit, nullptr);
    if (has_exit_begun.load(std::memory_order_relaxed))
        runtime.begin_exit(backend::traits.waits_for_kernels_at_exit);
}

/// The main thread's thread-local objects are destroyed even before the exit handlers of a library that was
/// opened after ours.
void watch_main_thread() {
    struct sentinel {
        sentinel() = default;
        sentinel(const sentinel&) = delete;
        sentinel& operator=(const sentinel&) = delete;
        ~sentinel() {
            if (gettid() == getpid()) begin_exit();
        }
    };
    if (!backend::traits.waits_for_kernels_at_exit) return;
    thread_local const sentinel own;
}

}  // namespace hipthreads::detail
