// How a worker comes by a thread, through a gate or from another worker's slab, and how it lets go of one.
#include "bare_scheduler.h"

namespace bare {

/// The run queue has a work item, so a worker does not linger at a gate that is shut.
struct with_gate : stage {
    with_gate() {
        in_one_lane([] { lot().ready().push({work_item::ring_alarms, 0U}); });
    }

    void open(u64 number) { open_gate({&box, gates.data(), gate_pass(1, number)}); }

    bool pass(u64 number) {
        become_keeper();  // This needs no fence, unlike a worker's check-in, and gives as much as a gate
                          // needs.
        count_start();
        record.pass = gate_pass(1, number).word();
        return pass_gate(record);
    }

    thread_record record{};
};

/// A worker comes to the gate, a stream's kernel opens it, and a second worker takes the thread if it is
/// queued.
struct opened_gate : with_gate {
    void act(unsigned actor) {
        if (actor == 0) {
            task.write(1);
            const bool starts = pass(1);
            if (starts) run();
            atomicExch(&outcome, starts ? started : set_aside);
        } else if (actor == 1) {
            earlier_work.write(1);
            open(1);
        } else {
            while (newest(outcome) == 0) platform::pause(microsecond);
            if (newest(outcome) == started) return;
            while (lot().ready().pop().what() != work_item::start_gated) platform::pause(microsecond);
            run();
        }
    }

    void run() {
        task.increment();
        earlier_work.increment();
    }

    void check() const { REQUIRE((task.value() == 2 && earlier_work.value() == 2)); }

    static constexpr unsigned started = 1;
    static constexpr unsigned set_aside = 2;

    letter task;
    letter earlier_work;
    unsigned outcome = 0;
};

/// The second actor is the host, which gives the gate to another thread, and then the worker that gets that.
struct gate_used_again : with_gate {
    void act(unsigned actor) {
        if (actor == 0) return open(1);
        while (load<order::acquire, scope::system>(box.opened[1]) == 0) platform::pause(200);
        DEVICE_CHECK(!pass(2));
    }

    void check() const { REQUIRE(gates[1] == reinterpret_cast<u64>(&record)); }
};

/// The second actor ends the thread that a stream waits for, and then uses its record again as the host
/// would.
struct joined_by_stream : stage {
    void act(unsigned actor) {
        if (actor == 0) return hold_stream({&box, &record});
        store<order::release, scope::system>(record.state, thread_record::finished);
        while (load<order::acquire, scope::system>(record.state) != thread_record::joined_by_stream)
            platform::pause(200);
        joins = load<order::relaxed, scope::device>(state().ended_stream_joins);
        record = {};
    }

    void check() const { REQUIRE(joins == 1); }

    thread_record record{};
    u32 joins = 0;
};

/// The first actor detaches a thread that the second is ending. The later one frees the record, and uses it
/// again.
struct ended_and_detached : stage {
    void act(unsigned actor) {
        become_worker(actor);
        if (actor == 0) {
            void* const memory = device::allocate(sizeof *record, source_location::current());
            record =
                device::fill_in(*static_cast<thread_record*>(memory), id_step, nullptr, nullptr, 0, 1, {});
            store<order::release, scope::device>(is_made, 1);
        }
        while (load<order::acquire, scope::device>(is_made) == 0) platform::pause(200);
        dawdle();
        DEVICE_CHECK(record->id == id_step);
        const u64 spare = own_worker().records.spare;
        actor == 0 ? device::detach(*record) : announce_end(*record);
        if (actor == 0 ? own_worker().records.spare == spare : slab_pool::claim_free(slab::of(record)) == 0)
            return;
        *record = {};
        atomicAdd(&frees, 1U);
    }

    void check() const { REQUIRE(frees == 1); }

    thread_record* record = nullptr;
    u32 is_made = 0;
    unsigned frees = 0;
};

struct new_home : stage {
    void act(unsigned actor) {
        if (actor == 0) return become_worker(0);
        while (load<order::relaxed, scope::device>(homes[0]) == 0) platform::pause(200);
        number = home_of(0).number;
    }

    /// The worker's seats have the first slab.
    void check() const { REQUIRE(number == 1); }

    u32 number = 0;
};

/// The run queue still has a work item for a block when its worker queues a new thread there.
struct stale_work_item {
    stale_work_item() { bits.listed = bit(slab::index_of(&record)); }

    void act(unsigned actor) {
        dawdle();
        if (actor == 0) {
            bits.enqueue(&record);
            is_listed_anew = bits.mark_listed(bit(slab::index_of(&record))) != 0;
        } else {
            bits.mark_unlisted(&record);
            // The real taker's read-modify-write could be as stale as this load, but not in the CPU's model.
            is_found = load<order::relaxed, scope::device>(bits.queued) != 0;
        }
    }

    void check() const { REQUIRE((is_listed_anew || is_found)); }

    slab bits{};
    thread_record record{};
    bool is_listed_anew = false;
    bool is_found = false;
};

/// Each actor puts its own slab in the set, and takes one out.
struct set_of_slabs {
    set_of_slabs() { set.set_up(&bits); }

    void act(unsigned actor) {
        slabs.at(actor).write(1);
        set.add(actor);
        u32 cursor = actor + 1;
        u32 number = slab_set::none;
        for (u32 looks = 0; number == slab_set::none; platform::pause(100))
            number = set.take(3, cursor, looks = 2);
        slabs.at(number).increment();
    }

    void check() const {
        for (const letter& each : slabs) REQUIRE(each.value() == 2);
    }

    slab_set set{};
    u64 bits = 0;
    std::array<letter, 3> slabs;
};

}  // namespace bare

TEST_CASE("a thread starts once, after its stream's work, in every order of its worker and its gate",
          "[gates]") {
    check_every_order<bare::opened_gate>(3);
}

TEST_CASE("a gate's next thread does not take the last opening for its own", "[gates]") {
    check_actors<bare::gate_used_again>(actors::blocks, 2);
}

TEST_CASE("a stream that has joined a thread is done with its record", "[gates]") {
    check_actors<bare::joined_by_stream>(actors::blocks, 2);
}

TEST_CASE("a detached thread's record is freed once, when both its worker and its maker are done",
          "[slabs]") {
    check_actors<bare::ended_and_detached>(actors::blocks, 2);
}

TEST_CASE("a thief finds a worker's new home slab filled in", "[slabs]") {
    check_actors<bare::new_home>(actors::blocks, 2);
}

TEST_CASE("a queued thread gets a work item, or the taker of an old one finds it", "[slabs]") {
    check_actors<bare::stale_work_item>(actors::blocks, 2);
}

TEST_CASE("each slab in a set has one taker, who sees what its adder wrote", "[slabs]") {
    check_actors<bare::set_of_slabs>(actors::blocks, 3);
}
