// The small parts of the library that pass data on, each alone. In a whole program, some other fence nearby
// would hide a missing order of theirs.
#include <hip/mutex>
#include <hip/parallel>
#include <hip/task_graph>

#include <thread>

#include "seeds.h"

namespace parts {

using hip::detail::chunk_pool;
using hip::detail::kernel_sharing;

/// There is one chunk at first, and the host's answer with two more is waiting.
struct growing_pool {
    growing_pool() { line = {0, 1, reinterpret_cast<std::uintptr_t>(&chunks.at(1)), 2, 0}; }

    void act(unsigned actor) {
        const chunk_pool pool{
            &shared, lists.data(), {reinterpret_cast<char*>(chunks.data()), 1}, &line, sizeof(letter)};
        dawdle();
        pool.note_place({"file", "function", actor + 1});
        dawdle();
        DEVICE_CHECK(pool.noted_place().line != 0);
        static_cast<letter*>(pool.allocate())->increment();
    }

    void check() const {
        for (const letter& each : chunks) REQUIRE(each.value() == 1);
    }

    static inline hip::detail::host_line line;

    chunk_pool::state shared{};
    std::array<chunk_pool::free_list, 3> lists{};
    std::array<letter, 3> chunks;
};

struct merged_in_pairs {
    void act(unsigned actor) {
        letter& own = sums.at(actor);
        own.write(1);
        dawdle();
        while (const letter* const other = hip::detail::leave_or_pair(place, &own))
            own.write(own.read() + other->read());
    }

    void check() const { REQUIRE(reinterpret_cast<const letter*>(place)->value() == 3); }

    std::uint64_t place = 0;
    std::array<letter, 3> sums;
};

/// The first actor has a letter for each of the others, which ask for work.
struct gifts {
    void act(unsigned actor) {
        const kernel_sharing sharing{&shared, seats.data(), {}};
        if (actor != 0) return reinterpret_cast<letter*>(sharing.next_gift<1>())->increment();
        for (letter& each : letters) {
            each.write(1);
            while (!sharing.claim_taker()) hip::detail::platform::pause(100);
            sharing.give(reinterpret_cast<std::uintptr_t>(&each));
        }
    }

    void check() const {
        for (const letter& each : letters) REQUIRE(each.value() == 2);
    }

    kernel_sharing::state shared{};
    std::array<kernel_sharing::seat, 3> seats{};
    std::array<letter, 2> letters;
};

/// The first actor queues two threads and then joins them, while the others try to steal one each.
struct queued_bits {
    struct alignas(hip::detail::block_size) record : letter {};

    void act(unsigned actor) {
        if (actor != 0) return try_to_run(records.at(actor - 1));
        for (record& each : records) {
            each.write(1);
            bits.enqueue(&each);
        }
        for (record& each : records) try_to_run(each);
    }

    void try_to_run(record& thread) {
        if (!bits.try_to_take(&thread)) return;
        hip::detail::acquire_after<scope::device>(bits.queued);
        thread.increment();
    }

    void check() const {
        for (const record& each : records) REQUIRE(each.value() == 2);
    }

    hip::detail::slab bits{};
    std::array<record, 2> records;
};

struct counted_work {
    void act(unsigned actor) {
        if (actor != 0) {
            await(is_counted, 1);
            dawdle();
            letters.at(actor - 1).write(1);
            return count.finish();
        }
        count.add();
        count.add();
        atomicExch(&is_counted, 1U);
        count.wait(hip::detail::source_location::current());
        for (const letter& each : letters) DEVICE_CHECK(each.read() == 1);
    }

    void check() const {}

    hip::detail::work_count count;
    unsigned is_counted = 0;
    std::array<letter, 2> letters;
};

/// Each writes its warning in the one buffer. Only ThreadSanitizer can fail this.
struct warners {
    void act(unsigned actor) {
        for (unsigned round = 0; round < 4; ++round, dawdle())
            hip::detail::address_warnings::give({"file", "function", 10 * actor + round + 1});
    }

    void check() const {}
};

struct question {
    hip::detail::handshake asking;
    letter text;
};

}  // namespace parts

TEST_CASE("a pool gives out each chunk once, also those that it adds", "[chunk_pool]") {
    check_actors<parts::growing_pool>(actors::blocks, 3);
}

TEST_CASE("those who merge in pairs leave one object, with what all had", "[pairs]") {
    check_actors<parts::merged_in_pairs>(actors::blocks, 3);
}

TEST_CASE("each wave that asks gets one gift, in every order", "[every_gift_order]") {
    check_every_order<parts::gifts>(3);
}

TEST_CASE("one actor wins each queued thread of a slab, in every order", "[every_slab_order]") {
    check_every_order<parts::queued_bits>(3);
}

TEST_CASE("whoever waits for a count of work sees what each part wrote", "[work_count]") {
    check_blocks_and_threads<parts::counted_work>(3);
}

TEST_CASE("one thread at a time writes a warning", "[reports]") {
    check_actors<parts::warners>(actors::threads, 2);
}

TEST_CASE("a host that is asked to print sees the report", "[reports]") {
    const watch device;
    const hip::pinned_buffer<parts::question> memory(1);
    auto* const question = ::new (memory.data()) parts::question{};
    launch(1, 1, [question] {
        question->text.write(1);
        question->asking.ask_and_wait(0);
    });
    while (__atomic_load_n(&question->asking.asked, __ATOMIC_ACQUIRE) == 0) std::this_thread::yield();
    CHECK(question->text.value() == 1);
    HIPTHREADS_CHECK(hipDeviceSynchronize());
}

TEST_CASE("a slot among the listed waits passes whole from lane to lane", "[reports]") {
    const watch device;
    // The lanes are so many that some get a slot which another has just left.
    in_kernel(20'000, 1, [] {
        auto& graph = hip::detail::platform::device_state<hip::detail::wait_graph>();
        const auto listed =
            graph.add({hip::detail::wait_kind::mutex, nullptr, hip::detail::source_location::current()});
        DEVICE_CHECK(listed != 0);
        graph.remove(listed);
    });
}

namespace parts {

/// Two loops offer places, and take down what is left. Each place must be claimed or withdrawn exactly once.
struct offers {
    struct alignas(128) team {
        letter job;
        unsigned offered = 0;
        unsigned accounted_for = 0;
    };

    void act(unsigned actor) {
        team* const own = actor < 2 ? &teams.at(actor) : nullptr;
        if (own != nullptr) own->job.write(1);
        if (own != nullptr && board.try_to_offer(own, 2)) own->offered = 2;
        if (board.places() != 0) {
            if (auto* const joined = static_cast<team*>(board.try_to_claim())) {
                DEVICE_CHECK(joined->job.read() == 1);
                atomicAdd(&joined->accounted_for, 1U);
            }
        }
        if (own != nullptr) atomicAdd(&own->accounted_for, board.withdraw(own));
    }

    void check() const {
        for (const team& each : teams) REQUIRE(each.accounted_for == each.offered);
    }

    hip::detail::offer_board board{};
    std::array<team, 2> teams;
};

struct offer_after_withdrawal {
    void act(unsigned actor) {
        offers::team& own = teams.at(actor);
        await(offers_made, actor);
        while (!board.try_to_offer(&own, 1)) hip::detail::platform::pause(100);
        if (actor == 1) return clearing.increment();
        atomicExch(&offers_made, 1U);
        clearing.write(1);
        DEVICE_CHECK(board.withdraw(&own) == 1);
    }

    void check() const { REQUIRE(clearing.value() == 2); }

    hip::detail::offer_board board{};
    std::array<offers::team, 2> teams;
    unsigned offers_made = 0;
    letter clearing;  ///< It stands for the write that takes the first offer down.
};

/// The first actor ends a run of a graph, and the second asks whether it has ended.
struct counted_run {
    void act(unsigned actor) {
        if (actor == 0) {
            plan.write(1);
            return hip::detail::add_to_count(&count, 1, nullptr);
        }
        for (std::uint64_t ended = 0; ended == 0;) hip::detail::add_to_count(&count, 0, &ended);
        plan.increment();
    }

    void check() const { REQUIRE(plan.value() == 2); }

    std::uint64_t count = 0;
    letter plan;
};

}  // namespace parts

TEST_CASE("each place that a loop offers is claimed or withdrawn once", "[offers]") {
    check_actors<parts::offers>(actors::blocks, 4);
}

TEST_CASE("a loop's offer holds in every order", "[every_offer_order]") {
    check_every_order<parts::offers>(3);
}

TEST_CASE("the next offer comes after the withdrawal of the last", "[offers]") {
    check_actors<parts::offer_after_withdrawal>(actors::blocks, 2);
}

TEST_CASE("whoever finds that a graph's run has ended sees what it wrote", "[work_count]") {
    check_actors<parts::counted_run>(actors::blocks, 2);
}

TEST_CASE("a slot among the holders of locks passes whole from lane to lane", "[reports]") {
    const watch device;
    static hip::detail::order_log log;
    // The lanes are more than the slots.
    in_kernel(hip::detail::order_log::most_holders + 1000, 1, [] {
        hip::detail::order_writer writer(log);
        writer.add({&log, false, false, hip::detail::source_location::current()});
        DEVICE_CHECK(writer.count_held() == 1);
        writer.remove(&log);
    });
}

TEST_CASE("the reports of several deadlocks take turns with their text", "[reports]") {
    constexpr unsigned cycles = 4;
    watch device;
    unsigned turn = 0;
    in_kernel(cycles, 1, [&turn] {
        auto& graph = hip::detail::platform::device_state<hip::detail::wait_graph>();
        // The lane waits for a lock that it holds itself.
        const std::uint64_t tag = hip::detail::bit(63);
        const std::uint64_t owner = hip::detail::caller().id | tag;
        const hip::detail::wait_site site{hip::detail::wait_kind::mutex, &owner,
                                          hip::detail::source_location::current(), &owner, tag};
        const auto listed = graph.add(site);
        DEVICE_CHECK(graph.closes_cycle(listed, site));
        atomicAdd(&turn, 1U);
        await(turn, cycles + blockIdx.x);
        graph.report_cycle(listed, site);
        atomicAdd(&turn, 1U);
        graph.remove(listed);
    });
    device.expect(misuse::deadlock, cycles);
}
