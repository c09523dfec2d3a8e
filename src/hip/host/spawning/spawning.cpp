// The host makes a thread here.
#include <hip/__host/settings.h>

#include <cstdio>
#include <stdexcept>

#include "../../../backend/host_interface.h"
#include "../life/module.h"
#include "../life/program_end.h"
#include "../life/runtime_table.h"

namespace hipthreads::detail {
namespace {

/// Holds a place in the source that makes threads, with what the device needs of it.
struct spawn_site {
    const device_runtime* runtime;
    const host::entry_point* point;
    source_location where;
    thread_entry entry;
    source_location pinned;
    u32 widest;
};

/// Threads are mostly made in loops, so remembering the last site spares a spawn three locks.
const spawn_site& resolve(device_runtime& runtime, host::entry_point& point, source_location where) {
    thread_local spawn_site last{};
    if (last.runtime != &runtime || last.point != &point || last.where.file != where.file ||
        last.where.function != where.function || last.where.line != where.line) {
        const auto kept = runtime.keep_live_resources();
        device_resources& resources = runtime.resources();
        last = {&runtime,
                &point,
                where,
                resources.entry_for(point),
                runtime.pinned().pin(where),
                resources.shape().wave_size};
    }
    return last;
}

constexpr u64 ids_at_once = 32;

u64 next_id() {
    thread_local u64 last = 0;
    thread_local u64 end = 0;
    if (last == end) {
        last = reserve_ids(ids_at_once);
        end = last + ids_at_once * id_step;
    }
    return (last += id_step) % in_ordinary_kernel;
}

}  // namespace

void host::start(thread_record& thread, entry_point& entry, long long width, start_order order,
                 source_location where) {
    device_runtime& runtime = *thread.runtime;
    scope_exit undo([&] { release(thread); });
    const spawn_site& site = resolve(runtime, entry, where);
    const u32 widest = site.widest;
    if (width < 1 || width > widest) {
        throw std::length_error("hipThreads: a thread's width is " + std::to_string(width) +
                                ", but must be 1 to " + std::to_string(widest) + " on this device");
    }
    thread.id = next_id();
    thread.width = static_cast<u32>(width);
    thread.locks_held = 0;
    thread.joiner = nullptr;
    thread.pass = gate_pass::none;
    thread.exit_actions = 0;
    thread.entry = site.entry;
    thread.made_at = site.pinned;
    if (settings::get().is_traced())
        thread.maker = trace_stamp::make(trace_stamp::of_host, steady_nanoseconds());
    // A handle counts as two users at most.
    const bool is_only_thread = runtime.users() <= 2;
    const bool is_due = runtime.dispatch().is_due();
    // Posting needs no resources, and a loop of spawns need not look at the port each time.
    if (order.what == start_order::kind::at_once && !is_only_thread && !is_due &&
        thread.id / id_step % ids_at_once != 0) {
        runtime.dispatch().post(thread);
    } else {
        const auto kept = runtime.keep_live_resources();
        if (is_due) runtime.make_way();
        if (is_only_thread) backend::before_only_thread(runtime.resources().stream());
        runtime.gate().admit(thread, order);
        runtime.port().serve_if_asked();
    }
    undo.release();
    watch_main_thread();
}

unsigned host::hardware_concurrency() noexcept try {
    const runtime_user runtime = use_runtime();
    const auto kept = runtime->keep_live_resources();
    return runtime->hardware_concurrency();
} catch (const std::exception& failure) {
    std::fprintf(stderr, "%s\n", failure.what());
    return 1;  // With 0 a program would make no thread, and never get the exception.
}

}  // namespace hipthreads::detail
