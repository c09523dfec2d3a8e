// Every lane of a large kernel locks.
#include <hip/coordination>
#include <hip/shared_mutex>

#include <limits>

#include "baselines.h"
#include "hand_written.h"

namespace bench {

using hand_written::mix;
using hand_written::policy;

constexpr unsigned operations = 1 << 20;

template <class Lock> struct account {
    Lock lock;
    unsigned balance;
    unsigned changes;
};

__device__ inline unsigned lane_in_grid() { return blockIdx.x * blockDim.x + threadIdx.x; }

/// Times `Operation` in each of 2^20 lanes. Its `take_back` undoes the changes with atomics, to check them.
template <class Lock, class Operation> double time_operations(unsigned count, policy how = {}) {
    constexpr unsigned runs = 5;
    const auto accounts = zeroed<account<Lock>>(count);
    const auto errors = zeroed<unsigned>();
    const Operation operation{accounts.data(), count, how, errors.data()};
    const unsigned waves = operations / wave_size();
    const double seconds = median_seconds(runs, [&] { run_waves(waves, operation); });
    run_waves(waves, [operation] __device__ { operation.take_back(runs + 1); });
    run_waves(count / wave_size(), [operation] __device__ {
        const account<Lock>& each = operation.accounts[lane_in_grid()];
        if (each.balance != 0 || each.changes != 0) atomicAdd(operation.errors, 1U);
    });
    require(read(errors.data()) == 0, "no change is lost, and none is seen half done");
    return seconds;
}

template <class Lock> struct transfer {
    __device__ account<Lock>& from() const { return accounts[mix(2 * lane_in_grid()) & (count - 1)]; }
    __device__ account<Lock>& to() const { return accounts[mix(2 * lane_in_grid() + 1) & (count - 1)]; }

    __device__ void operator()() const {
        account<Lock>& source = from();
        account<Lock>& target = to();
        const auto move = [&] {
            source.balance -= lane_in_grid();
            target.balance += lane_in_grid();
        };
        if constexpr (std::is_same_v<Lock, unsigned>) {
            hand_written::with_both(&source.lock, &target.lock, how, move);
        } else {
            hip::atomically(source.lock, target.lock, move);
        }
    }

    __device__ void take_back(unsigned times) const {
        atomicAdd(&from().balance, times * lane_in_grid());
        atomicSub(&to().balance, times * lane_in_grid());
    }

    account<Lock>* accounts;
    unsigned count;
    policy how;
    unsigned* errors;
};

template <class Lock> struct read_mostly {
    __device__ account<Lock>& entry() const { return accounts[mix(lane_in_grid()) & (count - 1)]; }
    __device__ static bool writes() { return mix(~lane_in_grid()) % 20 == 0; }

    __device__ void operator()() const {
        account<Lock>& own = entry();
        const auto write = [&] { own.balance = 7 * ++own.changes; };
        const auto check = [&] {
            if (own.balance != 7 * own.changes) atomicAdd(errors, 1U);
        };
        if constexpr (std::is_same_v<Lock, unsigned>) {
            hand_written::as_reader_or_writer(&own.lock, writes(), how,
                                              [&] { writes() ? write() : check(); });
        } else if (writes()) {
            hip::atomically(own.lock, write);
        } else {
            hip::atomically(hip::shared(own.lock), check);
        }
    }

    __device__ void take_back(unsigned times) const {
        if (!writes()) return;
        atomicSub(&entry().changes, times);
        atomicSub(&entry().balance, 7 * times);
    }

    account<Lock>* accounts;
    unsigned count;
    policy how;
    unsigned* errors;
};

template <template <class> class Operation, class Mutex>
void compare_with_best(benchmark::State& state, unsigned count) {
    const auto best_by_hand = [&] {
        double best = std::numeric_limits<double>::max();
        for (const policy how : hand_written::all_policies()) {
            const double seconds = time_operations<unsigned, Operation<unsigned>>(count, how);
            if (seconds >= best) continue;
            best = seconds;
            state.counters["baseline_pause"] = how.longest_pause;
        }
        return best;
    };
    compare(state, best_by_hand, [&] { return time_operations<Mutex, Operation<Mutex>>(count); });
}

void transfers_spread(benchmark::State& state) { compare_with_best<transfer, hip::mutex>(state, operations); }
void transfers_hot(benchmark::State& state) { compare_with_best<transfer, hip::mutex>(state, 4096); }
void readers_spread(benchmark::State& state) {
    compare_with_best<read_mostly, hip::shared_mutex>(state, operations);
}

template <class Semaphore> struct permit_taker {
    __device__ void operator()() const { has_won[lane_in_grid()] = permits->try_acquire(); }

    Semaphore* permits;
    unsigned char* has_won;
};

/// 262,144 lanes try for half as many permits.
template <class Semaphore> double time_try_acquire() {
    constexpr unsigned lanes = 1 << 18;
    const auto semaphore = zeroed<Semaphore>();
    const auto winners = zeroed<unsigned char>(lanes);
    const auto fill = [memory = semaphore.data()] __device__ {
        if (threadIdx.x == 0) ::new (static_cast<void*>(memory)) Semaphore(lanes / 2);
    };
    return median_of(1, [&] {
        run_waves(1, fill);
        const permit_taker<Semaphore> take{semaphore.data(), winners.data()};
        const double seconds = seconds_for([&] { run_waves(lanes / wave_size(), take); });
        std::vector<unsigned char> won(lanes);
        HIPTHREADS_CHECK(hipMemcpy(won.data(), winners.data(), lanes, hipMemcpyDeviceToHost));
        require(std::count(won.begin(), won.end(), 1) == lanes / 2, "each permit is taken once");
        return seconds;
    });
}

void semaphore_every_lane(benchmark::State& state) {
    compare(state, time_try_acquire<baseline::semaphore>, time_try_acquire<hipthreads::counting_semaphore<>>);
}

BENCH_CASE(transfers_spread);
BENCH_CASE(transfers_hot);
BENCH_CASE(readers_spread);
BENCH_CASE(semaphore_every_lane);

}  // namespace bench
