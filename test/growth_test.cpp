// The keeper's orders for more workers, on a pool the size of an MI300X's. The launches are simulated.
#include "../src/hip/device/growth.h"

#include <hip/guards>

#include <random>

#include "support/catch.h"
#include "support/launch.h"

namespace {

using namespace hipthreads::detail;

constexpr u32 workers = 2431;

/// By the formula of AMD's runtime: a launch's waves are rounded up to the shader engines.
constexpr u64 scratch_for(u64 waves) {
    constexpr u64 engines = 32;
    constexpr u64 stack_size = 21'504;
    return (waves + engines - 1) / engines * engines * 64 * stack_size;
}

struct outcome {
    u64 most_scratch;
    u32 large_launches;
    bool was_ever_short;  ///< Of workers, with no way to get more.
};

/// Demand comes and goes. Some launches keep one long thread, and their other blocks end if they may.
outcome simulate(mailbox& box, bool launches_hold_stacks) {
    state().box = &box;
    state().shape.workers = workers;
    state().shape.resident_workers = 1;
    state().shape.extra_launches = most_extra_launches;
    state().shape.launches_hold_stacks = launches_hold_stacks;
    state().port.set_up(&box.port);
    state().workers.set_up(nullptr);
    growth orders{};
    std::minstd_rand random;  // NOLINT(cert-msc32-c, cert-msc51-cpp): the run must repeat
    u32 launched[most_extra_launches + 1] = {};
    u32 size[most_extra_launches + 1] = {};
    u32 blocks[most_extra_launches + 1] = {};
    outcome seen{};
    for (u64 now = millisecond; now < 30'000 * millisecond; now += 3 * millisecond) {
        const bool wants_all = random() % 3 == 0;
        const bool has_demand = wants_all || random() % 2 == 0;
        const bool is_full = *std::max_element(std::begin(blocks), std::end(blocks)) == workers - 1;
        if (has_demand && !is_full) orders.grow(wants_all ? workers : 2, 1, now);
        box.port.answered = box.port.asked;
        u64 scratch = scratch_for(2);
        u32 most_blocks = 0;
        for (u32 index = 1; index <= most_extra_launches; ++index) {
            launch_slot& each = state().workers.slot_at(index);
            if (const u32 ordered = box.port.request.blocks[index]; ordered != launched[index]) {
                size[index] = blocks[index] = ordered - std::exchange(launched[index], ordered);
                each.started = ordered;
                each.word += 1;
                seen.large_launches += size[index] == workers - 1 ? 1 : 0;
            }
            scratch += blocks[index] != 0 ? scratch_for(size[index]) : 0;
            most_blocks = std::max(most_blocks, blocks[index]);
            if (has_demand || blocks[index] == 0) continue;
            if (random() % 4 == 0) each.word &= launch_slot::may_end | launch_slot::is_over;
            const u32 busy = each.word & ~(launch_slot::may_end | launch_slot::is_over);
            if ((each.word & (launch_slot::may_end | launch_slot::is_over)) != 0) blocks[index] = busy;
            each.ended = launched[index] - blocks[index];
        }
        seen.most_scratch = std::max(seen.most_scratch, scratch);
        seen.was_ever_short |= wants_all && most_blocks != workers - 1;
        orders.shrink(now);
    }
    return seen;
}

}  // namespace

TEST_CASE("where a launch holds its stacks, all launches together take at most 3.5 GiB", "[growth]") {
    const auto result = std::make_unique<outcome>();
    for (const bool launches_hold_stacks : {true, false}) {
        const auto box = std::make_unique<mailbox>();
        test::in_one_lane([&] { *result = simulate(*box, launches_hold_stacks); });
        CHECK(!result->was_ever_short);
        CHECK(result->large_launches > 20);
        CHECK((result->most_scratch <= u64{3584} << 20) == launches_hold_stacks);
    }
    CHECK(scratch_for(2) <= 128 << 20);
}
