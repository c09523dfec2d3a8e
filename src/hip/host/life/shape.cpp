#include "shape.h"

#include <hip/__host/queries.h>
#include <hip/__host/settings.h>
#include <hip/__thread/scheduler.h>

#include <algorithm>

#include "../../../backend/host_interface.h"

namespace hipthreads::detail {
namespace {

u64 choose_workers(u32 wave_size) {
    const settings& given = settings::get();
    const u64 units = attribute(hipDeviceAttributeMultiprocessorCount);
    int fit = 0;
    check_call(hipOccupancyMaxActiveBlocksPerMultiprocessor(&fit, run_scheduler, static_cast<int>(wave_size),
                                                            backend::dynamic_shared_size()),
               "hipOccupancyMaxActiveBlocksPerMultiprocessor", no_code_advice);
    const u64 room = static_cast<u64>(std::max(fit, 1)) * units;
    // The keeper takes a place, and the blocks of an extra launch need one to pass through.
    if (given.workers) return std::min(*given.workers, std::max<u64>(room, 3) - 2);
    // HIP counts pairs of compute units on RDNA, and single ones on CDNA, whose waves are 64 wide.
    const u64 pairs = wave_size == 64 ? (units + 1) / 2 : units;
    // The pool takes half of each unit's registers, so a light block of 1,024 lanes still fits beside it.
    const u64 places = std::min(given.workers_per_unit_pair * pairs, std::max<u64>(room / 2, 1));
    // With the keeper on top, one unit would get a wave more than the rest, and finish a quarter later.
    return places > 64 ? places - 1 : places;
}

void choose_storage(scheduler_shape& shape) {
    std::size_t free = 0;
    std::size_t total = 0;
    HIPTHREADS_CHECK(hipMemGetInfo(&free, &total));
    const settings::number& cap = settings::get().thread_storage;
    const u64 most =
        std::min({cap.value_or(total), u64{total}, u64{most_segments} * slabs_per_segment * slab_size});
    // Each worker claims three slabs, and some must be left to share.
    const u32 least = 3 * shape.workers + 64;
    shape.most_slabs = std::max(static_cast<u32>(most / slab_size), least);
    const u32 segments =
        1 + (slabs_for_worker * shape.resident_workers + slabs_per_segment / 2) / slabs_per_segment;
    shape.first_slabs = std::min(segments * slabs_per_segment, shape.most_slabs);

    // With few workers a million threads are slow anyway, and smaller tables are quicker to clear.
    shape.buckets = shape.workers >= 64 ? 1 << 20 : 1 << 16;
    const u64 ready_at_once = cap ? most / block_size + mailbox::ring_size + shape.buckets
                                  : std::clamp<u64>(u64{shape.workers} << 12, 1 << 21, 1 << 23);
    for (shape.queue_capacity = 1; shape.queue_capacity < ready_at_once;) shape.queue_capacity *= 2;
}

}  // namespace

unsigned host::native_width() { return attribute(hipDeviceAttributeWarpSize); }

scheduler_shape choose_shape() {
    if (const char* const variable = settings::get().blocks_launches) {
        throw error(hipErrorNotSupported, "launching the scheduler",
                    std::string(variable) +
                        " makes a launch wait for the kernel's end, and the scheduler's kernel "
                        "does not end while it has threads; unset it");
    }
    scheduler_shape shape{};
    shape.wave_size = host::native_width();
    shape.workers = static_cast<u32>(std::min<u64>(choose_workers(shape.wave_size), max_workers - 1));
    const u64 resident =
        settings::get().resident_workers.value_or(backend::wants_fixed_pool() ? shape.workers : 1);
    shape.resident_workers = static_cast<u32>(std::min<u64>(resident, shape.workers));
    shape.extra_launches = shape.resident_workers < shape.workers ? most_extra_launches : 0;
    shape.launches_hold_stacks = backend::traits.launches_hold_stacks;
    // Under a seed the next thread waits for a launch of its own anyway.
    shape.leaves_at_once = backend::follows_seed();
    choose_storage(shape);
    return shape;
}

}  // namespace hipthreads::detail
