#include "timeline.h"

#include <hip/cpu_atomics.h>
#include <hip/cpu_device.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <list>
#include <mutex>
#include <random>
#include <thread>
#include <utility>

#include "memory_model/stale_view.h"
#include "sanitizer_calls.h"

namespace hipthreads::cpu::timeline {

struct turn {
    std::uint64_t wakes_at = 0;
    std::condition_variable has_come;
};

namespace {

/// Less than this is not worth asking the OS to sleep for.
constexpr std::uint64_t shortest_sleep = 20'000;
/// What a pause takes on the simulated clock, at least.
constexpr std::uint64_t simulated_step = 100;

struct simulation {
    std::uint64_t seed = 0;
    std::mutex mutex;
    std::mt19937_64 random;
    std::list<turn> turns;
    turn* running = nullptr;
    std::uint64_t clock = 1'000'000'000;
    std::uint64_t unslept = 0;

    void pass_turn() {
        running = nullptr;
        if (turns.empty()) return;
        const auto earlier = [](const turn& a, const turn& b) { return a.wakes_at < b.wakes_at; };
        const std::uint64_t next =
            std::max(clock + simulated_step, std::min_element(turns.begin(), turns.end(), earlier)->wakes_at);
        unslept += next - clock;
        clock = next;
        std::vector<turn*> awake;
        for (turn& each : turns) {
            if (each.wakes_at <= clock) awake.push_back(&each);
        }
        running = awake[random() % awake.size()];
        running->has_come.notify_one();
    }
};

simulation& the_simulation() {
    static auto* const instance =
        new simulation;  // Never destroyed: kernels may run while the program exits.
    return *instance;
}

/// Taking turns orders nothing that a GPU would order, so ThreadSanitizer must not see it.
struct simulation_lock {
    unseen_section unseen;
    std::unique_lock<std::mutex> held{the_simulation().mutex};
};

/// Null on the host, and with no seed.
turn* running_turn() { return in_kernel() ? position->turn : nullptr; }

void wait_for_turn(turn* own, simulation_lock& lock) {
    simulation& all = the_simulation();
    own->has_come.wait(lock.held, [&] { return all.running == own; });
    // The simulated clock must not run far ahead of the host's, which may be timing a sleep or a stall.
    constexpr std::uint64_t most_ahead = 200'000;
    if (all.unslept < most_ahead) return;
    const std::chrono::nanoseconds owed(std::exchange(all.unslept, 0));
    lock.held.unlock();
    std::this_thread::sleep_for(owed);
}

std::uint64_t draw() {
    const simulation_lock lock;
    return the_simulation().random();
}

}  // namespace

void start(std::uint64_t seed) {
    const simulation_lock lock;
    the_simulation().seed = seed;
    if (!is_seeded) is_seeded = is_memory_modelled = true;
}

std::vector<turn*> add(std::size_t count) {
    std::vector<turn*> added(count);
    if (!is_seeded) return added;
    simulation& all = the_simulation();
    const simulation_lock lock;
    for (turn*& each : added) each = &all.turns.emplace_back();
    if (all.running == nullptr) {
        all.random.seed(all.seed);
        stale_view::forget_histories();
        all.clock += 1'000'000'000;  // Past any time that an earlier kernel noted, however long that one ran.
        all.pass_turn();
    }
    return added;
}

void begin(turn* own) {
    if (own == nullptr) return;
    simulation_lock lock;
    wait_for_turn(own, lock);
}

void end(turn* own) {
    if (own == nullptr) return;
    simulation& all = the_simulation();
    const simulation_lock lock;
    all.turns.remove_if([own](const turn& each) { return &each == own; });
    all.pass_turn();
}

void pause(unsigned nanoseconds) {
    if (turn* const own = running_turn()) {
        simulation& all = the_simulation();
        simulation_lock lock;
        own->wakes_at = all.clock + nanoseconds;
        all.pass_turn();
        wait_for_turn(own, lock);
    } else if (nanoseconds < shortest_sleep) {
        std::this_thread::yield();
    } else {
        std::this_thread::sleep_for(std::chrono::nanoseconds(nanoseconds));
    }
}

std::uint64_t now() {
    if (running_turn() == nullptr)
        return static_cast<std::uint64_t>(
            std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count());
    const simulation_lock lock;
    return ++the_simulation().clock;
}

unsigned steps_between_switches() {
    constexpr unsigned usual = 512;
    constexpr unsigned most_under_seed = 8;
    return running_turn() != nullptr ? static_cast<unsigned>(draw() % most_under_seed) : usual;
}

std::size_t choose(std::size_t count, std::size_t usual) {
    return (running_turn() != nullptr && count > 1 ? draw() : usual) % count;
}

}  // namespace hipthreads::cpu::timeline
