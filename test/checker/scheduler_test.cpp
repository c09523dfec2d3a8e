// What the scheduler passes on between a stream, the host and its workers. The tests signal with relaxed
// atomics, so that only the scheduler orders their data.
#include <hip/future>
#include <hip/parallel>

#include "../../src/hip/device/storage.h"
#include "seeds.h"

namespace scheduling {

/// Whichever of the end and the detach comes second frees the record, which then serves the next thread.
struct detached {
    void act(unsigned /*actor*/) {
        for (unsigned round = 1; round <= 4; ++round) {
            const bool ends_first = choose(2) == 0;
            hip::wthread child([this, round, ends_first, own = letter()]() mutable {
                atomicExch(&started, round);
                if (!ends_first) await(let_go, round);
                own.write(1);
                atomicExch(&ended, round);
            });
            await(ends_first ? ended : started, round);
            dawdle();
            DEVICE_CHECK(child.get_id() != hip::this_thread::get_id());
            child.detach();
            atomicExch(&let_go, round);
            await(ended, round);
            dawdle();
        }
    }

    void check() const {}

    unsigned started = 0;
    unsigned let_go = 0;
    unsigned ended = 0;
};

/// The second worker is kept busy until the first waiter has begun to run the thread in place.
struct run_by_other_waiter {
    void act(unsigned /*actor*/) {
        const hip::jthread busy([this] {
            atomicExch(&step, 1U);
            await(step, 2);
        });
        await(step, 1);
        const hip::shared_future<void> result = hip::async([this] {
            atomicExch(&step, 2U);
            dawdle();
            data.write(1);
        });
        hip::wthread other([this, result] {
            result.wait();
            DEVICE_CHECK(data.read() == 1);
        });
        result.wait();
        other.join();
    }

    void check() const {}

    unsigned step = 0;
    letter data;
};

/// There are no slabs at first. The first actor stands in for the host, and adds them when it is asked.
struct storage {
    static constexpr unsigned slabs = 4;

    void act(unsigned actor) {
        if (actor == 0) return supply();
        while (hip::detail::load<order::acquire, scope::device>(is_set_up) == 0)
            hip::detail::platform::pause(1000);
        unsigned cursor = 0;
        for (unsigned round = 0; round < 2; ++round) {
            dawdle();
            const hip::detail::slab_claim claim = pool.claim_another(1, cursor);
            DEVICE_CHECK(claim.home != nullptr && claim.spare == ~std::uint64_t{1});
            uses.at(claim.home->number).increment();
            pool.release(*claim.home, claim.spare);
        }
    }

    void supply() {
        hip::detail::port_words& words = box.port;
        words = {};
        port.set_up(&words);
        hip::detail::scheduler_setup setup{};
        setup.box = &box;
        setup.shape.most_slabs = slabs;
        setup.tables.slabs_with_room = &hints;
        setup.tables.segments = &segment;
        pool.set_up(setup, port);
        hip::detail::store<order::release, scope::device>(is_set_up, 1);
        while (hip::detail::load<order::acquire, scope::system>(words.asked) == 0)
            hip::detail::platform::pause(1000);
        DEVICE_CHECK(words.request.slabs != 0);
        box.segments[0] = reinterpret_cast<std::uintptr_t>(memory.data());
        words.answer.storage = {slabs, slabs + 1, 0};
        hip::detail::store<order::release, scope::system>(words.answered, 1);
    }

    void check() const {
        unsigned all = 0;
        for (const letter& each : uses) all += each.value();
        REQUIRE(all == 4);
    }

    static inline hip::detail::mailbox box;

    hip::detail::host_port port;
    hip::detail::slab_pool pool;
    unsigned is_set_up = 0;
    std::uint64_t hints = 0;
    std::uint64_t segment = 0;
    std::array<letter, slabs> uses;
    alignas(hip::detail::slab) std::array<char, std::size_t{slabs} * hip::detail::slab_size> memory;
};

}  // namespace scheduling

TEST_CASE("a thread sees its stream's earlier work, if its gate opens about when a worker comes", "[gate]") {
    const hip::device_buffer<letter> memory(1);
    const hip::pinned_buffer<unsigned> steps(2);
    const hip::unique_stream stream(hipStreamNonBlocking);
    unsigned round = 0;
    for_each_seed([&] {
        unsigned& busy_workers = steps.data()[0] = 0;
        unsigned& step = steps.data()[1] = 0;
        const bool opens_first = ++round % 4 == 0;
        const auto keep_busy = [&busy_workers, &step] {
            atomicAdd_system(&busy_workers, 1U);
            await(step, 2);
        };
        const hip::jthread first(keep_busy);
        const hip::jthread second(keep_busy);
        await_on_host(busy_workers, 2);
        // The write comes after the host's last call, so only the gate can order it.
        hip::parallel_for(hip::on(stream.get()), 0, 1,
                          [&step, data = memory.data(), round, opens_first](int) {
                              await(step, 1);
                              data->write(round);
                              if (!opens_first) atomicExch_system(&step, 2U);
                              hip::detail::platform::pause(choose(40) * 1000);
                          });
        hip::wthread reader(hip::after(stream.get()),
                            [data = memory.data(), round] { DEVICE_CHECK(data->read() == round); });
        hip::parallel_for(hip::on(stream.get()), 0, 1, [&step](int) { atomicExch_system(&step, 2U); });
        set_on_host(step, 1);
        reader.join();
        HIPTHREADS_CHECK(hipStreamSynchronize(stream.get()));
    });
}

TEST_CASE("thread storage gives a block to one worker at a time, also in slabs that the host has just added",
          "[storage]") {
    check_actors<scheduling::storage>(actors::blocks, 3);
}

TEST_CASE("a detached thread's record is used again only when both it and its maker are done", "[detach]") {
    check_actors<scheduling::detached>(actors::threads, 1);
}

TEST_CASE("a waiter sees what a thread wrote that another waiter ran in place", "[detach]") {
    check_actors<scheduling::run_by_other_waiter>(actors::threads, 1);
}
