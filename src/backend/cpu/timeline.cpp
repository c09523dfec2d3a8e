#include "timeline.h"

#include <hip/cpu_atomics.h>
#include <hip/cpu_device.h>

#include <algorithm>
#include <chrono>
#include <list>
#include <mutex>
#include <random>
#include <thread>
#include <utility>

#include "memory_model/stale_view.h"
#include "os_semaphore.h"
#include "sanitizer_calls.h"

namespace hipthreads::cpu::timeline {

struct turn {
    std::uint64_t wakes_at = 0;
    std::uint64_t last_pass = 0;
    os_semaphore has_come;
};

namespace {

/// Less than this is not worth asking the OS to sleep for.
constexpr std::uint64_t shortest_sleep = 20'000;
/// A pause takes at least this long on the simulated clock.
constexpr std::uint64_t simulated_step = 100;
constexpr std::uint64_t half_second = 500'000'000;

struct simulation {
    std::uint64_t seed = 0;
    std::mutex mutex;
    std::mt19937_64 random;
    order_search* search = nullptr;  ///< It chooses in place of `random`.
    std::list<turn> turns;
    turn* running = nullptr;
    std::uint64_t clock = 1'000'000'000;
    std::uint64_t unslept = 0;
    std::uint64_t passes = 0;
    std::size_t steps_in_turn = 0;

    std::size_t choose(std::size_t count, std::size_t usual) {
        if (count == 1) return 0;
        return search != nullptr ? search->choose(count, usual) : random() % count;
    }

    /// Returns a search's usual choice: a block goes on until it rests or seems to spin, and then the next
    /// does.
    std::size_t usual_among(const std::vector<turn*>& awake, const turn* may_go_on) {
        constexpr std::size_t most_steps = 64;
        const auto same = std::find(awake.begin(), awake.end(), may_go_on);
        if (same != awake.end() && ++steps_in_turn < most_steps)
            return static_cast<std::size_t>(same - awake.begin());
        steps_in_turn = 0;
        const auto has_rested_longer = [](const turn* a, const turn* b) {
            return a->last_pass < b->last_pass;
        };
        return static_cast<std::size_t>(std::min_element(awake.begin(), awake.end(), has_rested_longer) -
                                        awake.begin());
    }

    void pass_turn(const turn* may_go_on = nullptr) {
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
        running = awake[choose(awake.size(), usual_among(awake, may_go_on))];
        running->last_pass = ++passes;
    }
};

simulation& the_simulation() {
    // It is never destroyed, since kernels may run while the program exits.
    static auto* const instance = new simulation;
    return *instance;
}

/// Taking turns orders nothing that a GPU would order, so ThreadSanitizer must not see it.
struct simulation_lock {
    unseen_section unseen;
    std::unique_lock<std::mutex> held{the_simulation().mutex};
};

/// Returns null on the host, and with no seed.
turn* running_turn() { return in_kernel() ? position->turn : nullptr; }

/// The lock is dropped first, or the woken block would only go to sleep again on it.
void pass_turn_and_unlock(simulation_lock& lock, const turn* may_go_on = nullptr) {
    simulation& all = the_simulation();
    all.pass_turn(may_go_on);
    turn* const next = all.running;
    lock.held.unlock();
    if (next != nullptr) next->has_come.release();
}

void wait_for_turn(turn* own) {
    simulation& all = the_simulation();
    const unseen_section unseen;
    own->has_come.acquire();
    simulation_lock lock;
    // The simulated clock must not run far ahead of the host's, which may be timing a sleep or a stall.
    constexpr std::uint64_t most_ahead = 200'000;
    if (all.unslept < most_ahead) return;
    const std::chrono::nanoseconds owed(std::exchange(all.unslept, 0));
    lock.held.unlock();
    std::this_thread::sleep_for(owed);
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
    simulation_lock lock;
    for (turn*& each : added) each = &all.turns.emplace_back();
    if (all.running == nullptr) {
        all.random.seed(all.seed);
        stale_view::forget_histories();
        // Past any time that an earlier kernel noted, and round, so that its low bits are the same in each
        // run.
        all.clock = (all.clock / half_second + 2) * half_second;
        pass_turn_and_unlock(lock);
    }
    return added;
}

void begin(turn* own) {
    if (own != nullptr) wait_for_turn(own);
}

void end(turn* own) {
    if (own == nullptr) return;
    simulation& all = the_simulation();
    simulation_lock lock;
    all.turns.remove_if([own](const turn& each) { return &each == own; });
    pass_turn_and_unlock(lock);
}

void pause(unsigned nanoseconds) {
    if (turn* const own = running_turn()) {
        simulation& all = the_simulation();
        simulation_lock lock;
        own->wakes_at = all.clock + nanoseconds;
        pass_turn_and_unlock(lock, nanoseconds == 0 ? own : nullptr);
        wait_for_turn(own);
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
    if (running_turn() == nullptr) return usual;
    const simulation_lock lock;
    simulation& all = the_simulation();
    return all.search != nullptr ? 0 : static_cast<unsigned>(all.random() % most_under_seed);
}

std::size_t choose(std::size_t count, std::size_t usual) {
    if (running_turn() == nullptr) return usual % count;
    const simulation_lock lock;
    return the_simulation().choose(count, usual);
}

void use_search(order_search* search) {
    const simulation_lock lock;
    the_simulation().search = search;
}

}  // namespace hipthreads::cpu::timeline
