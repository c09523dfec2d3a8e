// The host's threads have their records in pinned memory, with a task that is not inline behind them.
#pragma once

#include "../life/runtime.h"

namespace hipthreads::detail {

inline std::size_t size_of_record(std::size_t task_size) {
    return sizeof(thread_record) + (task_size <= thread_record::inline_capacity ? 0 : task_size);
}

inline u32 state_of(const void* record) {
    return __atomic_load_n(&static_cast<const thread_record*>(record)->state, __ATOMIC_ACQUIRE);
}

inline bool is_finished(const thread_record& record) { return state_of(&record) == thread_record::finished; }

/// Works like host::deallocate, but the memory is used again only when `is_free` says so.
void deallocate_when(void* memory, std::size_t size, device_runtime& runtime,
                     pinned_pool::is_left is_free) noexcept;

}  // namespace hipthreads::detail
