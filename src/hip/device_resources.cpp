#include "device_resources.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "launch.h"
#include "settings.h"

namespace hipthreads::detail {
namespace {

u32 attribute(hipDeviceAttribute_t which) {
    int device = 0;
    int value = 0;
    HIPTHREADS_CHECK(hipGetDevice(&device));
    HIPTHREADS_CHECK(hipDeviceGetAttribute(&value, which, device));
    return static_cast<u32>(value);
}

/// The limit is shared with the user's kernels, so it is never lowered.
u32 raise_stack_limit() {
    const std::size_t wanted = settings::get().stack_size.value_or(std::size_t{platform::default_stack_size});
    std::size_t limit = 0;
    HIPTHREADS_CHECK(hipDeviceGetLimit(&limit, hipLimitStackSize));
    if (limit < wanted) {
        check(hipDeviceSetLimit(hipLimitStackSize, wanted), "hipDeviceSetLimit(hipLimitStackSize)",
              "lower HIPTHREADS_STACK_SIZE");
    }
    return static_cast<u32>(settings::get().stack_size ? wanted : std::max(wanted, limit));
}

u64 choose_workers(u32 wave_size) {
    const settings& given = settings::get();
    const u64 units = attribute(hipDeviceAttributeMultiprocessorCount);
    int fit = 0;
    check(hipOccupancyMaxActiveBlocksPerMultiprocessor(&fit, run_scheduler, static_cast<int>(wave_size), 0),
          "hipOccupancyMaxActiveBlocksPerMultiprocessor", no_code_advice);
    const u64 per_unit = static_cast<u64>(std::max(fit, 1));
    if (given.workers) return std::min(*given.workers, per_unit * units);
    // HIP counts pairs of compute units on RDNA, and single ones on CDNA, whose waves are 64 wide.
    const u64 pairs = wave_size == 64 ? (units + 1) / 2 : units;
    const u64 leaving_room = std::max<u64>(per_unit * units * 3 / 4, 1);
    return std::min(given.workers_per_unit_pair * pairs, leaving_room);
}

/// On AMD, streams of one priority share a few hardware queues, and a stream behind the scheduler would wait
/// for it.
unique_stream stream_with_own_priority() {
    int least = 0;
    int greatest = 0;
    HIPTHREADS_CHECK(hipDeviceGetStreamPriorityRange(&least, &greatest));
    return unique_stream(hipStreamNonBlocking, greatest);
}

}  // namespace

unsigned wave_size_of_current_device() { return attribute(hipDeviceAttributeWarpSize); }

scheduler_shape scheduler_shape::choose() {
    if (const char* const variable = settings::get().blocks_launches) {
        throw error(hipErrorNotSupported, "launching the scheduler",
                    std::string(variable) +
                        " makes a launch wait for the kernel's end, and the scheduler's kernel "
                        "does not end while it has threads; unset it");
    }
    scheduler_shape shape{};
    shape.wave_size = wave_size_of_current_device();
    shape.stack_size = raise_stack_limit();
    shape.workers = static_cast<u32>(std::min<u64>(choose_workers(shape.wave_size), max_workers));
    // Each worker has a home slab, and some must be left to share.
    shape.slab_count =
        std::max(static_cast<u32>(settings::get().thread_storage / slab_size), shape.workers + 64);
    return shape;
}

device_resources::device_resources(scheduler_shape its_shape)
    : shape(its_shape), stream(stream_with_own_priority()), side_stream(stream_with_own_priority()) {
    std::memset(static_cast<void*>(&box()), 0, sizeof(mailbox));
    // As if an earlier lap of the ring had been read, and the first launch named.
    std::iota(std::begin(box().taken), std::end(box().taken), 1 - mailbox::ring_size);
    box().latest = posting(nullptr, 0, 1).word();
    std::fill_n(notices.data(), notices.size(), wait_notice{});
}

void device_resources::prepare() {
    backend::load_kernels(run_scheduler);
    const scheduler_setup setup{&box(),           notices.data(), blocks.data(),   masks.data(),
                                shape.slab_count, shape.workers,  shape.stack_size};
    launch(set_up_scheduler, dim3(1), dim3(shape.wave_size), stream.get(), setup);
    entries.fetch_missing(stream.get(), fetched_entries.data(), fetched_entries.size());
    HIPTHREADS_CHECK(hipStreamSynchronize(stream.get()));
}

void device_resources::launch_scheduler(u32 number) const {
    launch(run_scheduler, dim3(1, 1, std::max(shape.workers, 2U)), dim3(shape.wave_size), stream.get(),
           number);
}

thread_entry device_resources::entry_for(host::entry_point& point) {
    if (const thread_entry known = entries.find(point)) return known;
    entries.fetch_missing(side_stream.get(), fetched_entries.data(), fetched_entries.size());
    return entries.find(point);
}

}  // namespace hipthreads::detail
