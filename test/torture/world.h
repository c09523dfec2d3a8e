// What the torture's threads share, and the invariants on it.
#pragma once

#include <hip/channel>
#include <hip/condition_variable>
#include <hip/coordination>
#include <hip/parallel>
#include <hip/shared_mutex>

#include "../support/device_check.h"

namespace torture {

/// Plain data that is whole only between critical sections. Each is in a cache line of its own.
struct alignas(128) ledger {
    /// With exclusive access.
    __device__ void write() {
        write_around([] { hip::detail::platform::pause(0); });
    }
    template <class Pause> __device__ void write_around(Pause pause) {
        read();
        ++first;
        pause();
        ++second;
        atomicAdd(&writes, 1U);
    }
    __device__ void read() const { DEVICE_CHECK(first == second); }
    __device__ void audit() const { DEVICE_CHECK(first == writes && second == writes); }

    unsigned first = 0;
    unsigned second = 0;
    alignas(128) unsigned writes = 0;  // An atomic beside the data would refresh a stale copy of it.
};

template <class Mutex> struct locked_ledger : ledger {
    Mutex mutex{};
};

enum class flaw { none, no_exclusion, no_ordering, no_notify, two_orders };

/// The proof that the torture can fail.
class broken_lock {
    using order = hip::detail::order;
    using scope = hip::detail::scope;

public:
    __device__ void lock(flaw its_flaw) {
        while (its_flaw != flaw::no_exclusion &&
               hip::detail::compare_exchange<order::relaxed, scope::device>(is_held_, 0, 1) != 0) {
            hip::detail::platform::pause(100);
        }
    }
    __device__ void unlock() { hip::detail::store<order::relaxed, scope::device>(is_held_, 0); }

private:
    alignas(128) unsigned is_held_ = 0;
};

/// One of each primitive. A few threads contend for each station.
struct station {
    static constexpr int permits = 2;

    __device__ void audit() const {
        const ledger* const all[] = {&plain,    &timed,   &recursive, &shared,    &signalled,
                                     &by_token, &by_word, &broken,    &by_channel};
        for (const ledger* each : all) each->audit();
        DEVICE_CHECK(once.writes <= 1 && holders == 0 && is_token_free);
    }

    locked_ledger<hip::mutex> plain;
    locked_ledger<hip::timed_mutex> timed;
    locked_ledger<hip::recursive_mutex> recursive;
    locked_ledger<hip::shared_timed_mutex> shared;
    locked_ledger<unsigned> by_word;
    locked_ledger<broken_lock> broken;

    hip::binary_semaphore turn{1};
    ledger signalled;
    hip::counting_semaphore<permits> room{permits};
    int holders = 0;

    hip::mutex token_mutex;
    hip::condition_variable token_returned;
    bool is_token_free = true;
    ledger by_token;

    /// One baton goes round in these two channels, which the first player to need them makes.
    hip::once_flag has_channels;
    hip::channel_port<unsigned> ports[2];
    ledger by_channel;

    hip::once_flag once_flag;
    ledger once;
};

/// A ternary tree, as a worklist and as a recursion. Some of its nodes write at a station.
struct search {
    static constexpr unsigned deepest = 6;

    struct add {
        __device__ unsigned operator()(unsigned a, unsigned b) const { return a + b; }
        __device__ unsigned operator()(unsigned /*depth*/, unsigned a, unsigned b) const { return a + b; }
    };

    __host__ __device__ static unsigned nodes(unsigned depth) {
        unsigned count = 1;
        for (; depth != 0; --depth) count = 3 * count + 1;
        return count;
    }

    template <class More> __device__ unsigned operator()(unsigned depth, More& more) const {
        for (int child = 0; depth != 0 && child < 3; ++child) more.add(depth - 1);
        if (depth == 3) hip::with_lock(at->plain.mutex, [this] { at->plain.write(); });
        return 1;
    }

    station* at;
};

struct count_round {
    __device__ void operator()() const { ++*rounds; }

    unsigned* rounds = nullptr;
};

struct world {
    station* stations;
    unsigned station_count;
    hip::barrier<count_round>* end_of_round;
    unsigned* rounds_done;
    flaw planted;
};

}  // namespace torture
