#include <hip/mutex>
#include <hip/parallel>

#include "support/device_test.h"
#include "support/text.h"
#include "support/threads.h"

struct table {
    hip::mutex forks[5];
    signal_word seated;
    int meals = 0;
};

namespace {

constexpr unsigned second_fork_line = __LINE__ + 6;

__device__ void dine(table& state, unsigned seat, unsigned seats) {
    const hip::lock_guard first(state.forks[seat]);
    state.seated.add();
    state.seated.await(seats);
    const hip::lock_guard second(state.forks[(seat + 1) % seats]);
    atomicAdd(&state.meals, 1);
}

void check_cycle_of_locks(const hip::misuse_report& report, std::size_t members) {
    INFO(report.what);
    CHECK(report.line == second_fork_line);
    CHECK(occurrences(report.what, " holds mutex 0x") == members);
    CHECK(occurrences(report.what, " wants mutex 0x") == members);
    CHECK(occurrences(report.what, "deadlock_test.cpp:" + std::to_string(second_fork_line)) == members);
}

}  // namespace

TEST_CASE("a cycle of locks in a kernel is reported once, with each member", "[deadlock]") {
    watch device;
    for (const unsigned seats : {2U, 5U}) {
        on_device<table> state;
        in_kernel(seats, 1, [s = state.get(), seats] __device__ { dine(*s, blockIdx.x, seats); });
        check_cycle_of_locks(device.expect(misuse::deadlock), seats);
        CHECK(state->meals == static_cast<int>(seats));
    }
}

TEST_CASE("a cycle of locks in threads is reported without its parked bystanders", "[deadlock]") {
    watch device;
    const on_device<table> state;
    in_threads(3 + more_than_workers(), [s = state.get()] __device__(unsigned seat) {
        if (seat < 3) return dine(*s, seat, 3);
        s->seated.await(3);
        const hip::lock_guard bystander(s->forks[0]);
    });
    check_cycle_of_locks(device.expect(misuse::deadlock), 3);
}

TEST_CASE("a loop that wants its caller's lock is a deadlock", "[deadlock]") {
    watch device;
    const on_device<table> state;
    in_thread([s = state.get()] __device__ {
        const hip::lock_guard held(s->forks[0]);
        hip::parallel_for(0, 1, [s](int) { const hip::lock_guard wanted(s->forks[0]); });
    });
    CHECK_THAT(device.expect(misuse::deadlock).what, contains(" wants mutex 0x"));
}

TEST_CASE("joining a thread that wants the joiner's lock is a deadlock", "[deadlock]") {
    watch device;
    const on_device<table> state;
    in_thread([s = state.get()] __device__ {
        const hip::lock_guard held(s->forks[0]);
        hip::wthread([s] { hip::wthread([s] { const hip::lock_guard wanted(s->forks[0]); }).join(); }).join();
    });
    const std::string text = device.expect(misuse::deadlock).what;
    INFO(text);
    CHECK(occurrences(text, " joins thread ") == 2);
    CHECK(occurrences(text, " holds mutex ") == 1);
    CHECK(occurrences(text, " wants mutex ") == 1);
}

TEST_CASE("a deadlock through a join of a running thread is reported", "[deadlock]") {
    watch device;
    const on_device<table> state;
    in_thread([s = state.get()] __device__ {
        const hip::lock_guard held(s->forks[0]);
        hip::wthread other([s] {
            s->seated.add();
            const hip::lock_guard wanted(s->forks[0]);
        });
        s->seated.await();
        other.join();
    });
    CHECK_THAT(device.expect(misuse::deadlock).what, contains(" joins thread "));
}

TEST_CASE("a chain of waits behind a slow holder is no deadlock", "[deadlock]") {
    const watch device;
    on_device<table> state;
    in_kernel(5, 1, [s = state.get()] __device__ {
        const hip::lock_guard own(s->forks[blockIdx.x]);
        s->seated.add();
        s->seated.await(5);
        if (blockIdx.x == 4) return hip::this_thread::sleep_for(500ms);
        const hip::lock_guard next(s->forks[blockIdx.x + 1]);
        atomicAdd(&s->meals, 1);
    });
    CHECK(state->meals == 4);
}

TEST_CASE("long waits for mutexes that keep changing hands are no deadlock", "[deadlock]") {
    const watch device;
    on_device<table> state;
    in_kernel(8, 1, [s = state.get()] __device__ {
        for (unsigned round = 0; round < 3; ++round) {
            const hip::lock_guard outer(s->forks[(blockIdx.x + round) % 2]);
            const hip::lock_guard inner(s->forks[2]);
            hip::this_thread::sleep_for(30ms);
            ++s->meals;
        }
    });
    CHECK(state->meals == 24);
}
