// The cost of waiting when there are far more threads than workers.
#include <hip/condition_variable>
#include <hip/coordination>
#include <hip/future>
#include <hip/parallel>

#include <thread>

#include "fiber_rival.h"
#include "race.h"

namespace bench {

struct alignas(64) pair_state {
    hip::mutex mutex;
    hip::condition_variable changed;
    unsigned messages;
};

double time_pairs(unsigned pairs, unsigned messages_each) {
    const auto states = zeroed<pair_state>(pairs);
    const auto wrong = zeroed<unsigned>();
    const auto talk = [all = states.data(), messages_each] __device__(unsigned index) {
        pair_state& own = all[index / 2];
        for (unsigned message = index % 2; message < messages_each; message += 2) {
            hip::unique_lock lock(own.mutex);
            own.changed.wait(lock, [&] { return own.messages == message; });
            ++own.messages;
            lock.unlock();
            own.changed.notify_one();
        }
    };
    const double seconds = time_parked_threads(2 * pairs, talk);
    run_waves(1, [all = states.data(), pairs, messages_each, count = wrong.data()] __device__ {
        for (unsigned index = threadIdx.x; index < pairs; index += blockDim.x)
            atomicAdd(count, unsigned{all[index].messages != messages_each});
    });
    require(read(wrong.data()) == 0, "each message is passed");
    return seconds / pairs / messages_each;
}

void parked_pairs(benchmark::State& state) {
    constexpr unsigned pairs = 100'000;
    constexpr unsigned messages_each = 100;
    compare(
        state,
        [] { return median_of(3, [] { return fiber_rival::seconds_per_message(pairs, messages_each); }); },
        [] { return median_of(3, [] { return time_pairs(pairs, messages_each); }); });
}

struct count_phase {
    __device__ void operator()() const { ++*phases; }

    unsigned* phases;
};

double time_arrivals(unsigned members, unsigned phases) {
    const auto completed = zeroed<unsigned>();
    const auto wrong = zeroed<unsigned>();
    const auto all = built<hipthreads::barrier<count_phase>>(members, count_phase{completed.data()});
    const auto meet = [b = all.data(), done = completed.data(), count = wrong.data(), phases]
        __device__(unsigned) {
            for (unsigned phase = 1; phase <= phases; ++phase) {
                b->arrive_and_wait();
                if (*done != phase) atomicAdd(count, 1U);
            }
        };
    const double seconds = time_parked_threads(members, meet);
    require(read(completed.data()) == phases && read(wrong.data()) == 0,
            "no thread passes the barrier early");
    return seconds / members / phases;
}

void parked_barrier(benchmark::State& state) {
    constexpr unsigned members = 100'000;
    compare(
        state, [] { return median_of(3, [] { return fiber_rival::seconds_per_arrival(members, 5); }); },
        [] { return median_of(3, [] { return time_arrivals(members, 50); }); });
}

struct sleeper {
    hipthreads::binary_semaphore alarm;
    hip::steady_clock::time_point released_at;
    hip::steady_clock::time_point woken_at;
};

/// Seconds from a release until its parked thread runs, with `count` threads parked, each on its own
/// semaphore.
double time_wake_up_among(unsigned count) {
    constexpr unsigned samples = 501;
    const auto sleepers = zeroed<sleeper>(count);
    const auto shared = built<race>(count);
    const hip::pinned_buffer<double> seconds(samples);
    spawn_detached(count, 1, [all = sleepers.data(), own = shared.data()] __device__(unsigned index) {
        own->is_lined_up.count_down();
        all[index].alarm.acquire();
        all[index].woken_at = hip::steady_clock::now();
        own->has_finished.count_down();
    });
    hip::wthread([all = sleepers.data(), own = shared.data(), out = seconds.data(), count] __device__ {
        using namespace std::chrono_literals;
        own->is_lined_up.wait();
        hip::this_thread::sleep_for(100ms);
        for (unsigned index = 0; index < samples; ++index) {
            all[index].released_at = hip::steady_clock::now();
            all[index].alarm.release();
            hip::this_thread::sleep_for(150us);
        }
        hip::wthread(32, [=] {
            for (unsigned index = samples + threadIdx.x; index < count; index += 32)
                all[index].alarm.release();
        }).join();
        own->has_finished.wait();
        for (unsigned index = 0; index < samples; ++index)
            out[index] = std::chrono::duration<double>(all[index].woken_at - all[index].released_at).count();
    }).join();
    wait_for_device();
    std::sort(seconds.data(), seconds.data() + samples);
    require(seconds.data()[0] > 0, "no thread wakes before its release");
    return seconds.data()[samples / 2];
}

void wake_among_a_million(benchmark::State& state) {
    compare(state, [] { return time_wake_up_among(1000); }, [] { return time_wake_up_among(1'000'000); });
}

/// The longest of several times from the host's write until its waiter has answered. Each of `count` other
/// threads waits at the same line, for a word of its own on the device.
double time_hosts_write_among(unsigned count) {
    using namespace std::chrono_literals;
    constexpr unsigned samples = 8;
    const auto words = zeroed<unsigned>(count);
    const auto shared = built<race>(count);
    const hip::pinned_buffer<unsigned> asked(1);
    const hip::pinned_buffer<unsigned> answered(1);
    *asked.data() = *answered.data() = 0;
    spawn_detached(count, 1, [all = words.data(), own = shared.data()] __device__(unsigned index) {
        own->is_lined_up.count_down();
        hip::atomic_wait(all + index, 0U);
        own->has_finished.count_down();
    });
    hip::wthread([own = shared.data()] __device__ { own->is_lined_up.wait(); }).join();
    hip::wthread server([in = asked.data(), out = static_cast<volatile unsigned*>(answered.data())]
                        __device__ {
                            for (unsigned served = 0; served < samples; *out = ++served)
                                hip::atomic_wait(in, served);
                        });
    double longest = 0;
    for (unsigned sample = 1; sample <= samples; ++sample) {
        std::this_thread::sleep_for(sample * 37ms);
        longest = std::max(longest, seconds_for([&] {
                               __atomic_store_n(asked.data(), sample, __ATOMIC_RELEASE);
                               while (__atomic_load_n(answered.data(), __ATOMIC_ACQUIRE) != sample) {
                               }
                           }));
    }
    server.join();
    hip::parallel_for(0U, count, [all = words.data()] __device__(unsigned index) {
        atomicExch(all + index, 1U);
        hip::atomic_notify_one(all + index);
    });
    hip::wthread([own = shared.data()] __device__ { own->has_finished.wait(); }).join();
    return longest;
}

void host_wakes_among_a_million(benchmark::State& state) {
    compare(
        state, [] { return time_hosts_write_among(1000); }, [] { return time_hosts_write_among(1'000'000); });
}

BENCH_CASE(parked_pairs);
BENCH_CASE(parked_barrier);
BENCH_CASE(wake_among_a_million);
BENCH_CASE(host_wakes_among_a_million);

}  // namespace bench
