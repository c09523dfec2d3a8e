// A worker allocates from thread storage here, and an ordinary kernel from the device heap.
#include <cstdlib>

#include "state.h"

namespace hipthreads::detail {
namespace {

/// The heap serves what is larger than a slab, and ordinary kernels, which may run before there is a pool.
/// Its memory is less aligned than the pool's blocks, which is how the two are told apart.
__device__ void* allocate_on_heap(std::size_t size) {
    constexpr u64 alignment = block_size / 2;
    void* const raw = ::malloc(size + 2 * alignment);
    if (raw == nullptr) return nullptr;
    auto** const aligned =
        reinterpret_cast<void**>(((reinterpret_cast<u64>(raw) + alignment) & ~(alignment - 1)) | alignment);
    aligned[-1] = raw;
    return static_cast<void*>(aligned);
}

__device__ bool is_on_heap(const void* memory) { return reinterpret_cast<u64>(memory) % block_size != 0; }

/// A thread of width 1 has its worker's spare blocks to itself.
__device__ bool is_lone_fiber() { return is_in_thread() && own_worker().width == 1; }

__device__ void move_home(slab_claim next) {
    scheduler_worker& worker = own_worker();
    worker.records = next;
    worker.queued_at_home = &next.home->queued;
    store<order::release, scope::device>(state().tables.homes[worker.index],
                                         reinterpret_cast<u64>(next.home));
}

__device__ HIPTHREADS_OUTLINED bool refill(slab_claim& claim, u32 count) {
    if (claim.home != nullptr) claim.spare |= slab_pool::claim_free(*claim.home);
    if (slab_pool::has_run(claim, count)) return true;
    const slab_claim next = state().pool.claim_another(count, own_worker().next_slab_with_room);
    if (next.home == nullptr) return false;
    const slab_claim old = claim;
    if (&claim == &own_worker().records) {
        if (old.home != nullptr) list_queued(*old.home);
        move_home(next);
    } else {
        claim = next;
    }
    if (old.spare != 0) state().pool.release(*old.home, old.spare);
    return true;
}

__device__ void* take_blocks(slab_claim& claim, u32 count) {
    if (!slab_pool::has_run(claim, count) && !refill(claim, count)) return nullptr;
    return claim.home->block(slab_pool::take_run(claim, count));
}

__device__ HIPTHREADS_OUTLINED void* allocate_slow(std::size_t size, source_location where) {
    if (void* const memory = try_allocate(size)) return memory;
    const bool is_from_pool = is_in_thread() && size <= slab_pool::largest;
    report_fatal(misuse::out_of_resources, is_from_pool ? state().pool.advice() : heap_advice, where);
}

__device__ HIPTHREADS_OUTLINED void deallocate_slow(void* memory, std::size_t size) {
    if (is_on_heap(memory)) return ::free(static_cast<void**>(memory)[-1]);
    const u64 blocks = low_bits(slab_pool::size_in_blocks(size)) << slab::index_of(memory);
    if (is_lone_fiber() && is_at_home(own_worker().stacks, memory)) {
        own_worker().stacks.spare |= blocks;
    } else if (is_lone_fiber() && is_at_home(own_worker().records, memory)) {
        own_worker().records.spare |= blocks;
    } else {
        state().pool.release(slab::of(memory), blocks);
    }
}

__device__ u32 pages_of(const paged_buffer& buffer) {
    return (buffer.capacity + paged_buffer::page_size - 1) / paged_buffer::page_size;
}

__device__ u32 size_of_page(const paged_buffer& buffer, u32 page) {
    return smaller(buffer.capacity - page * paged_buffer::page_size, u32{paged_buffer::page_size});
}

}  // namespace

__device__ HIPTHREADS_OUTLINED void* try_allocate(slab_claim& claim, std::size_t size) {
    const u32 count = slab_pool::size_in_blocks(size);
    if (own_worker().width == 1) return take_blocks(claim, count);
    void* memory = nullptr;
    spin_locked<scope::wave>(own_worker().is_allocating, [&] { memory = take_blocks(claim, count); });
    return memory;
}

__device__ bool try_to_stock(slab_claim& claim) { return claim.spare != 0 || refill(claim, 1); }

__device__ void* try_allocate(std::size_t size) {
    if (!is_in_thread() || size > slab_pool::largest) return allocate_on_heap(size);
    return try_allocate(own_worker().records, size);
}

__device__ void* device::allocate(std::size_t size, source_location where) {
    const bool has_spare = size <= block_size && is_lone_fiber() && own_worker().records.spare != 0;
    return has_spare ? take_spare(own_worker().records) : allocate_slow(size, where);
}

__device__ void device::deallocate(void* memory, std::size_t size) {
    const bool is_kept = size <= block_size && is_lone_fiber() && is_at_home(own_worker().records, memory);
    if (!is_kept) return deallocate_slow(memory, size);
    keep_spare(own_worker().records, memory);
}

__device__ void answer_storage_request(own_signature /*tag*/) {
    // Where lanes are in lockstep, all of them get here.
    if (!platform::lanes_in_lockstep || is_first_lane()) {
        u64& request = own_worker().storage_request;
        void* const memory =
            device::allocate(load<order::relaxed, scope::wave>(request), this_worker_thread().made_at);
        store<order::relaxed, scope::wave>(request, reinterpret_cast<u64>(memory));
    }
    context::go_on();
}

__device__ HIPTHREADS_OUTLINED bool try_reserve(paged_buffer& buffer, u32 size) {
    free_buffer(buffer);
    slab_claim& stacks = own_worker().stacks;
    buffer.capacity = slab_pool::size_in_blocks(size) * block_size;
    buffer.data = try_allocate(stacks, buffer.is_paged() ? pages_of(buffer) * sizeof(void*) : size);
    bool has_room = buffer.data != nullptr;
    for (u32 page = 0; has_room && buffer.is_paged() && page < pages_of(buffer); ++page) {
        void* const memory = try_allocate(stacks, size_of_page(buffer, page));
        static_cast<void**>(buffer.data)[page] = memory;
        has_room = memory != nullptr;
    }
    return has_room;
}

__device__ HIPTHREADS_OUTLINED void free_buffer(paged_buffer& buffer) {
    if (buffer.data == nullptr) return;
    for (u32 page = 0; buffer.is_paged() && page < pages_of(buffer); ++page)
        device::deallocate(static_cast<void**>(buffer.data)[page], size_of_page(buffer, page));
    device::deallocate(buffer.data, buffer.is_paged() ? pages_of(buffer) * sizeof(void*) : buffer.capacity);
    buffer = {};
}

}  // namespace hipthreads::detail
