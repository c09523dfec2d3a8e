// What the scheduler allocates and copies on the device.
#include <cstdlib>
#include <cstring>
#include <new>

#include "device_state.h"

namespace hipthreads::detail {
namespace {

constexpr std::size_t alignment = alignof(thread_record);

/// For what is larger than a slab, and for ordinary kernels, which may run before there is a pool.
__device__ void* allocate_on_heap(std::size_t size) {
    void* const raw = ::malloc(size + alignment);
    if (raw == nullptr) return nullptr;
    auto** const aligned =
        reinterpret_cast<void**>((reinterpret_cast<u64>(raw) + alignment) & ~(alignment - 1));
    aligned[-1] = raw;
    return static_cast<void*>(aligned);
}

/// Rounds the size up to whole words.
__device__ void copy_words(void* to, const void* from, std::size_t size, u32 first, u32 stride) {
    using word = u64 __attribute__((may_alias));
    for (std::size_t index = first; index * sizeof(word) < size; index += stride) {
        static_cast<word*>(to)[index] = static_cast<const word*>(from)[index];
    }
}

/// Both addresses are aligned to 8 bytes, which a GPU's memcpy would not use.
__device__ void copy_bytes(void* to, const void* from, std::size_t size) {
    const std::size_t whole = size - size % sizeof(u64);
    copy_words(to, from, whole, 0, 1);
    ::memcpy(static_cast<char*>(to) + whole, static_cast<const char*>(from) + whole, size - whole);
}

/// Without this the optimiser may take a __shared__ variable whose address is never given away to be out of
/// the copies' reach, and move its accesses across them.
__device__ void expose_shared_memory() { asm volatile("" ::: "memory"); }

/// A part of the saved __shared__ memory, which follows it.
struct alignas(16) saved_part {
    saved_part* earlier;
    u32 offset;
    u32 size;
};

__device__ HIPTHREADS_OUTLINED void* allocate_slow(std::size_t size, source_location where) {
    if (void* const memory = try_allocate(size)) return memory;
    const bool is_from_pool = is_in_thread() && size <= slab_size;
    report_fatal(misuse::out_of_resources,
                 is_from_pool ? out_of_storage() : "the device heap is used up; raise hipLimitMallocHeapSize",
                 where);
}

__device__ HIPTHREADS_OUTLINED void deallocate_slow(void* memory, std::size_t size) {
    if (!state().pool.contains(memory)) return ::free(static_cast<void**>(memory)[-1]);
    state().pool.deallocate(memory, device_pool::blocks_for(size));
}

__device__ void* try_take_spare(std::size_t size) {
    const bool has_one = size <= sizeof(thread_record) && is_lone_fiber() && this_worker_storage().spare != 0;
    return has_one ? &this_worker_storage().take_spare() : nullptr;
}

/// With no room on the device, the task runs from pinned memory, which the host frees.
__device__ HIPTHREADS_OUTLINED void import_large_task(thread_record& thread, u32 lanes) {
    const lane_mask mask = low_bits(lanes);
    const bool is_first = platform::lane_index() == 0;
    void* task = is_first ? try_allocate(thread.task_size) : nullptr;
    platform::sync_lanes(mask);
    task = reinterpret_cast<void*>(platform::broadcast(mask, reinterpret_cast<u64>(task), 0));
    if (task != nullptr) copy_words(task, thread.task, thread.task_size, platform::lane_index(), lanes);
    platform::sync_lanes(mask);
    if (is_first && task != nullptr) thread.task = task;
    if (is_first && task == nullptr) thread.task_size = 0;
}

}  // namespace

__device__ const char* out_of_storage() {
    return "thread storage is used up; raise HIPTHREADS_THREAD_STORAGE, or join threads before making more";
}

__device__ void* try_allocate(std::size_t size) {
    if (void* const spare = try_take_spare(size)) return spare;
    if (!is_in_thread() || size > slab_size) return allocate_on_heap(size);
    return state().pool.allocate(device_pool::blocks_for(size));
}

__device__ void* device::allocate(std::size_t size, source_location where) {
    void* const spare = try_take_spare(size);
    return spare != nullptr ? spare : allocate_slow(size, where);
}

__device__ void device::deallocate(void* memory, std::size_t size) {
    const bool is_kept =
        size <= sizeof(thread_record) && is_lone_fiber() && this_worker_storage().is_at_home(memory);
    if (!is_kept) return deallocate_slow(memory, size);
    this_worker_storage().keep_spare(memory);
}

__device__ void import_thread(thread_record& thread, thread_record& original, u32 lanes) {
    const u32 lane = platform::lane_index();
    copy_words(&thread, &original, sizeof original, lane, lanes);
    platform::sync_lanes(low_bits(lanes));
    if (thread.task_size > thread_record::inline_capacity) {
        import_large_task(thread, lanes);
    } else if (lane == 0) {
        thread.task = thread.inline_task;
    }
    if (lane == 0) thread.original = &original;
}

__device__ HIPTHREADS_OUTLINED void device::save_shared_memory(const thread_record& borrower) {
    expose_shared_memory();
    const byte_range shared = platform::shared_memory();
    auto* last = static_cast<saved_part*>(this_worker_state().saved_shared);
    for (u32 offset = 0; offset < shared.size; offset += last->size) {
        const auto size = static_cast<u32>(smaller(shared.size - offset, slab_size - sizeof(saved_part)));
        last = ::new (device::allocate(sizeof(saved_part) + size, borrower.made_at))
            saved_part{last, offset, size};
        copy_bytes(last + 1, static_cast<const char*>(shared.data) + offset, size);
    }
    this_worker_state().saved_shared = last;
}

__device__ HIPTHREADS_OUTLINED void restore_shared_memory() {
    auto* const shared = static_cast<char*>(platform::shared_memory().data);
    for (bool is_whole = false; !is_whole;) {
        auto* const part = static_cast<saved_part*>(this_worker_state().saved_shared);
        copy_bytes(shared + part->offset, part + 1, part->size);
        is_whole = part->offset == 0;
        this_worker_state().saved_shared = part->earlier;
        device::deallocate(part, sizeof(saved_part) + part->size);
    }
    expose_shared_memory();
}

}  // namespace hipthreads::detail
