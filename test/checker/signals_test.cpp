// Each primitive by which one actor tells others that data is ready.
#include <hip/condition_variable>
#include <hip/coordination>
#include <hip/mutex>
#include <hip/parallel>
#include <hip/stop_token>

#include <cstring>

#include "seeds.h"

namespace signals {

/// Each of three actors writes, meets the others, and reads what they wrote.
template <class Meeting> struct exchange {
    void act(unsigned actor) {
        dawdle();
        letters.at(actor).write(1);
        meeting.meet(actor);
        for (const letter& each : letters) DEVICE_CHECK(each.read() == 1);
    }

    void check() const {}

    Meeting meeting;
    std::array<letter, 3> letters;
};

struct at_latch {
    void meet(unsigned actor) {
        latch.count_down(actor == 0 ? 2 : 1);
        if (actor != 1) return latch.wait();
        while (!latch.try_wait()) hip::this_thread::sleep_for(5us);
    }

    hip::latch latch{4};
};

struct at_barrier {
    void meet(unsigned actor) { barrier.wait(barrier.arrive(actor == 0 ? 2 : 1)); }

    hip::barrier<> barrier{4};
};

struct at_condition {
    void meet(unsigned actor) {
        hip::unique_lock lock(mutex);
        ++arrived;
        if (actor == 0) {
            while (!changed.wait_for(lock, 50us, [this] { return arrived == 3; })) {
            }
        } else {
            changed.wait(lock, [this] { return arrived == 3; });
        }
        lock.unlock();
        actor == 1 ? changed.notify_one() : changed.notify_all();
    }

    hip::mutex mutex;
    hip::condition_variable changed;
    unsigned arrived = 0;
};

struct at_word {
    void meet(unsigned /*actor*/) {
        __threadfence();
        atomicAdd(&arrived, 1U);
        hip::atomic_notify_all(&arrived);
        for (unsigned seen = 0; seen < 3; ++seen) {
            // A wait for an old value can return at once, so the next is waited for in any case.
            while (atomicAdd(&arrived, 0U) <= seen) hip::atomic_wait(&arrived, seen);
        }
        hip::atomic_wait(&arrived, 2U);
    }

    unsigned arrived = 0;
};

/// The second fiber begins to wait while the first has the thread's seat, and so waits in the line. It parks
/// there once the first has ended.
struct waiter_in_line {
    /// One of the library's mutexes would hold the fiber back until its sibling had ended.
    struct spin_lock {
        void lock() {
            while (hip::detail::exchange<order::acquire, scope::device>(is_locked, 1) != 0)
                hip::detail::platform::pause(1000);
        }
        void unlock() { hip::detail::store<order::release, scope::device>(is_locked, 0); }

        unsigned is_locked = 0;
    };

    void act(unsigned /*actor*/) {
        hip::wthread pair(2, [this] {
            if (threadIdx.x == 0) return hip::this_thread::sleep_for(300us);
            for (int turn = 0; turn < 4; ++turn) hip::detail::platform::pause(1000);
            guard.lock();
            changed.wait(guard, [this] { return data.read() == 1; });
            guard.unlock();
        });
        hip::this_thread::sleep_for(1ms);
        guard.lock();
        data.write(1);
        guard.unlock();
        changed.notify_one();
        pair.join();
    }

    void check() const { REQUIRE(guard.is_locked == 0); }

    spin_lock guard;
    hip::condition_variable_any changed;
    letter data;
};

/// The variable looks as if another module's threads had waited at it first, so this one waits in the line.
struct stopped_in_line {
    void act(unsigned /*actor*/) {
        const std::array<const void*, 2> line_and_lot{nullptr, &mutex};
        static_assert(sizeof line_and_lot == sizeof never);
        std::memcpy(static_cast<void*>(&never), static_cast<const void*>(&line_and_lot), sizeof never);
        const hip::jthread waiter([this](const hip::stop_token& token) {
            hip::unique_lock lock(mutex);
            has_stopped = !never.wait(lock, token, [] { return false; });
        });
        hip::this_thread::sleep_for(1ms);
    }

    void check() const { REQUIRE(has_stopped); }

    hip::mutex mutex;
    hip::condition_variable_any never;
    bool has_stopped = false;
};

struct once {
    void act(unsigned /*actor*/) {
        dawdle();
        hip::call_once(flag, [this] { data.increment(); });
        DEVICE_CHECK(data.read() == 1);
    }

    void check() const {}

    hip::once_flag flag;
    letter data;
};

}  // namespace signals

TEST_CASE("those who meet at a latch see what each wrote before", "[latch]") {
    check_blocks_and_threads<signals::exchange<signals::at_latch>>(3);
}

TEST_CASE("those who meet at a barrier see what each wrote before", "[barrier]") {
    check_blocks_and_threads<signals::exchange<signals::at_barrier>>(3);
}

TEST_CASE("those who meet at a condition variable see what each wrote before", "[condition_variable]") {
    check_blocks_and_threads<signals::exchange<signals::at_condition>>(3);
}

TEMPLATE_TEST_CASE("a wake-up reaches a thread that has parked in a condition variable's line", "[line]",
                   signals::waiter_in_line, signals::stopped_in_line) {
    const watch device;
    const hip::device_buffer<TestType> memory(1);
    // One seed is enough, as it is only there for the simulated clock.
    hip::cpu::set_seed(0);
    play<TestType>(memory.data(), actors::threads, 1);
}

TEST_CASE("those who meet at an atomic word see what each wrote before", "[atomic_wait]") {
    check_blocks_and_threads<signals::exchange<signals::at_word>>(3);
}

TEST_CASE("all callers of call_once see what its one call wrote", "[call_once]") {
    check_blocks_and_threads<signals::once>(3);
}
