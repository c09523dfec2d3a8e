// What the scheduler passes on between a stream, the host and its workers. The tests signal with relaxed
// atomics, so that only the scheduler orders their data.
#include <hip/future>
#include <hip/parallel>

#include <thread>

#include "seeds.h"

namespace scheduling {

inline void await(unsigned& word, unsigned value) {
    while (atomicAdd_system(&word, 0U) != value) hip::detail::platform::pause(1000);
}

inline void await_on_host(const unsigned& word, unsigned value) {
    while (__atomic_load_n(&word, __ATOMIC_RELAXED) != value) std::this_thread::yield();
}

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

}  // namespace scheduling

TEST_CASE("a worker that finds a thread's gate open sees the earlier work of its stream", "[gate]") {
    const watch device;
    const hip::device_buffer<letter> memory(1);
    const hip::pinned_buffer<unsigned> steps(2);
    unsigned& busy_workers = steps.data()[0] = 0;
    unsigned& step = steps.data()[1] = 0;
    const hip::unique_stream stream(hipStreamNonBlocking);
    const auto keep_busy = [&busy_workers, &step] {
        atomicAdd_system(&busy_workers, 1U);
        scheduling::await(step, 2);
    };
    const hip::jthread first(keep_busy);
    const hip::jthread second(keep_busy);
    scheduling::await_on_host(busy_workers, 2);
    // The write comes after the host's last call, so only the gate can order it.
    hip::parallel_for(hip::on(stream.get()), 0, 1, [&step, data = memory.data()](int) {
        scheduling::await(step, 1);
        data->write(1);
    });
    const hip::jthread reader(hip::after(stream.get()),
                              [data = memory.data()] { DEVICE_CHECK(data->read() == 1); });
    hip::parallel_for(hip::on(stream.get()), 0, 1, [&step](int) { atomicExch_system(&step, 2U); });
    __atomic_store_n(&step, 1U, __ATOMIC_RELAXED);
}

TEST_CASE("a detached thread's record is used again only when both it and its maker are done", "[detach]") {
    check_actors<scheduling::detached>(actors::threads, 1);
}

TEST_CASE("a waiter sees what a thread wrote that another waiter ran in place", "[detach]") {
    check_actors<scheduling::run_by_other_waiter>(actors::threads, 1);
}
