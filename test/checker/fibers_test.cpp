// What the fibers of one wide thread pass to each other. Only ThreadSanitizer sees a missing order here,
// since under a seed the lanes of a block share one view of memory.
#include <hip/coordination>

#include "seeds.h"

namespace siblings {

constexpr unsigned width = hip::cpu::lane_sets;

/// Runs `State::act` in each fiber of a thread.
template <class State> struct in_fibers : State {
    void act(unsigned /*actor*/) {
        hip::wthread(width, [this] { State::act(threadIdx.x); }).join();
    }
};

template <class State> void check_fibers() { check_actors<in_fibers<State>>(actors::threads, 1); }

struct in_turn {
    template <class Step> void take_turn(unsigned fiber, Step step) {
        await(turn, fiber);
        step();
        atomicAdd(&turn, 1U);
    }

    unsigned turn = 0;
};

struct ending : in_turn {
    void act(unsigned fiber) {
        take_turn(fiber, [&] { letters.at(fiber).write(1); });
    }

    void check() const {
        for (const letter& each : letters) REQUIRE(each.value() == 1);
    }

    std::array<letter, width> letters;
};

struct allocating : in_turn {
    void act(unsigned fiber) {
        void* block = nullptr;
        take_turn(fiber, [&] { block = hip::detail::device::allocate(1, {}); });
        await(turn, width);
        blocks.at(fiber) = block;
        hip::detail::device::deallocate(block, 1);
    }

    void check() const {
        REQUIRE((blocks[0] != blocks[1] && blocks[1] != blocks[2] && blocks[2] != blocks[0]));
    }

    std::array<void*, width> blocks{};
};

/// The name is kept in a list that any fiber may add to, and that any fiber's report may read.
struct named : in_turn {
    void act(unsigned fiber) {
        hip::detail::thread_record& thread = hip::detail::this_worker_thread();
        take_turn(fiber, [&] {
            if (fiber == 0)
                thread.add(*::new (hip::detail::device::allocate(sizeof(hip::detail::stored_name), {}))
                               hip::detail::stored_name{});
            if (thread.name() != nullptr) atomicAdd(&finds, 1U);
        });
    }

    void check() const { REQUIRE(finds == width); }

    unsigned finds = 0;
};

/// Each fiber has the thread's seat for a while. The others spin meanwhile, so the thread cannot park.
struct seated : in_turn {
    void act(unsigned fiber) {
        take_turn(fiber, [] { hip::this_thread::sleep_for(250us); });
        await(turn, width);
    }

    void check() const { REQUIRE(turn == width); }
};

/// One fiber sleeps in the seat. The others stand by again and again, and give up at once unless the first
/// has committed them.
struct standing_by {
    void act(unsigned fiber) {
        if (fiber == 0) {
            hip::this_thread::sleep_for(250us);
            atomicExch(&has_slept, 1U);
        }
        const auto patience = std::chrono::microseconds(fiber == 1 ? 0 : 500);
        while (newest(has_slept) == 0)
            hip::detail::scheduler().wait_beside_seat({}, {nullptr}, hip::detail::deadline::after(patience));
    }

    void check() const { REQUIRE(has_slept == 1); }

    unsigned has_slept = 0;
};

}  // namespace siblings

TEST_CASE("a joiner sees what each fiber wrote, though they ended one by one", "[fibers]") {
    siblings::check_fibers<siblings::ending>();
}

TEST_CASE("the fibers of a thread take turns with its worker's storage", "[fibers]") {
    siblings::check_fibers<siblings::allocating>();
}

TEST_CASE("a fiber finds the name that a sibling has given the thread", "[fibers]") {
    siblings::check_fibers<siblings::named>();
}

TEST_CASE("the fibers of a thread take turns with its seat", "[fibers]") {
    siblings::check_fibers<siblings::seated>();
}

TEST_CASE("a fiber that stands by learns with whom it was committed, also as it gives up", "[fibers]") {
    siblings::check_fibers<siblings::standing_by>();
}
