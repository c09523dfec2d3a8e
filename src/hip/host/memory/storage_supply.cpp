#include "storage_supply.h"

#include <hip/__host/settings.h>

#include <algorithm>

namespace hipthreads::detail {
namespace {

u32 in_whole_segments(u32 slabs) {
    return (slabs + slabs_per_segment - 1) / slabs_per_segment * slabs_per_segment;
}

}  // namespace

storage_supply::storage_supply(u64* segments, const scheduler_shape& shape)
    : segments_(segments), most_(shape.most_slabs), provided_workers_(shape.resident_workers) {
    chunks_.reserve(most_ / slabs_per_segment + 1);
    check_call(add(shape.first_slabs), "hipMalloc", "the device has too little memory left for threads");
}

/// Only the last chunk may end within a segment.
hipError_t storage_supply::add(u32 slabs) {
    const u32 granted = granted_.load(std::memory_order_relaxed);
    slabs = std::min(in_whole_segments(slabs), most_ - granted);
    if (slabs == 0) return hipSuccess;
    void* memory = nullptr;
    const hipError_t code =
        owned_device_memory::try_to_allocate(&memory, (std::size_t{slabs} + 1) * slab_size - block_size);
    if (code != hipSuccess) return code;
    chunks_.emplace_back(memory);
    const u64 first = (reinterpret_cast<u64>(memory) + slab_size - 1) / slab_size * slab_size;
    for (u32 offset = 0; offset < slabs; offset += slabs_per_segment)
        segments_[(granted + offset) / slabs_per_segment] = first + u64{offset} * slab_size;
    granted_.store(granted + slabs, std::memory_order_release);
    return hipSuccess;
}

// NOLINTNEXTLINE(bugprone-exception-escape): the settings were read when the runtime was made
storage_grant storage_supply::grant() const noexcept {
    // This is read first, since a request is answered only with all that was granted for it.
    const u32 answered = answered_.load(std::memory_order_acquire);
    const u32 slabs = granted_.load(std::memory_order_acquire);
    return {slabs, answered, slabs == most_ && settings::get().thread_storage ? 1U : 0U};
}

void storage_supply::grow_to(u32 wanted) noexcept {
    for (u32 step = wanted; grant().slabs < std::min(wanted, most_);) {
        step = std::min(step, wanted - grant().slabs);
        if (add(step) == hipSuccess) continue;
        if (step <= slabs_per_segment) break;
        step /= 2;
    }
    answered_.store(wanted, std::memory_order_release);
}

void storage_supply::provide_for(u32 workers) noexcept {
    // The first storage has enough to spare for a few workers.
    constexpr u32 few = 128;
    if (workers > provided_workers_ + few)
        static_cast<void>(add(slabs_for_worker * (workers - std::exchange(provided_workers_, workers))));
}

}  // namespace hipthreads::detail
