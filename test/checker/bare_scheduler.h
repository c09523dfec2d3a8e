// The scheduler's state with no scheduler. A test's blocks play the workers, the keeper and the host, and
// take only the steps that it is about, so that no other step's fence hides a missing order.
#pragma once

#include "../../src/hip/device/stealing.h"
#include "seeds.h"

namespace bare {

using namespace hip::detail;

/// The stage is what the actors play on, and a test's state derives from it. The program must make no
/// threads.
struct stage {
    static constexpr u32 workers = 2;
    static constexpr u32 bucket_count = 16;
    static constexpr u32 slabs = 8;

    explicit stage(u32 extra_launches = 2, const trace_setup& tracing = {}) {
        box.latest = posting(nullptr, 0, first_launch).word();
        box.port = {};
        std::fill(std::begin(box.opened), std::end(box.opened), 0);
        box.segments[0] = reinterpret_cast<u64>(storage.data());
        scheduler_setup setup{};
        setup.box = &box;
        setup.shape = {workers,      1,  extra_launches, false, false, 32, hip::cpu::default_stack_size, 0,
                       bucket_count, 16, slabs,          slabs};
        setup.tables = {buckets.data(),    alarms.data(), queue_slots.data(), caches.data(), signs.data(),
                        is_present.data(), homes.data(),  &slabs_with_room,   &postponed,    nullptr,
                        &segment,          gates.data(),  trace_keys.data()};
        setup.tracing = tracing;
        in_one_lane([setup] {
            set_up_scheduler(setup);
            state().workers.begin(first_launch);
        });
    }

    /// Gives the caller a worker's number, which is all that the pool needs to know of it.
    static void take_number(u32 index, u32 slot) {
        own_worker() = {};
        own_worker().index = index;
        own_worker().slot = slot;
        own_worker().launch = first_launch;
    }

    static void become_keeper() { check_in(1); }
    /// The caller is then present, and has thread storage.
    static void become_worker(u32 index) { check_in(index == 0 ? 0 : index + 1); }

    static parking_lot& lot() { return scheduler().constants.lot; }

    static inline mailbox box;
    alignas(slab_size) static inline std::array<char, std::size_t{slabs} * slab_size> storage;
    static inline std::array<u64, trace_text::most> trace_keys;

    std::array<seat_bucket, bucket_count> buckets{};
    std::array<u64, 1 + bucket_count> alarms{};
    std::array<u64, 16> queue_slots{};
    std::array<worker_cache, workers> caches{};
    std::array<running_thread_sign, workers> signs{};
    std::array<u32, workers> is_present{};
    std::array<u64, workers> homes{};
    u64 slabs_with_room = 0;
    u64 postponed = 0;
    u64 segment = 0;
    std::array<u64, 2> gates{};

private:
    static void check_in(u32 block) {
        platform::own_worker_block().platform_word = 1;
        DEVICE_CHECK(context::check_in(block, first_launch));
    }
};

}  // namespace bare
