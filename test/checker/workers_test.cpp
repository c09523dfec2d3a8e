// How workers come and go.
#include "../../src/hip/device/growth.h"
#include "bare_scheduler.h"

namespace bare {

/// Returns whether `holds()` does within a time that is ample on the simulated clock.
template <class Condition> bool comes_true(Condition holds) {
    for (unsigned poll = 0; poll < 200 && !holds(); ++poll) platform::pause(microsecond);
    return holds();
}

/// The keeper closes the pool about when a worker arrives, and then opens it again.
struct closed_and_reopened : stage {
    void act(unsigned actor) {
        take_number(0, 0);
        dawdle();
        actor == 0 ? keep() : work();
    }

    void keep() {
        worker_pool& pool = state().workers;
        pool.close();
        while (head_count::now().present != 0) platform::pause(200);
        const unsigned earlier_visits = newest(visits);
        if (earlier_visits != 0) DEVICE_CHECK(counts.read() == 1);
        platform::pause(150 * microsecond);
        DEVICE_CHECK(newest(visits) == earlier_visits);
        pool.reopen();
        DEVICE_CHECK(comes_true([this] { return newest(is_inside) != 0; }));
        pool.leave();
    }

    void work() {
        worker_pool& pool = state().workers;
        for (bool is_in = pool.arrive(); is_in; is_in = pool.check_out_until_called()) {
            atomicExch(&is_inside, 1U);
            DEVICE_CHECK(comes_true([&] { return pool.is_closed(); }) || newest(visits) == 0);
            if (atomicAdd(&visits, 1U) == 0) counts.write(1);
            atomicExch(&is_inside, 0U);
        }
    }

    void check() const { REQUIRE(visits != 0); }

    unsigned is_inside = 0;
    unsigned visits = 0;
    letter counts;  ///< It stands for the counts by which the keeper decides to leave.
};

/// The host has told the scheduler to leave, with the pool still open, and a worker arrives late.
struct dismissed : stage {
    dismissed() { box.latest = posting(nullptr, 0, first_launch + 1).word(); }

    void act(unsigned actor) {
        if (actor == 0) {
            become_keeper();
            keep_pool();
            atomicExch(&has_keeper_gone, 1U);
            return;
        }
        take_number(0, 0);
        platform::pause((15 + choose(20)) * microsecond);
        if (!state().workers.arrive()) return;
        while (!state().workers.is_closed()) platform::pause(microsecond);
        DEVICE_CHECK(newest(has_keeper_gone) == 0);
        DEVICE_CHECK(!state().workers.check_out_until_called());
    }

    void check() const { REQUIRE(has_keeper_gone == 1); }

    unsigned has_keeper_gone = 0;
};

/// The first actor is the host. A reset frees the mailbox when the second has ended.
struct told_to_leave : stage {
    void act(unsigned actor) {
        if (actor == 0) {
            last_use.write(1);
            return store<order::release, scope::system>(box.latest,
                                                        posting(nullptr, 0, first_launch + 1).word());
        }
        become_keeper();
        for (; !state().workers.has_left(); platform::pause(200)) list_host_threads();
        last_use.increment();
    }

    void check() const { REQUIRE(last_use.value() == 2); }

    letter last_use;
};

/// Two launches each have a block for the same worker's number.
struct one_number : stage {
    one_number() {
        in_one_lane([] {
            for (const u32 slot : {1, 2}) state().workers.slot_at(slot).word = launch_slot::may_end;
        });
    }

    void act(unsigned actor) {
        take_number(1, actor + 1);
        if (!state().workers.arrive()) return;
        cache.increment();
        atomicAdd(&visits, 1U);
        DEVICE_CHECK(!state().workers.check_out_until_called());
    }

    void check() const { REQUIRE((visits != 0 && cache.value() == visits)); }

    letter cache;
    unsigned visits = 0;
};

/// A block checks out about when the keeper orders the last launch, which must fill the pool.
struct last_launch : stage {
    void act(unsigned actor) {
        take_number(1, actor);
        worker_pool& pool = state().workers;
        if (actor == 1) {
            await(step, 1);
            for (bool is_in = pool.arrive(); is_in; is_in = pool.check_out_until_called())
                atomicExch(&step, 2U);
            return;
        }
        launches.grow(1, 1, 1000 * millisecond);
        // The model takes a word that it has not seen before for news from the host, which orders everything.
        port_view view{};
        state().port.tend(view);
        atomicExch(&step, 1U);
        await(step, 2);
        dawdle();
        launches.grow(1, 1, 2000 * millisecond);
        const u32 is_taken = load<order::relaxed, scope::device>(is_present[1]);
        platform::pause(50 * microsecond);
        // The new launch's block would end if it found the number taken, and no block would be left for it.
        DEVICE_CHECK(is_taken == 0 || newest(pool.slot_at(1).ended) == 0);
        pool.leave();
    }

    void check() const { REQUIRE(is_present[1] == 0); }

    growth launches{};
    unsigned step = 0;
};

/// The only slot has a launch of two blocks, and the keeper wants it for the next.
struct slot_used_again : stage {
    slot_used_again() : stage(1) {
        in_one_lane([this] { launches.grow(1, 1, 0); });
    }

    void act(unsigned actor) {
        take_number(actor % 2, actor != 0 ? 1 : 0);
        if (actor == 0) return keep();
        DEVICE_CHECK(state().workers.arrive());
        last_uses.at(actor - 1).write(1);
        atomicAdd(&arrivals, 1U);
        while (state().workers.check_out_until_called()) {
        }
    }

    void keep() {
        await(arrivals, 2);
        const auto is_over = [] {
            return (newest(state().workers.slot_at(1).word) & launch_slot::is_over) != 0;
        };
        u64 now = 0;
        for (; !is_over(); platform::pause(microsecond)) launches.shrink(now += 10 * millisecond);
        for (; is_over(); platform::pause(5 * microsecond)) {
            launches.shrink(now += 10 * millisecond);
            launches.grow(1, 1, now);
        }
        for (letter& each : last_uses) each.increment();
    }

    void check() const { REQUIRE((last_uses[0].value() == 2 && last_uses[1].value() == 2)); }

    growth launches{};
    unsigned arrivals = 0;
    std::array<letter, 2> last_uses;
};

}  // namespace bare

TEST_CASE("no worker gets into a closed pool, and all come back when it opens", "[pool]") {
    check_actors<bare::closed_and_reopened>(actors::blocks, 2);
}

TEST_CASE("the keeper is the last to go, also when the host has not been asked", "[pool]") {
    check_actors<bare::dismissed>(actors::blocks, 2);
}

TEST_CASE("the scheduler ends only after the host's last use of the mailbox", "[pool]") {
    check_actors<bare::told_to_leave>(actors::blocks, 2);
}

TEST_CASE("a worker's number passes from block to block with what the last one wrote", "[pool]") {
    check_every_order<bare::one_number>(2);
}

TEST_CASE("the last launch finds each number free whose block ends", "[growth]") {
    check_actors<bare::last_launch>(actors::blocks, 2);
}

TEST_CASE("a slot gets a new launch only when the blocks of the last are done with it", "[growth]") {
    check_actors<bare::slot_used_again>(actors::blocks, 3);
}
