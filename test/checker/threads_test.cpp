// How a thread starts and ends, and how the algorithms share work.
#include <hip/condition_variable>
#include <hip/future>
#include <hip/parallel>
#include <hip/stop_token>

#include <atomic>
#include <thread>

#include "seeds.h"

namespace threads {

/// The joiner and the thieves contend for each thread's bit in its slab. The records are used again at once.
struct children {
    void act(unsigned /*actor*/) {
        for (unsigned round = 0; round < 2; ++round) {
            std::array<hip::wthread, 3> made;
            for (unsigned index = 0; index < made.size(); ++index) {
                letters.at(index).increment();
                made.at(index) = hip::wthread([this, index] {
                    dawdle();
                    letters.at(index).increment();
                });
                dawdle();
            }
            const unsigned first = choose(3);
            for (unsigned step = 0; step < made.size(); ++step) made.at((first + step) % 3).join();
        }
    }

    void check() const {
        for (const letter& each : letters) REQUIRE(each.value() == 4);
    }

    std::array<letter, 3> letters;
};

/// Each thread makes the next and ends, so its worker must list that one before the scheduler may leave.
struct orphans {
    void act(unsigned /*actor*/) {
        hop(3);
        done.wait();
    }

    void hop(unsigned left) {
        hops.increment();
        if (left == 0) return done.count_down();
        hip::wthread next([this, left] { hop(left - 1); });
        dawdle();
        next.detach();
    }

    void check() const { REQUIRE(hops.value() == 4); }

    letter hops;
    hip::latch done{1};
};

struct promised {
    void act(unsigned /*actor*/) {
        hip::promise<unsigned> promise;
        const hip::shared_future<unsigned> result = promise.get_future().share();
        hip::future<unsigned> reader = hip::async([this, result] { return result.get() + data.read(); });
        const hip::jthread writer([this, own = std::move(promise)]() mutable {
            dawdle();
            data.write(1);
            own.set_value(2);
        });
        dawdle();
        DEVICE_CHECK(result.get() + data.read() == 3 && reader.get() == 3);
    }

    void check() const {}

    letter data;
};

/// It reads what the owners of its future wrote before they let go.
struct witness {
    explicit witness(const std::array<letter, 2>* given) : letters(given) {}
    witness(witness&& other) noexcept : letters(std::exchange(other.letters, nullptr)) {}
    ~witness() {
        if (letters != nullptr) DEVICE_CHECK(letters->front().read() + letters->back().read() == 2);
    }

    const std::array<letter, 2>* letters;
};

/// Runs `use(copy, index)` in two threads at once, each of which then drops one of the last two copies.
template <class Shared, class Use> void share_out(Shared shared, Use use) {
    hip::wthread other([copy = shared, use]() mutable {
        dawdle();
        use(Shared(std::move(copy)), 1U);
    });
    dawdle();
    use(std::move(shared), 0U);
    other.join();
}

struct last_owner_of_value {
    void act(unsigned /*actor*/) {
        hip::shared_future<witness> result;
        {
            hip::promise<witness> promise;
            result = promise.get_future().share();
            promise.set_value(witness(&letters));
        }
        share_out(std::move(result), [this](hip::shared_future<witness>&& given, unsigned index) {
            const hip::shared_future<witness> own = std::move(given);
            letters.at(index).write(1);
            dawdle();
        });
    }

    void check() const {}

    std::array<letter, 2> letters;
};

/// The last owner frees the state, so it must come after all that the other did.
struct last_owner_of_stop {
    void act(unsigned /*actor*/) {
        hip::stop_token token = hip::stop_source().get_token();
        share_out(std::move(token), [this](hip::stop_token&& own, unsigned index) {
            if (index == 0) last_use.write(1);
            await(owners_gone, index);
            own = {};
            DEVICE_CHECK(last_use.read() == 1);
            atomicAdd(&owners_gone, 1U);
            await(owners_gone, 2);
        });
    }

    void check() const {}

    letter last_use;
    unsigned owners_gone = 0;
};

/// The request comes while the waiter sits down, and nothing else ever wakes that.
struct stopped_wait {
    void act(unsigned /*actor*/) {
        const hip::jthread waiter([this](const hip::stop_token& token) {
            hip::unique_lock lock(mutex);
            atomicExch(&is_near, 1U);
            DEVICE_CHECK(!never.wait(lock, token, [] { return false; }));
        });
        while (newest(is_near) == 0) hip::detail::platform::pause(100);
        hip::detail::platform::pause(choose(8) * 100);
    }

    void check() const {}

    hip::mutex mutex;
    hip::condition_variable_any never;
    unsigned is_near = 0;
};

/// The callback runs once at most, and never after its destructor.
struct stopped {
    void act(unsigned /*actor*/) {
        hip::jthread listener([this](const hip::stop_token& token) {
            {
                const hip::stop_callback callback(token, [this] {
                    dawdle();
                    DEVICE_CHECK(reason.read() == 1);
                    calls.increment();
                });
                dawdle();
            }
            DEVICE_CHECK(calls.read() <= 1);
            while (!token.stop_requested()) hip::this_thread::sleep_for(5us);
            DEVICE_CHECK(reason.read() == 1);
        });
        dawdle();
        reason.write(1);
    }

    void check() const {}

    letter reason;
    letter calls;
};

/// Its owner destroys the callback when that has begun, at step 2, or is about to return, at step 3.
template <unsigned Step> struct slow_callback {
    void act(unsigned /*actor*/) {
        hip::jthread listener([this](const hip::stop_token& token) {
            {
                const hip::stop_callback callback(token, [this] {
                    atomicExch(&step, 2U);
                    dawdle();
                    if (Step == 2) hip::detail::platform::pause(choose(2) * 200'000);
                    calls.write(1);
                    atomicExch(&step, 3U);
                });
                atomicExch(&step, 1U);
                while (newest(step) < Step) hip::detail::platform::pause(Step == 2 ? 1000 : 100);
                if (Step == 2) dawdle();
            }
            DEVICE_CHECK(calls.read() == 1);
        });
        await(step, 1);
    }

    void check() const {}

    unsigned step = 0;
    letter calls;
};

struct source_gone {
    void act(unsigned /*actor*/) {
        hip::wthread watcher;
        {
            const hip::stop_source source;
            watcher = hip::wthread([this, token = source.get_token()] {
                while (token.stop_possible()) hip::detail::platform::pause(1000);
                DEVICE_CHECK(last_words.read() == 1);
            });
            dawdle();
            last_words.write(1);
        }
        dawdle();
        watcher.join();
    }

    void check() const {}

    letter last_words;
};

/// One fiber wakes its sibling, which meanwhile looks for a moment at which the whole thread can park.
struct woken_by_sibling {
    void act(unsigned /*actor*/) {
        hip::wthread(2, [this] {
            if (threadIdx.x != 0) return done.wait();
            for (unsigned rest = choose(32); rest != 0; --rest) hip::detail::platform::pause(100'000);
            done.count_down();
        }).join();
    }

    void check() const {}

    hip::latch done{1};
};

/// The nodes of a binary tree, in the order of a heap. Each is written by its parent, and then by itself.
struct tree {
    static constexpr unsigned size = 127;

    template <class Add> void visit(unsigned node, Add add) {
        nodes.at(node).increment();
        if (node % 16 == 0) dawdle();
        for (unsigned child = 2 * node + 1; child < size && child <= 2 * node + 2; ++child) {
            nodes.at(child).increment();
            add(child);
        }
    }

    void check() const {
        const auto is_right = [](const letter& each) { return each.value() == 2; };
        REQUIRE((nodes.front().value() == 1 && std::all_of(nodes.begin() + 1, nodes.end(), is_right)));
    }

    unsigned root = 0;
    std::array<letter, size> nodes;
};

template <class Walk> void check_walk(Walk walk) {
    const hip::device_buffer<tree> memory(1);
    for_each_seed([&] {
        walk(::new (memory.data()) tree);
        memory.data()->check();
    });
}

}  // namespace threads

TEST_CASE("each thread runs once, between what its maker wrote and what its joiner reads", "[slab]") {
    check_actors<threads::children>(actors::threads, 1);
}

TEST_CASE("a thread whose maker has ended still runs", "[slab]") {
    check_actors<threads::orphans>(actors::threads, 1);
}

TEST_CASE("a thread does not park while one of its fibers is about to wake another", "[latch]") {
    check_actors<threads::woken_by_sibling>(actors::threads, 1);
}

TEST_CASE("those who get a future's value see what its setter wrote", "[future]") {
    check_actors<threads::promised>(actors::threads, 1);
}

TEST_CASE("a shared value's destructor sees what each of its owners wrote", "[future]") {
    check_actors<threads::last_owner_of_value>(actors::threads, 1);
}

TEST_CASE("a stop state is used again only after each of its owners has let go", "[stop_state]") {
    check_actors<threads::last_owner_of_stop>(actors::threads, 1);
}

TEST_CASE("a stop request reaches a waiter that is just sitting down", "[stop_state]") {
    check_actors<threads::stopped_wait>(actors::threads, 1);
}

TEST_CASE("those who learn of a stop see what its requester wrote", "[stop]") {
    check_actors<threads::stopped>(actors::threads, 1);
}

TEST_CASE("a stop callback's destructor waits for it, and sees what it wrote", "[stop]") {
    check_actors<threads::slow_callback<2>>(actors::threads, 1);
}

TEST_CASE("it sees that too if the callback has just returned", "[stop_state]") {
    check_actors<threads::slow_callback<3>>(actors::threads, 1);
}

TEST_CASE("a token that finds its last source gone sees what that one's owner wrote", "[stop]") {
    check_actors<threads::source_gone>(actors::threads, 1);
}

TEST_CASE("a thread that the host stops sees what the host wrote before", "[stop]") {
    const hip::pinned_buffer<letter> memory(1);
    const host_signals signals;
    unsigned round = 0;
    for_each_seed([&] {
        const hip::jthread reader(
            [data = memory.data(), running = signals.to_host(), own = ++round](const hip::stop_token& token) {
                running->set(own);
                while (!token.stop_requested()) hip::detail::platform::pause(1000);
                DEVICE_CHECK(data->read() == own);
            });
        signals.to_host()->await(round);
        memory.data()->write(round);
    });
}

TEST_CASE("the host's request finds a callback that nothing else has told it of", "[stop_state]") {
    const hip::pinned_buffer<unsigned> is_listening(1);
    for_each_seed([&] {
        *is_listening.data() = 0;
        const hip::jthread listener([ready = is_listening.data()](const hip::stop_token& token) {
            const hip::stop_callback callback(token, [ready] { atomicExch_system(ready, 2U); });
            atomicExch_system(ready, 1U);
            await(*ready, 2);
        });
        await_on_host(*is_listening.data(), 1);
    });
}

TEST_CASE("the host uses a future's memory again only after each of its owners has let go", "[future]") {
    const watch device;
    hip::shared_future<unsigned> first = hip::async([] { return 1U; }).share();
    std::atomic<bool> has_let_go{false};
    unsigned seen = 0;
    std::thread other([&, own = first]() mutable {
        seen = own.get();
        own = {};
        has_let_go.store(true, std::memory_order_relaxed);
    });
    while (!has_let_go.load(std::memory_order_relaxed)) std::this_thread::yield();
    first = {};
    // This uses the freed memory again, and so races with the other owner unless the release orders them.
    CHECK(hip::async([] { return 2U; }).get() == 2);
    CHECK(seen == 1);
    other.join();
}

TEST_CASE("a worklist visits each item once, after what its adder wrote", "[worklist]") {
    const bool is_in_thread = GENERATE(false, true);
    threads::check_walk([=](threads::tree* all) {
        const auto walk = [all] {
            hip::parallel_for_each(&all->root, &all->root + 1,
                                   [all](unsigned node, hip::feeder<unsigned>& more) {
                                       all->visit(node, [&](unsigned child) { more.add(child); });
                                   });
        };
        is_in_thread ? hip::wthread(walk).join() : walk();
    });
}
