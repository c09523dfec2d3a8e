#include "records.h"

#include <new>

namespace hipthreads::detail {

void* host::allocate(std::size_t size, device_runtime*& runtime) {
    runtime_user user = use_runtime(runtime);
    void* const memory = user->pinned().allocate(size);
    runtime = user.release();
    return memory;
}

void host::deallocate(void* memory, std::size_t size, device_runtime& runtime) noexcept {
    if (is_forked_child()) return;
    // After a failure a thread may not have ended, and may yet write here.
    if (!runtime.dispatch().has_failed()) runtime.pinned().deallocate(memory, size);
    runtime.drop_user();
}

void deallocate_when(void* memory, std::size_t size, device_runtime& runtime,
                     pinned_pool::is_left is_free) noexcept {
    runtime.pinned().deallocate_when(memory, size, is_free);
    runtime.drop_user();
}

thread_record& host::reserve(std::size_t task_size, device_runtime* runtime) {
    const std::size_t size = size_of_record(task_size);
    thread_record& record = *::new (allocate(size, runtime)) thread_record;
    record.task = size == sizeof record ? record.inline_task : static_cast<void*>(&record + 1);
    record.task_size = static_cast<u32>(task_size);
    record.state = 0;
    record.runtime = runtime;
    return record;
}

void host::release(thread_record& record) noexcept {
    if (!is_forked_child()) deallocate(&record, size_of_record(record.task_size), *record.runtime);
}

void host::detach(thread_record& record) noexcept {
    if (is_forked_child()) return;
    deallocate_when(&record, size_of_record(record.task_size), *record.runtime,
                    [](const void* block) { return state_of(block) == thread_record::finished; });
}

}  // namespace hipthreads::detail
