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

/// Both locks of a comparison lie at one address, since the way to the cache is longer for some than for
/// others.
struct locked_counter {
    alignas(256) unsigned char lock[256];
    unsigned value;
};

__device__ locked_counter counter;

/// Seconds for each section.
template <class Lock> double time_sections(unsigned waves, unsigned lanes, unsigned rounds) {
    constexpr int runs = 3;
    run_waves(1, [] __device__ {
        if (threadIdx.x != 0) return;
        ::new (static_cast<void*>(counter.lock)) Lock;
        counter.value = 0;
    });
    const auto work = [lanes, rounds] __device__ {
        if (threadIdx.x % warpSize >= lanes) return;
        auto& lock = *reinterpret_cast<Lock*>(counter.lock);
        for (unsigned round = 0; round < rounds; ++round) lock.run([] { ++counter.value; });
    };
    const double seconds = median_seconds(runs, [&] { run_waves(waves, work); });
    const unsigned sections = waves * lanes * rounds;
    locked_counter result{};
    HIPTHREADS_CHECK(hipMemcpyFromSymbol(&result, HIP_SYMBOL(counter), sizeof result));
    require(result.value == (runs + 1) * sections, "no increment is lost");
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
/// No wave locks twice, so every section needs a hand-over.
void lock_handed_over(benchmark::State& state) { compare_locks<one_lane_mutex>(state, many_waves(), 1, 1); }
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
BENCH_CASE(lock_handed_over);
BENCH_CASE(lock_every_lane);
BENCH_CASE(condition_variable_hand_off);

}  // namespace bench
