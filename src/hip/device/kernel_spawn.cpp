// How the lanes of an ordinary kernel make threads. They have no worker, so a wave claims blocks from the
// pool for just as long as it takes them.
#include "state.h"

namespace hipthreads::detail {
namespace {

__device__ slab_claim claim_for_kernel(u32 blocks_in_a_row) {
    u32 cursor = random_bits();
    return state().pool.claim_another(blocks_in_a_row, cursor);
}

/// A block for each of the group's lanes, or null.
__device__ void* allocate_records(const lane_group& group) {
    void* own = nullptr;
    for (u32 served = 0; served < group.size();) {
        slab_claim claim{};
        auto* const home = reinterpret_cast<slab*>(group.once([&] {
            claim = claim_for_kernel(1);
            return reinterpret_cast<u64>(claim.home);
        }));
        if (home == nullptr) break;
        const u64 taken = group.once([&] {
            const u32 wanted = group.size() - served;
            const u64 rest =
                count_bits(claim.spare) > wanted ? claim.spare & ~low_bits(nth_bit(claim.spare, wanted)) : 0;
            if (rest != 0) state().pool.release(*home, rest);
            return claim.spare & ~rest;
        });
        if (group.rank() - served < count_bits(taken))
            own = home->block(nth_bit(taken, group.rank() - served));
        served += count_bits(taken);
    }
    return own;
}

__device__ void* allocate_task(std::size_t size) {
    if (size > slab_pool::largest) return try_allocate(size);
    const u32 count = slab_pool::blocks_for(size);
    const slab_claim claim = claim_for_kernel(count);
    if (claim.home == nullptr) return nullptr;
    const u32 first = lowest_bit(slab_pool::runs_in(claim.spare, count));
    if (const u64 rest = claim.spare & ~(low_bits(count) << first)) state().pool.release(*claim.home, rest);
    return claim.home->block(first);
}

}  // namespace

__device__ HIPTHREADS_OUTLINED thread_record* device::create_in_kernel(thread_entry entry,
                                                                       std::size_t task_size, u32 width,
                                                                       source_location where) {
    const lane_group group(&state());
    const u64 number = group.rank() + group.once([&] {
        return fetch_add<order::relaxed, scope::device>(state().made_by_kernels, group.size());
    });
    auto* const thread = static_cast<thread_record*>(allocate_records(group));
    const bool needs_task = thread != nullptr && task_size > thread_record::inline_capacity;
    return complete_record(thread, needs_task ? allocate_task(task_size) : nullptr,
                           state().first_id + before_first_id(max_workers) + (number + 1) * id_step, entry,
                           task_size, width, where);
}

__device__ HIPTHREADS_OUTLINED void device::start_from_kernel(thread_record& thread) {
    slab::of(&thread).enqueue(&thread);
    list_blocks(scheduler().constants.lot.ready(), slab::of(&thread), bit(slab::index_of(&thread)));
}

}  // namespace hipthreads::detail
