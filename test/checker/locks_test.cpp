// The lock word, the shared mutex and the semaphore, among three actors.
#include <hip/coordination>
#include <hip/mutex>
#include <hip/shared_mutex>

#include "seeds.h"

namespace locks {

constexpr unsigned rounds = 2;

/// What a lock guards, and a count that needs no lock.
struct tally {
    void write() {
        const unsigned before = count.read();
        dawdle();
        count.write(before + 1);
        atomicAdd(&writes, 1U);
    }

    void read() const {
        const unsigned before = count.read();
        dawdle();
        DEVICE_CHECK(count.read() == before);
    }

    void check() const { REQUIRE(count.value() == writes); }

    letter count;
    unsigned writes = 0;
};

/// Takes the mutex in one of the ways that there are.
template <class Mutex> void write_under(Mutex& mutex, tally& guarded) {
    const unsigned way = choose(6);
    if (way < 3) mutex.lock();
    if (way == 3) return hip::atomically(mutex, [&] { guarded.write(); });
    if (way == 4 && !mutex.try_lock()) return;
    // Only the longer of these takes a place in the line.
    if (way == 5 && !mutex.try_lock_for(choose(2) == 0 ? 20us : 250us)) return;
    guarded.write();
    mutex.unlock();
}

template <class Mutex> struct exclusive : tally {
    void act(unsigned /*actor*/) {
        for (unsigned round = 0; round < rounds; ++round) write_under(mutex, *this);
    }

    Mutex mutex;
};

struct recursive : exclusive<hip::recursive_timed_mutex> {
    void act(unsigned actor) {
        if (actor != 0) return exclusive::act(actor);
        const hip::lock_guard outer(mutex);
        exclusive::act(actor);
    }
};

struct shared : tally {
    void act(unsigned /*actor*/) {
        for (unsigned round = 0; round < rounds; ++round)
            choose(2) == 0 ? write_under(mutex, *this) : read_shared();
    }

    void read_shared() {
        const unsigned way = choose(6);
        if (way < 3) mutex.lock_shared();
        if (way == 3) return hip::atomically(hip::shared(mutex), [this] { read(); });
        if (way == 4 && !mutex.try_lock_shared()) return;
        if (way == 5 && !mutex.try_lock_shared_for(choose(2) == 0 ? 20us : 250us)) return;
        read();
        mutex.unlock_shared();
    }

    hip::shared_timed_mutex mutex;
};

/// The writer was also the last to hold the inner lock, which therefore does not acquire for it.
struct writer_that_tries : tally {
    void act(unsigned actor) {
        for (unsigned round = 0; round < 8; ++round) {
            if (actor == 0 && mutex.try_lock()) {
                write();
                mutex.unlock();
            } else if (actor != 0 && mutex.try_lock_shared()) {
                read();
                mutex.unlock_shared();
            }
            dawdle();
        }
    }

    hip::shared_mutex mutex;
};

/// One permit serves as a lock. Those who only try can run into debt, which must hide it from no waiter.
template <std::ptrdiff_t Max> struct permit : tally {
    void act(unsigned /*actor*/) {
        for (unsigned round = 0; round < rounds; ++round) {
            const unsigned way = choose(4);
            if (way < 2) semaphore.acquire();
            if (way == 2 && !semaphore.try_acquire()) continue;
            if (way == 3 && !semaphore.try_acquire_for(50us)) continue;
            write();
            semaphore.release();
        }
    }

    void check() {
        tally::check();
        in_one_lane([this] { DEVICE_CHECK(semaphore.try_acquire() && !semaphore.try_acquire()); });
    }

    hip::counting_semaphore<Max> semaphore{1};
};

/// For the search of every order, which needs few choices and no random back-off.
template <class Mutex> struct taken_once : tally {
    void act(unsigned actor) {
        if constexpr (std::is_same_v<Mutex, hip::shared_mutex>) {
            if (actor == 1) {
                const hip::shared_lock reading(mutex);
                return read();
            }
        }
        const hip::lock_guard held(mutex);
        write();
    }

    Mutex mutex;
};

struct permit_as_mutex {
    void lock() { semaphore.acquire(); }
    void unlock() { semaphore.release(); }

    hip::counting_semaphore<> semaphore{1};
};

/// The first actor wants the mutex once, while the others take it again and again.
struct fairness {
    void act(unsigned actor) {
        const auto start = hip::steady_clock::now();
        if (actor == 0) {
            hip::detail::platform::pause(10'000);
            hip::with_lock(mutex, [&] { waited = hip::steady_clock::now() - start - 10us; });
            atomicExch(&is_served, 1U);
        }
        while (atomicAdd(&is_served, 0U) == 0 && hip::steady_clock::now() - start < 10ms) {
            mutex.lock();
            hip::detail::platform::pause(2000);
            mutex.unlock();
        }
    }

    /// Each of the three may be passed for 20 microseconds at the head of the line, and notices that between
    /// two rounds of looks.
    void check() const { REQUIRE(waited.count() < std::chrono::nanoseconds(3 * 40us).count()); }

    hip::mutex mutex;
    unsigned is_served = 0;
    std::chrono::nanoseconds waited{};
};

/// As above, but the holds are so long that the first actor parks. The other never rests between two of them.
struct fairness_to_parked {
    static constexpr auto hold = 400us;

    void act(unsigned actor) {
        if (actor == 0) {
            while (atomicAdd(&holds, 0U) == 0) hip::this_thread::sleep_for(10us);
            hip::with_lock(mutex, [this] { holds_before = atomicAdd(&holds, 0U); });
            return;
        }
        for (bool is_served = false; !is_served && atomicAdd(&holds, 0U) < 50;) {
            const hip::lock_guard held(mutex);
            is_served = holds_before != 0;
            atomicAdd(&holds, 1U);
            if (!is_served) hip::detail::platform::pause(std::chrono::nanoseconds(hold).count());
        }
    }

    /// It takes one hold until its first wake-up, a millisecond of them after that, and one more until the
    /// next unlock. An unlock whose look for waiters is stale adds a hold, and a seed makes half of all looks
    /// stale.
    void check() const {
        REQUIRE(holds_before < 50);
        if (holds_before <= 1 + (1ms + hold) / hold + 1) ++runs_on_time;
    }

    static inline unsigned runs_on_time = 0;

    hip::mutex mutex;
    unsigned holds = 0;
    unsigned holds_before = 0;
};

}  // namespace locks

TEST_CASE("a mutex excludes, and passes on what its holder wrote", "[lock_word]") {
    check_blocks_and_threads<locks::exclusive<hip::timed_mutex>>(3);
}

TEST_CASE("a recursive mutex passes on its count of levels too", "[lock_word]") {
    check_actors<locks::recursive>(actors::blocks, 3);
}

TEST_CASE("newcomers pass a waiter that spins for 20 microseconds at most", "[lock_word]") {
    check_actors<locks::fairness>(actors::blocks, 3);
}

TEST_CASE("a parked waiter that is passed for a millisecond is handed the mutex", "[lock_word]") {
    check_actors<locks::fairness_to_parked>(actors::threads, 2);
    CHECK(locks::fairness_to_parked::runs_on_time >= HIPTHREADS_TEST_SEEDS / 3);
}

TEST_CASE("a shared mutex keeps writers from readers and from each other", "[shared_mutex]") {
    check_blocks_and_threads<locks::shared>(3);
}

TEST_CASE("a writer that only tries comes after the readers before it", "[shared_mutex]") {
    check_actors<locks::writer_that_tries>(actors::blocks, 2);
}

TEST_CASE("a semaphore's permit is neither doubled nor hidden", "[semaphore]") {
    check_blocks_and_threads<locks::permit<1>>(3);
}

TEST_CASE("nor is it far below the maximum, where a release is one addition", "[semaphore]") {
    check_blocks_and_threads<locks::permit<PTRDIFF_MAX>>(3);
}

TEST_CASE("the locks are right in every order", "[every_lock_order]") {
    check_every_order<locks::taken_once<hip::mutex>>(3);
    check_every_order<locks::taken_once<hip::shared_mutex>>(3);
    check_every_order<locks::taken_once<locks::permit_as_mutex>>(3);
}
