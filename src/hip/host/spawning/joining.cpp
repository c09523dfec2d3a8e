// The host waits for a thread here, and lets go of it.
#include <hip/__base/values.h>

#include <chrono>

#include "../diagnostics/report_output.h"
#include "../diagnostics/watchdog.h"
#include "../life/launch.h"
#include "../life/poll_pace.h"
#include "records.h"
#include "user_streams.h"

namespace hipthreads::detail {
namespace {

bool poll_for_end(device_runtime& runtime, const thread_record& thread, deadline limit) {
    constexpr int polls_between_clocks = 64;
    if (is_finished(thread) && !runtime.dispatch().has_failed()) return true;
    const auto kept = runtime.keep_resources();
    bool is_holding = false;
    const scope_exit let_go([&] {
        if (is_holding) runtime.dispatch().let_go();
    });
    std::optional<host_waits::joining> long_join;
    const poll_pace waited;
    for (std::chrono::nanoseconds next_query = query_period;;) {
        runtime.dispatch().throw_if_failed();
        const bool is_late = limit.left() == 0;
        for (int poll = 0; poll < polls_between_clocks; ++poll) {
            if (is_finished(thread)) return true;
        }
        runtime.help_out();
        // Threads that the program's end has paused run only while they are waited for.
        if (!is_holding && runtime.dispatch().is_exiting()) {
            runtime.dispatch().hold();
            is_holding = true;
        }
        // This is done on a timeout too, or a loop of short waits would never learn of a fault.
        if (const auto age = waited.so_far(); age >= next_query || is_late) {
            runtime.check_kernel();
            next_query = age + query_period;
            if (!limit.is_set() && !long_join) long_join.emplace(runtime.waits());
        }
        if (is_late) return false;
        waited.rest(limit);
    }
}

}  // namespace

bool host::await(const thread_record& thread, deadline limit) {
    refuse_in_forked_child();
    device_runtime& runtime = *thread.runtime;
    const bool has_ended = poll_for_end(runtime, thread, limit);
    // No later call may come in time to show what the thread printed.
    if (has_ended && runtime.has_exit_begun()) runtime.flush_output();
    return has_ended;
}

void host::join(thread_record& thread) {
    if (is_forked_child()) return;
    const scope_exit let_go([&] { release(thread); });
    await(thread, deadline::never());
}

void host::join_on(thread_record*& thread, hipStream_t stream) {
    refuse_in_forked_child();
    if (is_captured(stream)) throw capture_error("join_on");
    device_runtime& runtime = *thread->runtime;
    if (device_of(stream, runtime.device()) != runtime.device())
        throw error(hipErrorInvalidDevice, "join_on", "the stream must be one of the thread's device");
    if (is_finished(*thread) || runtime.dispatch().is_over()) return join(*take(thread));
    {
        const auto kept = runtime.keep_resources();
        runtime.dispatch().hold();
        const scope_exit let_go([&] { runtime.dispatch().let_go(); });
        runtime.prepare_for_stream_join(stream);
        const watched_call call;
        const on_device scope(runtime.device());
        const stream_join job{&runtime.resources().box(), thread};
        launch(hold_stream, dim3(1), dim3(1), 0, stream, job);
        runtime.dispatch().count_stream_join();
    }
    const std::size_t size = size_of_record(thread->task_size);
    deallocate_when(take(thread), size, runtime,
                    [](const void* record) { return state_of(record) == thread_record::joined_by_stream; });
}

void host::join_quietly(thread_record& thread) noexcept {
    try {
        join(thread);
    } catch (const error& failure) {
        print_failure(failure);
    }
}

bool host::has_failed(const thread_record& thread) noexcept {
    return is_forked_child() || thread.runtime->dispatch().has_failed();
}

}  // namespace hipthreads::detail
