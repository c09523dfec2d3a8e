// The classic tests of a memory model, under seeds. Each has one weak outcome, which no interleaving can
// give.
#include <hip/guards>

#include <array>
#include <set>

#include "../support/catch.h"
#include "../support/launch.h"
#include "seeds.h"

namespace {

/// How a test orders its accesses.
enum class style {
    relaxed,
    release_acquire,
    fences,  ///< Relaxed accesses, with a __threadfence of the scope between each two.
    sequential,
};

enum class placement { one_block, one_device, two_devices };

/// What one run of a test shares, and what its actors read.
struct words {
    unsigned x;
    unsigned y;
    std::array<unsigned, 4> seen;
};

struct accesses {
    style how;
    int scope;

    int order_or(int release_or_acquire) const {
        if (how == style::sequential) return __ATOMIC_SEQ_CST;
        return how == style::release_acquire ? release_or_acquire : __ATOMIC_RELAXED;
    }
    unsigned load(const unsigned& word) const {
        return __hip_atomic_load(&word, order_or(__ATOMIC_ACQUIRE), scope);
    }
    void store(unsigned& word, unsigned value) const {
        __hip_atomic_store(&word, value, order_or(__ATOMIC_RELEASE), scope);
    }
    void then() const {
        if (how != style::fences) return;
        if (scope == __HIP_MEMORY_SCOPE_SYSTEM) return __threadfence_system();
        scope == __HIP_MEMORY_SCOPE_AGENT ? __threadfence() : __threadfence_block();
    }

    void write_in_order(unsigned& first, unsigned& second) const {
        store(first, 1);
        then();
        store(second, 1);
    }
    void read_in_order(const unsigned& first, const unsigned& second, unsigned* seen) const {
        seen[0] = load(first);
        then();
        seen[1] = load(second);
    }
};

struct litmus {
    unsigned actors;
    void (*act)(unsigned actor, words& at, accesses by);
    std::array<unsigned, 4> weak_outcome;
};

void pass_message(unsigned actor, words& at, accesses by) {
    actor == 0 ? by.write_in_order(at.x, at.y) : by.read_in_order(at.y, at.x, at.seen.data());
}

void buffer_stores(unsigned actor, words& at, accesses by) {
    by.store(actor == 0 ? at.x : at.y, 1);
    by.then();
    at.seen.at(actor) = by.load(actor == 0 ? at.y : at.x);
}

void read_twice(unsigned actor, words& at, accesses by) {
    if (actor != 0) return by.read_in_order(at.x, at.x, at.seen.data());
    by.store(at.x, 1);
    by.store(at.x, 2);
}

void read_independent_writes(unsigned actor, words& at, accesses by) {
    if (actor < 2) return by.store(actor == 0 ? at.x : at.y, 1);
    actor == 2 ? by.read_in_order(at.x, at.y, at.seen.data()) : by.read_in_order(at.y, at.x, &at.seen[2]);
}

/// The reader's knowledge of x comes through another actor, who has only read it.
void pass_on_what_was_read(unsigned actor, words& at, accesses by) {
    if (actor == 0) return by.store(at.x, 1);
    if (actor == 2) return by.read_in_order(at.y, at.x, at.seen.data());
    const unsigned seen = by.load(at.x);
    by.then();
    by.store(at.y, seen);
}

/// A third actor turns the flag from 1 to 2 with no order of its own.
template <bool IsOneAccess> void relay_flag(unsigned actor, words& at, accesses by) {
    if (actor != 1) return pass_message(actor, at, by);
    const accesses relaxed{style::relaxed, by.scope};
    if (relaxed.load(at.y) != 1) return;
    IsOneAccess ? void(__hip_atomic_fetch_add(&at.y, 1, __ATOMIC_RELAXED, by.scope)) : relaxed.store(at.y, 2);
}

/// All actors start each run together. The meeting is relaxed, so it orders nothing.
void meet(unsigned& arrivals, unsigned wanted) {
    atomicAdd_system(&arrivals, 1);
    while (atomicAdd_system(&arrivals, 0) < wanted) {
    }
}

bool gives_weak_outcome(const litmus& test, accesses by, placement where, std::uint64_t seed) {
    struct shared {
        std::array<words, 50> runs;
        unsigned arrivals;
    };
    const hip::pinned_buffer<shared> memory(1);
    shared* const all = &(*memory.data() = {});
    const auto act = [=](unsigned actor) {
        unsigned wanted = 0;
        for (words& run : all->runs) {
            meet(all->arrivals, wanted += test.actors);
            test.act(actor, run, by);
        }
    };
    hip::cpu::set_seed(seed);
    if (where == placement::one_block) {
        test::in_kernel(1, test.actors * test::wave_size(), [=] {
            if (threadIdx.x % warpSize == 0) act(threadIdx.x / warpSize);
        });
    } else if (where == placement::one_device) {
        test::in_kernel(test.actors, 1, [=] { act(blockIdx.x); });
    } else {
        // The last actor, who is always a reader, has the second device.
        HIPTHREADS_CHECK(hipSetDevice(1));
        test::launch(1, 1, [=] { act(test.actors - 1); });
        HIPTHREADS_CHECK(hipSetDevice(0));
        test::in_kernel(test.actors - 1, 1, [=] { act(blockIdx.x); });
        HIPTHREADS_CHECK(hipSetDevice(1));
        HIPTHREADS_CHECK(hipDeviceSynchronize());
        HIPTHREADS_CHECK(hipSetDevice(0));
    }
    return std::any_of(all->runs.begin(), all->runs.end(),
                       [&](const words& run) { return run.seen == test.weak_outcome; });
}

/// The weak outcome must come if and only if it is allowed. `forbids(style)` holds for a scope that is wide
/// enough.
template <class Forbids>
void check_at_each_scope(const litmus& test, Forbids forbids, bool needs_scope = true) {
    const style how = GENERATE(style::relaxed, style::release_acquire, style::fences, style::sequential);
    const int scope =
        GENERATE(__HIP_MEMORY_SCOPE_WORKGROUP, __HIP_MEMORY_SCOPE_AGENT, __HIP_MEMORY_SCOPE_SYSTEM);
    const placement where = GENERATE(placement::one_block, placement::one_device, placement::two_devices);
    CAPTURE(how, scope, where);
    const bool is_wide_enough = scope - __HIP_MEMORY_SCOPE_WORKGROUP >= static_cast<int>(where);
    const bool is_forbidden = forbids(how) && (is_wide_enough || !needs_scope);
    // The lanes of one block share one view of memory, so there no outcome is weak.
    const bool is_expected = !is_forbidden && where != placement::one_block;
    bool is_seen = false;
    for (std::uint64_t seed = 0; seed < (is_expected ? 2000 : 20) && !is_seen; ++seed)
        is_seen = gives_weak_outcome(test, {how, scope}, where, seed);
    CHECK(is_seen == is_expected);
}

bool has_any_order(style how) { return how != style::relaxed; }
bool has_total_order(style how) { return how == style::fences || how == style::sequential; }

}  // namespace

TEST_CASE("message passing: who sees the flag sees the data, given a release and an acquire", "[litmus]") {
    check_at_each_scope({2, pass_message, {1, 0}}, has_any_order);
}

TEST_CASE("store buffering: one of two sees the other's store, given a total order", "[litmus]") {
    check_at_each_scope({2, buffer_stores, {0, 0}}, has_total_order);
}

TEST_CASE("coherence: a second read of a word never goes back", "[litmus]") {
    check_at_each_scope({2, read_twice, {2, 1}}, [](style) { return true; }, false);
}

TEST_CASE("independent writes: two readers agree on their order, given a total order", "[litmus]") {
    check_at_each_scope({4, read_independent_writes, {1, 0, 1, 0}}, has_total_order);
}

TEST_CASE("causality: a release passes on what its maker has only read", "[litmus]") {
    check_at_each_scope({3, pass_on_what_was_read, {1, 0}}, has_any_order);
}

TEST_CASE("a release sequence goes on through a relaxed read-modify-write", "[litmus]") {
    check_at_each_scope({3, relay_flag<true>, {2, 0}}, has_any_order);
}

TEST_CASE("a release sequence ends at another's store", "[litmus]") {
    // A total order then helps by itself: the writer's fence comes before the reader's.
    check_at_each_scope({3, relay_flag<false>, {2, 0}}, has_total_order);
}

TEST_CASE("a seed repeats the values that loads read, and another seed changes them", "[litmus]") {
    const auto history_of = [](std::uint64_t seed) {
        const hip::pinned_buffer<std::array<unsigned, 200>> memory(1);
        auto* const all = &(*memory.data() = {});
        hip::cpu::set_seed(seed);
        test::in_kernel(2, 1, [=] {
            const accesses by{style::relaxed, __HIP_MEMORY_SCOPE_AGENT};
            for (unsigned step = 1; step < all->size(); ++step)
                blockIdx.x == 0 ? by.store(all->front(), step) : void(all->at(step) = by.load(all->front()));
        });
        return *all;
    };
    const auto first = history_of(1);
    CHECK(history_of(2) != first);
    CHECK(history_of(1) == first);
}

TEST_CASE("a kernel never reads what a word held before the last kernel's end, or before a copy",
          "[litmus]") {
    const hip::device_buffer<unsigned> memory(2);
    unsigned* const word = memory.data();
    test::for_each_seed([&] {
        HIPTHREADS_CHECK(hipMemset(word, 0, 2 * sizeof *word));
        test::launch(2, 1, [=] { atomicAdd(word, 1); });
        HIPTHREADS_CHECK(hipMemsetAsync(word, 0, sizeof *word, nullptr));
        test::launch(2, 1, [=] { atomicAdd(word, 1); });
        test::in_kernel(4, 1, [=] {
            atomicAdd(word + 1, __hip_atomic_load(word, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT));
        });
        REQUIRE(word[1] == 8);
    });
}

TEST_CASE("a search of every order finds each outcome with the detours that it needs", "[litmus]") {
    const hip::device_buffer<words> memory(1);
    const auto outcomes = [&](style how, unsigned detours) {
        std::set<unsigned> seen;
        hip::cpu::for_each_order(detours, [&] {
            words* const at = &(*memory.data() = {});
            test::in_kernel(2, 1, [=] { pass_message(blockIdx.x, *at, {how, __HIP_MEMORY_SCOPE_AGENT}); });
            seen.insert(10 * at->seen[0] + at->seen[1]);
        });
        return seen;
    };
    CHECK(outcomes(style::relaxed, 0) == std::set{11U});
    CHECK(outcomes(style::relaxed, 1) == std::set{0U, 1U, 10U, 11U});
    CHECK(outcomes(style::release_acquire, 4) == std::set{0U, 1U, 11U});
}

TEST_CASE("a search counts its runs, and refuses a function that does not repeat itself", "[litmus]") {
    const auto choose_thrice = [](unsigned count) {
        test::in_one_lane([=] {
            for (int step = 0; step < 3; ++step) choose(count);
        });
    };
    CHECK(hip::cpu::for_each_order(1, [&] { choose_thrice(3); }) == 1 + 3 * 2);
    CHECK(hip::cpu::for_each_order(3, [&] { choose_thrice(3); }) == 3 * 3 * 3);
    unsigned count = 2;
    CHECK_THROWS_WITH(hip::cpu::for_each_order(1, [&] { choose_thrice(count++); }),
                      contains("the runs differed"));
}
