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

template <class Allocate> __device__ void* allocate_in_first_lane(lane_mask lanes, Allocate allocate) {
    void* const memory = platform::lane_index() == 0 ? allocate() : nullptr;
    platform::sync_lanes(lanes);
    return reinterpret_cast<void*>(platform::broadcast(lanes, reinterpret_cast<u64>(memory), 0));
}

/// A part of the saved __shared__ memory, which follows it.
struct alignas(16) saved_part {
    saved_part* earlier;
    u32 offset;
    u32 size;
};

}  // namespace

__device__ const char* out_of_storage() {
    return "thread storage is used up; raise HIPTHREADS_THREAD_STORAGE, or join threads before making more";
}

__device__ void* try_allocate(std::size_t size) {
    const worker_context* const worker = current_worker();
    if (worker == nullptr || size > slab_size) return allocate_on_heap(size);
    return state().pool.allocate(device_pool::blocks_for(size), worker->width == 1);
}

__device__ void* device::allocate(std::size_t size, source_location where) {
    if (void* const memory = try_allocate(size)) return memory;
    const bool is_from_pool = current_worker() != nullptr && size <= slab_size;
    report_fatal(misuse::out_of_resources,
                 is_from_pool ? out_of_storage() : "the device heap is used up; raise hipLimitMallocHeapSize",
                 where);
}

__device__ void device::deallocate(void* memory, std::size_t size) {
    if (!state().pool.contains(memory)) return ::free(static_cast<void**>(memory)[-1]);
    const worker_context* const worker = current_worker();
    state().pool.deallocate(memory, device_pool::blocks_for(size), worker != nullptr && worker->width == 1);
}

__device__ thread_record& import_thread(thread_record& original, u32 lanes) {
    const lane_mask mask = low_bits(lanes);
    const u32 lane = platform::lane_index();
    auto* const thread = static_cast<thread_record*>(allocate_in_first_lane(mask, [&] {
        void* const memory = state().pool.allocate(1, true);
        if (memory == nullptr) report_fatal(misuse::out_of_resources, out_of_storage(), original.made_at);
        return memory;
    }));
    copy_words(thread, &original, sizeof original, lane, lanes);
    platform::sync_lanes(mask);

    const std::size_t size = thread->task_size;
    void* task = thread->inline_task;
    if (size > thread_record::inline_capacity) {
        task = allocate_in_first_lane(mask, [size] { return try_allocate(size); });
        if (task != nullptr) copy_words(task, thread->task, size, lane, lanes);
    }
    platform::sync_lanes(mask);
    if (lane == 0) {
        thread->original = &original;
        if (task != nullptr) {
            thread->task = task;
        } else {
            thread->task_size = 0;  // With no room here, it runs from pinned memory, which the host frees.
        }
    }
    return *thread;
}

__device__ void* save_shared_memory(source_location where) {
    const byte_range shared = platform::shared_memory();
    saved_part* last = nullptr;
    for (u32 offset = 0; offset < shared.size; offset += last->size) {
        const auto size = static_cast<u32>(smaller(shared.size - offset, slab_size - sizeof(saved_part)));
        last = ::new (device::allocate(sizeof(saved_part) + size, where)) saved_part{last, offset, size};
        copy_bytes(last + 1, static_cast<const char*>(shared.data) + offset, size);
    }
    return last;
}

__device__ void restore_shared_memory(void* saved) {
    auto* const shared = static_cast<char*>(platform::shared_memory().data);
    for (auto* part = static_cast<saved_part*>(saved); part != nullptr;) {
        copy_bytes(shared + part->offset, part + 1, part->size);
        saved_part* const done = replace(part, part->earlier);
        device::deallocate(done, sizeof(saved_part) + done->size);
    }
}

}  // namespace hipthreads::detail
