#include "storage_supply.h"

#include <hip/__host/settings.h>

#include <algorithm>

namespace hipthreads::detail {
namespace {

u32 in_whole_segments(u32 slabs) {
    return (slabs + slabs_per_segment - 1) / slabs_per_segment * slabs_per_segment;
}

}  // namespace

storage_supply::storage_supply(storage_order& order, const scheduler_shape& shape)
    : order_(order), most_(shape.most_slabs) {
    chunks_.reserve(most_ / slabs_per_segment + 1);
    check(add(shape.first_slabs), "hipMalloc",
          "set HIPTHREADS_THREAD_STORAGE to what the device has room for");
}

/// Only the last chunk may end within a segment.
hipError_t storage_supply::add(u32 slabs) {
    slabs = std::min(in_whole_segments(slabs), most_ - granted_);
    void* memory = nullptr;
    const hipError_t code =
        owned_device_memory::try_to_allocate(&memory, (std::size_t{slabs} + 1) * slab_size - block_size);
    if (code != hipSuccess) return code;
    chunks_.emplace_back(memory);
    const u64 first = (reinterpret_cast<u64>(memory) + slab_size - 1) / slab_size * slab_size;
    for (u32 offset = 0; offset < slabs; offset += slabs_per_segment)
        order_.segments[(granted_ + offset) / slabs_per_segment] = first + u64{offset} * slab_size;
    granted_ += slabs;
    __atomic_store_n(&order_.granted, granted_, __ATOMIC_RELEASE);
    return hipSuccess;
}

bool storage_supply::has_order() const noexcept {
    return __atomic_load_n(&order_.wanted, __ATOMIC_RELAXED) >
           __atomic_load_n(&order_.answered, __ATOMIC_RELAXED);
}

void storage_supply::answer_order() noexcept {
    const u32 wanted = __atomic_load_n(&order_.wanted, __ATOMIC_RELAXED);
    if (wanted <= order_.answered) return;
    for (u32 step = wanted; granted_ < std::min(wanted, most_);) {
        step = std::min(step, wanted - granted_);
        if (add(step) == hipSuccess) continue;
        if (step <= slabs_per_segment) break;
        step /= 2;
    }
    const bool is_capped = granted_ == most_ && settings::get().thread_storage.has_value();
    __atomic_store_n(&order_.is_capped, is_capped ? 1 : 0, __ATOMIC_RELAXED);
    __atomic_store_n(&order_.answered, wanted, __ATOMIC_RELEASE);
}

}  // namespace hipthreads::detail
