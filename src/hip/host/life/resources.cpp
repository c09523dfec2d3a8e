#include "resources.h"

#include <hip/__host/settings.h>

#include <numeric>

#include "../diagnostics/watchdog.h"
#include "../memory/zeroed_memory.h"
#include "launch.h"
#include "module.h"
#include "shape.h"

namespace hipthreads::detail {
namespace {

/// Each slot for a launch has a stream.
std::vector<backend::private_stream> make_streams(u32 extra_launches) {
    std::vector<backend::private_stream> streams;
    for (u32 slot = 0; slot <= extra_launches; ++slot)
        streams.push_back(backend::make_private_stream(slot == 0));
    return streams;
}

buffer<mailbox, backend::lasting_memory> make_mailbox() {
    auto memory = zeroed_lasting<mailbox>(1);
    mailbox& box = *memory.data();
    // The mailbox starts as if an earlier lap of the ring had been read, and the first launch named.
    std::iota(std::begin(box.taken), std::end(box.taken), 1 - mailbox::ring_size);
    box.latest = posting(nullptr, 0, first_launch).word();
    return memory;
}

/// Places the tables one after another from `start`, and returns where they end.
u64 lay_out(scheduler_tables& tables, const scheduler_shape& shape, u64 start) {
    const auto place = [&start](auto*& table, u64 count) {
        constexpr u64 line = 128;
        table = reinterpret_cast<std::remove_reference_t<decltype(table)>>(start);
        start += (count * sizeof *table + line - 1) / line * line;
    };
    place(tables.buckets, shape.buckets);
    place(tables.alarms, alarm_tree::nodes_above(shape.buckets) + shape.buckets);
    place(tables.queue_slots, shape.queue_capacity);
    place(tables.caches, shape.workers);
    place(tables.signs, shape.workers);
    place(tables.is_present, shape.workers);
    place(tables.homes, shape.workers);
    place(tables.slabs_with_room, shape.most_slabs / 64 + 1);
    place(tables.postponed_slabs, shape.most_slabs / 64 + 1);
    place(tables.word_owners, word_owner::table_size);
    place(tables.segments, shape.most_slabs / slabs_per_segment + 1);
    place(tables.gates, gate_count);
    place(tables.trace_keys, settings::get().is_traced() ? trace_text::most : 0);
    return start;
}

u64 size_of_tables(const scheduler_shape& shape) {
    scheduler_tables unused{};
    return lay_out(unused, shape, 0);
}

}  // namespace

device_resources::device_resources()
    : shape_(choose_shape()),
      streams_(make_streams(shape_.extra_launches)),
      mailbox_(make_mailbox()),
      tables_(size_of_tables(shape_)),
      storage_(box().segments, shape_) {}

void device_resources::prepare() {
    const backend::stack_needs needs = backend::load(run_scheduler);
    if (needs.of_scheduler != 0 && stack_.try_to_shrink(needs.of_scheduler, needs.of_other_kernels))
        shape_.proved_stack = needs.of_scheduler;
    shape_.stack_size = stack_.size();
    // Where bursts need the side stream it is made now, since making it later could wait for the scheduler.
    if (backend::needs_launch_to_see_copies()) side_stream();
    const auto in_nanoseconds = [](double seconds) { return static_cast<u64>(seconds * 1e9); };
    const settings& given = settings::get();
    scheduler_setup setup{&box(),
                          shape_,
                          {},
                          trace_ != nullptr ? trace_->for_device() : trace_setup{},
                          {in_nanoseconds(given.stall_seconds), given.is_stall_fatal ? 1U : 0U},
                          given.sweeps_all,
                          in_nanoseconds(given.seconds_for_hip()),
                          first_id_of_module(),
                          first_id_of_new_runtime()};
    lay_out(setup.tables, shape_, reinterpret_cast<u64>(tables_.data()));
    gates_ = setup.tables.gates;
    HIPTHREADS_CHECK(hipMemsetAsync(tables_.data(), 0, tables_.size(), stream()));
    launch(set_up_scheduler, dim3(1), dim3(1), 0, stream(), setup);
    if (trace_ != nullptr) {
        HIPTHREADS_CHECK(hipStreamSynchronize(stream()));
        trace_->begin();
    }
    launch_blocks(0, 1, trial_launch);
    entries_.fetch_missing(stream(), fetched_entries_.data(), fetched_entries_.size());
    HIPTHREADS_CHECK(hipStreamSynchronize(stream()));
    if (box().can_switch == 0) {
        throw error(
            hipErrorNotSupported, "the self-test of parking",
            "this compiler's code does not keep a thread's registers across a switch; build the archive "
            "with a compiler that the manual names, and with optimisation of device code. If it was, this "
            "GPU is not one that the switch was written for");
    }
}

void device_resources::launch_blocks(u32 slot, u32 blocks, u32 argument) {
    const watched_call call;
    stack_.raise_for([&] {
        launch(run_scheduler, dim3(1, 1, blocks), dim3(shape_.wave_size), backend::dynamic_shared_size(),
               streams_[slot].get(), argument);
    });
}

void device_resources::launch_residents(u32 number) { launch_blocks(0, shape_.resident_workers + 1, number); }

void device_resources::launch_workers(u32 slot, u32 blocks) {
    {
        const watched_call call;
        storage_.provide_for(shape_.resident_workers + blocks);
    }
    launch_blocks(slot, blocks, slot);
}

void device_resources::launch_opening(gate_pass pass, hipStream_t stream) const {
    launch(open_gate, dim3(1), dim3(1), 0, stream, gate_opening{&box(), gates_, pass});
}

hipStream_t device_resources::side_stream() {
    const std::lock_guard<std::mutex> lock(making_side_stream_);
    if (side_stream_ == nullptr) side_stream_ = backend::make_private_stream(false);
    return side_stream_.get();
}

void device_resources::zero(void* memory, std::size_t size) {
    const watched_call call;
    HIPTHREADS_CHECK(hipMemsetAsync(memory, 0, size, side_stream()));
    HIPTHREADS_CHECK(hipStreamSynchronize(side_stream()));
}

thread_entry device_resources::entry_for(host::entry_point& point) {
    if (const thread_entry known = entries_.find(point)) return known;
    const watched_call call;
    const std::lock_guard<std::mutex> lock(fetching_);
    entries_.fetch_missing(side_stream(), fetched_entries_.data(), fetched_entries_.size());
    return entries_.find(point);
}

hipError_t device_resources::synchronise() const noexcept {
    for (const backend::private_stream& each : streams_) {
        if (const hipError_t code = hipStreamSynchronize(each.get()); code != hipSuccess) return code;
    }
    return hipSuccess;
}

}  // namespace hipthreads::detail
