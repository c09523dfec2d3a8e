// The cost of a critical section: a load and a store of one counter.
#include <hip/condition_variable>
#include <hip/mutex>

#include "baselines.h"
#include "measure.h"

namespace bench {

struct one_lane_mutex {
    template <class Section> __device__ void run(Section section) {
        mutex.lock();
        section();
        mutex.unlock();
    }

    hip::mutex mutex;
};

struct every_lane_mutex {
    template <class Section> __device__ void run(Section section) { hip::with_lock(mutex, section); }

    hip::mutex mutex;
};

template <class Lock> struct locked_counter {
    alignas(256) Lock lock;
    alignas(256) unsigned value;
};

template <class Lock> __device__ locked_counter<Lock> counter{};

/// Seconds for each section.
template <class Lock> double time_sections(unsigned waves, unsigned lanes, unsigned rounds) {
    constexpr int runs = 3;
    void* address = nullptr;
    HIPTHREADS_CHECK(hipGetSymbolAddress(&address, HIP_SYMBOL(counter<Lock>)));
    const unsigned* const value = &static_cast<locked_counter<Lock>*>(address)->value;
    const unsigned before = read(value);
    const auto work = [lanes, rounds] __device__ {
        if (threadIdx.x % warpSize >= lanes) return;
        for (unsigned round = 0; round < rounds; ++round)
            counter<Lock>.lock.run([] { ++counter<Lock>.value; });
    };
    const double seconds = median_seconds(runs, [&] { run_waves(waves, work); });
    const unsigned sections = waves * lanes * rounds;
    require(read(value) - before == (runs + 1) * sections, "no increment is lost");
    return seconds / sections;
}

template <class Ours>
void compare_locks(benchmark::State& state, unsigned waves, unsigned lanes, unsigned rounds) {
    compare(
        state, [=] { return time_sections<baseline::lock>(waves, lanes, rounds); },
        [=] { return time_sections<Ours>(waves, lanes, rounds); });
}

void lock_alone(benchmark::State& state) { compare_locks<one_lane_mutex>(state, 1, 1, 20'000); }
void lock_contended(benchmark::State& state) { compare_locks<one_lane_mutex>(state, many_waves(), 1, 10); }
void lock_every_lane(benchmark::State& state) {
    compare_locks<every_lane_mutex>(state, many_waves(), wave_size(), 1);
}

struct turnstile {
    hip::mutex mutex;
    hip::condition_variable changed;
    unsigned turns;
};

/// Seconds for each turn of two waves in different blocks.
template <class TurnTaker> double time_turns() {
    constexpr unsigned turns = 10'000;
    const auto measure = [] {
        const auto shared = zeroed<turnstile>();
        const double seconds = seconds_for([&] { run_waves(8, TurnTaker{shared.data(), turns}); });
        require(read(&shared.data()->turns) == turns, "each turn is taken");
        return seconds / turns;
    };
    return median_of(3, measure);
}

template <bool UsesConditionVariable> struct turn_taker {
    __device__ void operator()() const {
        if (threadIdx.x != 0) return;
        for (unsigned turn = blockIdx.x; turn < turns; turn += 2) {
            if constexpr (UsesConditionVariable) {
                hip::unique_lock lock(shared->mutex);
                shared->changed.wait(lock, [&] { return shared->turns == turn; });
                ++shared->turns;
                lock.unlock();
                shared->changed.notify_one();
            } else {
                while (atomicAdd(&shared->turns, 0U) != turn) {
                }
                __threadfence();
                atomicAdd(&shared->turns, 1U);
            }
        }
    }

    turnstile* shared;
    unsigned turns;
};

/// Against a bare flag.
void condition_variable_hand_off(benchmark::State& state) {
    compare(state, time_turns<turn_taker<false>>, time_turns<turn_taker<true>>);
}

BENCH_CASE(lock_alone);
BENCH_CASE(lock_contended);
BENCH_CASE(lock_every_lane);
BENCH_CASE(condition_variable_hand_off);

}  // namespace bench
