// The scheduler records its events in a trace here.
#include "state.h"

namespace hipthreads::detail {
namespace {

/// Keeps the running thread's name among the trace's texts, and returns its number, or 0 if it has no name.
__device__ HIPTHREADS_OUTLINED u32 trace_name() {
    const thread_name* const name = this_worker_thread().name();
    if (name == nullptr) return 0;
    u64 key = 0;
    HIPTHREADS_ROLLED
    for (const char* next = name->text; *next != '\0'; ++next)
        key = (key ^ key >> 32 ^ static_cast<unsigned char>(*next)) * scatter;
    return own_trace().keep(key | 1, name->text, trace_text::most_files,
                            trace_text::most - trace_text::most_files);
}

__device__ void trace_leaving(wait_kind kind, source_location where, u64 since) {
    trace(trace_event::left, since, trace_path(where.file), where.line, 0, kind);
}

}  // namespace

__device__ void set_up_trace(const trace_setup& setup, u64* keys) {
    own_trace() = {setup.events, setup.capacity, setup.texts, keys, 0};
    platform::device_state<fatal_election>().trace_writing =
        setup.head != nullptr ? &setup.head->before_trap : nullptr;
    if (setup.head != nullptr) setup.head->first_time = platform::nanoseconds();
}

__device__ HIPTHREADS_OUTLINED void trace_thread(trace_event::kind what, u64 stamp) {
    const source_location made_at = this_worker_thread().made_at;
    trace(what, stamp, trace_path(made_at.file), made_at.line, trace_name());
}

__device__ HIPTHREADS_OUTLINED void trace_parking(const seat& place) {
    trace_leaving(place.style.kind, place.where,
                  place.style.kind != wait_kind::yield ? place.since : platform::nanoseconds());
}

__device__ HIPTHREADS_OUTLINED void trace_resumption(const seat& place) {
    const bool was_woken = place.style.kind != wait_kind::yield &&
                           load<order::acquire, scope::device>(place.status) >= seat::unparked;
    trace_thread(was_woken ? trace_event::woken : trace_event::resumed, was_woken ? place.woken_by : 0);
}

__device__ HIPTHREADS_OUTLINED void device::trace_start_in_place(thread_record& thread) {
    trace_leaving(wait_kind::join, thread.joined_at, platform::nanoseconds());
    make_current(thread, thread.id);
    trace_thread(trace_event::started, thread.maker);
}

__device__ HIPTHREADS_OUTLINED void device::trace_end_in_place(thread_record& thread) {
    trace(trace_event::ended, 0, 0, 0);
    make_current(*thread.joiner, thread.joiner_id);
    trace_thread(trace_event::resumed, 0);
}

}  // namespace hipthreads::detail
