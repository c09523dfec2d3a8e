// The lanes of an ordinary kernel make threads here. They have no worker, so a wave claims blocks from the
// pool for just as long as it takes them.
#include "state.h"

namespace hipthreads::detail {
namespace {

/// Other waves hold the slabs for a moment, so the first failure does not mean that there is no room.
__device__ slab_claim claim_for_kernel(u32 blocks_in_a_row) {
    constexpr u32 attempts = 64;
    u32 cursor = random_bits();
    slab_claim claim{};
    for (u32 attempt = 0; claim.home == nullptr && attempt < attempts; ++attempt) {
        if (attempt != 0) step_aside(attempt);
        claim = state().pool.claim_another(blocks_in_a_row, cursor);
    }
    return claim;
}

/// Keeps up to `wanted` runs of `count` blocks, and gives back the rest. Returns the first block of each.
__device__ u64 keep_runs(slab_claim claim, u32 count, u32 wanted) {
    u64 starts = 0;
    for (; wanted != 0 && slab_pool::has_run(claim, count); --wanted)
        starts |= bit(slab_pool::take_run(claim, count));
    if (claim.spare != 0) state().pool.release(*claim.home, claim.spare);
    return starts;
}

/// Each of the group's lanes calls this. It returns null if there is no room.
__device__ HIPTHREADS_OUTLINED void* allocate_together(const lane_group& group, std::size_t size) {
    const u32 count = slab_pool::size_in_blocks(size);
    void* own = nullptr;
    for (u32 served = 0; served < group.size();) {
        slab_claim claim{};
        auto* const home = reinterpret_cast<slab*>(group.once([&] {
            claim = claim_for_kernel(count);
            return reinterpret_cast<u64>(claim.home);
        }));
        if (home == nullptr) break;
        const u64 starts = group.once([&] { return keep_runs(claim, count, group.size() - served); });
        if (group.rank() - served < count_bits(starts))
            own = home->block(nth_bit(starts, group.rank() - served));
        served += count_bits(starts);
    }
    return own;
}

}  // namespace

__device__ HIPTHREADS_OUTLINED thread_record* device::create_in_kernel(thread_entry entry,
                                                                       std::size_t task_size, u32 width,
                                                                       source_location where) {
    const lane_group group(u64{task_size});
    const u64 number = group.rank() + group.once([&] {
        store<order::relaxed, scope::device>(scheduler().has_kernel_acted, 1);
        return fetch_add<order::relaxed, scope::device>(state().made_by_kernels, group.size());
    });
    void* const task = task_size <= thread_record::inline_capacity ? nullptr
                       : task_size <= slab_pool::largest           ? allocate_together(group, task_size)
                                                                   : try_allocate(task_size);
    auto* const thread = static_cast<thread_record*>(allocate_together(group, sizeof(thread_record)));
    if (thread == nullptr && task != nullptr) deallocate(task, task_size);
    return complete_record(thread, task,
                           state().first_id + before_first_id(max_workers) + (number + 1) * id_step, entry,
                           task_size, width, where);
}

__device__ bool device::is_own_module(u64 module) {
    return state().box != nullptr && state().module == module;
}
__device__ u64 device::own_module() { return state().module; }

__device__ HIPTHREADS_OUTLINED void device::start_from_kernel(thread_record& thread) {
    run_queue& queue = scheduler().constants.lot.ready();
    constexpr u64 no_place = ~u64{0};
    const lane_group group(&queue);
    const u64 first =
        group.once([&] { return is_queue_crowded() ? no_place : queue.make_room(group.size()); });
    if (first == no_place) {
        slab::of(&thread).enqueue(&thread);
        return state().postponed.add(slab::of(&thread).number);
    }
    queue.fill(static_cast<u32>(first) + group.rank(), 1,
               [&] { return work_item(work_item::start_unowned, &thread); });
}

}  // namespace hipthreads::detail
