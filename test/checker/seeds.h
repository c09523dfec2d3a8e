// The frame of a small test that runs under many seeds.
#pragma once

#include <hip/thread>

#include <fcntl.h>
#include <sched.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <string>
#include <thread>

#include "../support/device_test.h"

namespace test {

using hip::cpu::choose;
using hip::detail::order;
using hip::detail::scope;

inline void require_no_failed_check() {
    const failed_checks failed = take_failures();
    INFO("first on line " << failed.first_line << ": " << failed.first_text);
    REQUIRE(failed.count == 0);
}

/// Under a seed the blocks take turns, which takes half the time if their OS threads share a core. So this
/// keeps the caller, and the OS threads that it will make, to a core that no other test has claimed.
inline void claim_core() {
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    for (int core = 0; core < CPU_SETSIZE && CPU_COUNT(&allowed) > 1; ++core) {
        if (!CPU_ISSET(core, &allowed)) continue;
        const int claim = open(("/sys/devices/system/cpu/cpu" + std::to_string(core)).c_str(), O_RDONLY);
        if (flock(claim, LOCK_EX | LOCK_NB) == 0) {
            CPU_ZERO(&allowed);
            CPU_SET(core, &allowed);
            sched_setaffinity(0, sizeof allowed, &allowed);
        } else {
            close(claim);
        }
    }
}

/// Runs `body` under each seed, and stops at the first that fails. The build says how many there are, since a
/// sanitizer makes each slower.
template <class Body> void for_each_seed(Body body) {
    claim_core();
    const watch device;
    for (std::uint64_t seed = 0; seed < HIPTHREADS_TEST_SEEDS; ++seed) {
        INFO("seed " << seed);
        hip::cpu::set_seed(seed);
        body();
        require_no_failed_check();
    }
}

/// Data whose order a protocol must keep. It is there twice: ThreadSanitizer watches the plain copy, and a
/// seed can make the atomic one stale.
class letter {
public:
    void write(unsigned value) {
        plain_ = value;
        hip::detail::store<order::relaxed, scope::system>(atomic_, value);
    }

    unsigned read() const {
        const unsigned value = hip::detail::load<order::relaxed, scope::system>(atomic_);
        DEVICE_CHECK(value == plain_);
        return value;
    }

    void increment() { write(read() + 1); }

    /// For the host.
    unsigned value() const { return plain_; }

private:
    unsigned plain_ = 0;
    unsigned atomic_ = 0;
};

/// Lets a time pass that the seed decides. It is often none, and at times long enough for a waiter to park.
inline void dawdle() {
    constexpr std::array<unsigned, 8> nanoseconds{0, 0, 0, 300, 1000, 3000, 30'000, 120'000};
    hip::detail::platform::pause(nanoseconds.at(choose(nanoseconds.size())));
}

// These use a word with relaxed accesses, and so order nothing.

/// A load could give an old value, but this does not.
inline unsigned newest(unsigned& word) { return atomicAdd_system(&word, 0U); }

inline void await(unsigned& word, unsigned value) {
    while (newest(word) != value) hip::detail::platform::pause(1000);
}

inline void set_on_host(unsigned& word, unsigned value) { __atomic_store_n(&word, value, __ATOMIC_RELAXED); }

inline void await_on_host(const unsigned& word, unsigned value) {
    while (__atomic_load_n(&word, __ATOMIC_RELAXED) != value) std::this_thread::yield();
}

enum class actors { blocks, threads };

/// Runs `act(index)` in each actor. A thread makes the threads, so that the seed alone decides their order.
template <class Act> void run(actors kind, unsigned count, Act act) {
    if (kind == actors::blocks) return in_kernel(count, 1, [=] { act(blockIdx.x); });
    hip::wthread([=] {
        std::array<hip::wthread, 3> others;
        for (unsigned index = 1; index < count; ++index) others.at(index - 1) = hip::wthread(act, index);
        act(0U);
        for (unsigned index = 1; index < count; ++index) others.at(index - 1).join();
    }).join();
}

/// Makes a State, runs `state.act(index)` in each actor, and then `state.check()` on the host.
template <class State> void play(void* memory, actors kind, unsigned count) {
    auto* const state = ::new (memory) State;
    run(kind, count, [=](unsigned index) { state->act(index); });
    state->check();
    state->~State();
}

template <class State> void check_actors(actors kind, unsigned count) {
    CAPTURE(kind);
    const hip::device_buffer<State> memory(1);
    for_each_seed([&] { play<State>(memory.data(), kind, count); });
}

/// In blocks, in every order that has no more detours than the build allows.
template <class State> void check_every_order(unsigned count) {
    claim_core();
    const watch device;
    const hip::device_buffer<State> memory(1);
    const std::uint64_t runs = hip::cpu::for_each_order(HIPTHREADS_TEST_DETOURS, [&] {
        play<State>(memory.data(), actors::blocks, count);
        require_no_failed_check();
    });
    std::printf("%llu orders\n", static_cast<unsigned long long>(runs));
    CHECK(runs > count);
}

template <class State> void check_blocks_and_threads(unsigned count) {
    check_actors<State>(GENERATE(actors::blocks, actors::threads), count);
}

}  // namespace test
