// Each case has 1 to 100,000 threads share one primitive, with one fiber each or with a whole wave. Its time
// is that of all the calls, over their number. There is no baseline: the figures are to show a cliff.
#include <hip/channel>
#include <hip/condition_variable>
#include <hip/fibers>
#include <hip/shared_mutex>

#include "race.h"

namespace bench {

/// Each fiber calls a case's `use` on this once a round.
struct shared_by_all {
    hip::mutex mutex;
    hip::shared_mutex table_mutex;
    hip::condition_variable changed;
    hipthreads::counting_semaphore<> semaphore{4};
    hip::channel_port<unsigned> first;
    hip::channel_port<unsigned> second;
    unsigned arrived = 0;
    alignas(128) unsigned phase = 0;
    alignas(128) unsigned long long total = 0;
    alignas(128) hipthreads::barrier<> barrier;
    unsigned fibers;

    shared_by_all(unsigned count, hip::channel_port<unsigned> one, hip::channel_port<unsigned> other)
        : first(one), second(other), barrier(count), fibers(count) {}
};

/// Fiber 0 makes a call that is for one lane, on behalf of its thread.
template <class Call> __device__ void by_one_fiber(Call call) {
    if (threadIdx.x == 0) call();
    hip::fibers::sync();
}

struct locks_mutex {
    __device__ static void use(shared_by_all& all, unsigned /*thread*/, unsigned /*round*/) {
        hip::with_lock(all.mutex, [] {});
    }
};

struct reads_mostly {
    __device__ static void use(shared_by_all& all, unsigned thread, unsigned round) {
        by_one_fiber([&] {
            if ((thread + round) % 20 == 0) {
                const hip::lock_guard guard(all.table_mutex);
            } else {
                const hip::shared_lock guard(all.table_mutex);
            }
        });
    }
};

struct meets_by_condition {
    __device__ static void use(shared_by_all& all, unsigned /*thread*/, unsigned round) {
        by_one_fiber([&] {
            hip::unique_lock lock(all.mutex);
            all.arrived += hip::this_thread::get_width();
            if (all.arrived % all.fibers == 0) all.changed.notify_all();
            all.changed.wait(lock, [&] { return all.arrived / all.fibers > round; });
        });
    }
};

struct takes_permit {
    __device__ static void use(shared_by_all& all, unsigned /*thread*/, unsigned /*round*/) {
        by_one_fiber([&] {
            all.semaphore.acquire();
            all.semaphore.release();
        });
    }
};

struct meets_at_barrier {
    __device__ static void use(shared_by_all& all, unsigned /*thread*/, unsigned /*round*/) {
        all.barrier.arrive_and_wait();
    }
};

struct meets_at_word {
    __device__ static void use(shared_by_all& all, unsigned /*thread*/, unsigned round) {
        if ((atomicAdd(&all.arrived, 1U) + 1) % all.fibers == 0) {
            atomicAdd(&all.phase, 1U);
            hip::atomic_notify_all(&all.phase);
        }
        hip::fibers::sync();
        hip::atomic_wait(&all.phase, round);
    }
};

/// Half of the threads send and half receive, but a lone thread does both.
template <class Send, class Receive>
__device__ void take_role(const shared_by_all& all, unsigned thread, Send send, Receive receive) {
    if (thread % 2 == 0) send();
    if (thread % 2 != 0 || all.fibers == hip::this_thread::get_width()) receive();
}

struct passes_item {
    __device__ static void use(shared_by_all& all, unsigned thread, unsigned item) {
        take_role(all, thread, [&] { all.first.send(item); }, [&] { all.first.receive(item); });
    }
};

struct selects {
    __device__ static void use(shared_by_all& all, unsigned thread, unsigned item) {
        by_one_fiber([&] {
            take_role(
                all, thread, [&] { hip::select(all.first.sending(item), all.second.sending(item)); },
                [&] { hip::select(all.first.receiving(item), all.second.receiving(item)); });
        });
    }
};

template <class Use> struct party {
    __device__ void operator()(unsigned thread) const {
        for (unsigned round = 0; round < rounds; ++round) Use::use(*all, thread, round);
        atomicAdd(&all->total, static_cast<unsigned long long>(rounds));
    }

    shared_by_all* all;
    unsigned rounds;
};

template <class Use> void parties(benchmark::State& state) {
    const auto threads = static_cast<unsigned>(state.range(0));
    const unsigned width = state.range(1) != 0 ? wave_size() : 1;
    const unsigned rounds = std::clamp(20'000 / threads, 1U, 500U);
    const hip::channel<unsigned> first(1024);
    const hip::channel<unsigned> second(1024);
    for ([[maybe_unused]] const auto iteration : state) {
        // The first run also grows the storage.
        const double seconds = median_of(1, [&] {
            const auto all = built<shared_by_all>(threads * width, first.port(), second.port());
            const double once = time_parked_threads(threads, party<Use>{all.data(), rounds}, width);
            require(read(&all.data()->total) == 1ULL * threads * width * rounds,
                    "each fiber gets through each round");
            return once;
        });
        state.SetIterationTime(seconds / threads / rounds);
    }
}

#define PARTIES_CASE(use) \
    BENCH_CASE(parties<use>)->ArgNames({"threads", "wide"})->ArgsProduct({{1, 32, 1000, 100'000}, {0, 1}})

PARTIES_CASE(locks_mutex);
PARTIES_CASE(reads_mostly);
PARTIES_CASE(meets_by_condition);
PARTIES_CASE(takes_permit);
PARTIES_CASE(meets_at_barrier);
PARTIES_CASE(meets_at_word);
PARTIES_CASE(passes_item);
PARTIES_CASE(selects);

}  // namespace bench
