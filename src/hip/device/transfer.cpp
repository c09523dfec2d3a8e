// The scheduler copies the host's threads and __shared__ memory here.

#include "state.h"

namespace hipthreads::detail {
namespace {

using any_word = u64 __attribute__((may_alias));

/// Copies from the host's memory, and rounds the size up to whole words.
__device__ void copy_words(void* to, const void* from, std::size_t size, u32 lanes) {
    for (std::size_t index = platform::lane_index(); index * sizeof(any_word) < size; index += lanes)
        static_cast<any_word*>(to)[index] = platform::peek(static_cast<const any_word*>(from) + index);
}

/// With no room on the device, the task runs from pinned memory, which the host frees.
__device__ HIPTHREADS_OUTLINED void import_large_task(thread_record& thread, u32 lanes) {
    const lane_mask mask = low_bits(lanes);
    void* const task = reinterpret_cast<void*>(
        from_first_lane([&] { return reinterpret_cast<u64>(try_allocate(thread.task_size)); }));
    if (task != nullptr) copy_words(task, thread.task, thread.task_size, lanes);
    platform::sync_lanes(mask);
    if (is_first_lane() && task != nullptr) thread.task = task;
    if (is_first_lane() && task == nullptr) thread.task_size = 0;
}

/// Without this the optimiser may take a __shared__ variable whose address is never given away to be out of
/// the copies' reach, and move its accesses across them.
__device__ void expose_shared_memory() { asm volatile("" ::: "memory"); }

/// Calls `copy(in_shared_memory, in_buffer, size)` for each whole word, and for each byte that is left over.
template <class Copy> __device__ void for_shared_memory(paged_buffer buffer, u32 lanes, Copy copy) {
    expose_shared_memory();
    auto* const shared = static_cast<char*>(platform::shared_memory().data);
    const u32 size = own_worker().shared_size;
    const u32 whole = size - size % sizeof(any_word);
    for (u32 offset = platform::lane_index() * sizeof(any_word); offset < whole;
         offset += lanes * sizeof(any_word))
        copy(shared + offset, &buffer.at<char>(offset), sizeof(any_word));
    for (u32 offset = whole + platform::lane_index(); offset < size; offset += lanes)
        copy(shared + offset, &buffer.at<char>(offset), 1);
    expose_shared_memory();
}

__device__ void copy_piece(void* to, const void* from, std::size_t size) {
    if (size == 1) {
        *static_cast<char*>(to) = *static_cast<const char*>(from);
    } else {
        *static_cast<any_word*>(to) = *static_cast<const any_word*>(from);
    }
}

}  // namespace

__device__ void import_thread(thread_record& thread, thread_record& original, u32 lanes) {
    copy_words(&thread, &original, sizeof original, lanes);
    platform::sync_lanes(low_bits(lanes));
    if (thread.task_size > thread_record::inline_capacity) {
        import_large_task(thread, lanes);
    } else if (is_first_lane()) {
        thread.task = thread.inline_task;
    }
    if (is_first_lane()) thread.original = &original;
}

__device__ HIPTHREADS_OUTLINED void save_shared_memory(paged_buffer to, u32 lanes) {
    for_shared_memory(to, lanes,
                      [](char* shared, char* saved, std::size_t size) { copy_piece(saved, shared, size); });
}

__device__ HIPTHREADS_OUTLINED void restore_shared_memory(paged_buffer from, u32 lanes) {
    for_shared_memory(from, lanes,
                      [](char* shared, char* saved, std::size_t size) { copy_piece(shared, saved, size); });
}

}  // namespace hipthreads::detail
