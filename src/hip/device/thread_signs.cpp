// This file names threads, and keeps the sign by which a worker shows what it runs.
#include <new>

#include "state.h"

namespace hipthreads::detail {

__device__ void show_running(thread_frame* thread) {
    running_thread_sign& sign = *platform::in_global_memory(own_worker().sign);
    if (thread == nullptr)
        return platform::store<order::relaxed, scope::device, const char*>(&sign.file, nullptr);
    const source_location made_at = static_cast<thread_record*>(thread)->made_at;
    // An exit action makes the thread end in end_slow, which shows its joiner again.
    if (thread->joiner != nullptr && thread->exit_actions == 0) thread->exit_actions = exit_action::nothing;
    const thread_name* const name = thread->name();
    if (name != nullptr) platform::release_fence();
    platform::store<order::relaxed, scope::device>(&sign.name, name);
    platform::store<order::relaxed, scope::device, const seat*>(&sign.place, own_worker().own_seat);
    platform::store<order::relaxed, scope::device>(&sign.line, made_at.line);
    platform::store<order::relaxed, scope::device>(&sign.file, made_at.file);
}

__device__ HIPTHREADS_OUTLINED void device::set_name(const char* text, source_location where) {
    if (!expect(is_in_thread(), misuse::no_runtime,
                "an ordinary kernel has no thread to name; its reports give the block and the lane", where)) {
        return;
    }
    thread_record& thread = this_worker_thread();
    if (thread.name() == nullptr) thread.add(*::new (allocate(sizeof(stored_name), where)) stored_name{});
    char(&copy)[sizeof(thread_name)] = thread.name()->text;
    text_writer writer(copy);
    writer << (text != nullptr ? text : "");
    // Half of a UTF-8 character would spoil the report.
    for (std::size_t end = sizeof copy - 1; writer.room() == 0 && end != 0 && (text[end] & 0xc0) == 0x80;)
        copy[--end] = '\0';
    show_running(&thread);
    if (own_worker().is_traced) trace_thread(trace_event::named, 0);
}

}  // namespace hipthreads::detail
