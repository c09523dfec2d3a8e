// check::lock_order. No run here deadlocks.
#include <hip/mutex>
#include <hip/shared_mutex>

#include "support/comma_locale.h"
#include "support/device_test.h"
#include "support/text.h"
#include "support/threads.h"

namespace ordering {

struct mutexes {
    hip::mutex at[40];
    hip::shared_mutex shared;
};

inline hip::mutex* first_of(const on_device<mutexes>& state) { return state.get()->at; }

constexpr unsigned second_line = __LINE__ + 4;

template <class First, class Second> __device__ void lock_both(First& first, Second& second) {
    const hip::lock_guard outer(first);
    const hip::lock_guard inner(second);
}

}  // namespace ordering

TEST_CASE("two orders of locking are reported with their lines and threads, only on request",
          "[lock_order]") {
    using namespace ordering;
    const watch device;
    const on_device<mutexes> state;
    const auto lock_both_ways = [m = first_of(state)] __device__ {
        hip::this_thread::set_name("teller");
        lock_both(m[0], m[1]);
        hip::wthread([m] { lock_both(m[1], m[0]); }).join();
    };
    in_thread(lock_both_ways);

    const comma_locale locale;  // It must not change the numbers of the lines.
    hip::misuse_recorder recorder(hip::check::lock_order);
    for (int round = 0; round < 3; ++round) in_thread(lock_both_ways);
    REQUIRE_THAT(recorder, hip::reported_only(misuse::lock_order));
    const hip::misuse_report report = recorder.reports().front();
    CHECK(report.line == second_line);
    for (const unsigned line : {second_line - 1, second_line})
        CHECK(occurrences(report.what, "lock_order_test.cpp:" + std::to_string(line)) == 2);
    CHECK(occurrences(report.what, "\"teller\"") == 1);

    recorder.clear();
    in_thread([m = first_of(state)] __device__ { lock_both(m[1], m[0]); });
    CHECK_THAT(recorder, hip::reported_nothing());
}

TEST_CASE("a cycle of any length is found, among a kernel's lanes and through a reader", "[lock_order]") {
    using namespace ordering;
    const watch device;
    const on_device<mutexes> state;
    const hip::misuse_recorder recorder(hip::check::lock_order);
    in_kernel(1, 39, [m = first_of(state)] __device__ {
        hip::with_lock(m[threadIdx.x], [m] { hip::with_lock(m[threadIdx.x + 1], [] {}); });
    });
    in_one_lane([s = state.get()] __device__ { lock_both(s->at[39], s->shared); });
    CHECK_THAT(recorder, hip::reported_nothing());
    in_one_lane([s = state.get()] __device__ {
        const hip::shared_lock reading(s->shared);
        const hip::lock_guard guard(s->at[0]);
    });
    REQUIRE_THAT(recorder, hip::reported_only(misuse::lock_order));
    CHECK(occurrences(recorder.reports().front().what, " and then ") == 41);
}

TEST_CASE("each lane that shares a turn of with_lock holds the mutex", "[lock_order]") {
    using namespace ordering;
    const watch device;
    const on_device<mutexes> state;
    const hip::misuse_recorder recorder(hip::check::lock_order);
    in_kernel(1, 8, [m = first_of(state)] __device__ {
        hip::with_lock(m[0], [m] {
            if (threadIdx.x == 5) hip::with_lock(m[1], [] {});
        });
    });
    in_one_lane([m = first_of(state)] __device__ { lock_both(m[1], m[0]); });
    CHECK_THAT(recorder, hip::reported_only(misuse::lock_order));
}

TEST_CASE("try_lock, scoped_lock and a new mutex at an old address order nothing", "[lock_order]") {
    using namespace ordering;
    const watch device;
    const on_device<mutexes> state;
    const hip::misuse_recorder recorder(hip::check::lock_order);
    in_thread([m = first_of(state)] __device__ {
        lock_both(m[0], m[1]);
        {
            const hip::scoped_lock both(m[1], m[0]);
        }
        {
            const hip::lock_guard outer(m[1]);
            DEVICE_CHECK(hip::unique_lock(m[0], hip::try_to_lock).owns_lock());
        }
        lock_both(m[2], m[3]);
        ::new (m + 3) hip::mutex;
        lock_both(m[3], m[2]);

        // Hand over hand.
        m[4].lock();
        m[5].lock();
        m[4].unlock();
        m[5].unlock();
        lock_both(m[6], m[4]);

        const hip::lock_guard outer(m[7]);
        const hip::scoped_lock both(m[8], m[9]);
    });
    CHECK_THAT(recorder, hip::reported_nothing());
    // But each of a scoped_lock's mutexes comes after those that were held before.
    in_thread([m = first_of(state)] __device__ { lock_both(m[9], m[7]); });
    CHECK_THAT(recorder, hip::reported_only(misuse::lock_order));
}

TEST_CASE("full tables are reported once, and the locks are still taken", "[lock_order]") {
    const on_device<ordering::mutexes> state;
    const hip::misuse_recorder recorder(hip::check::lock_order);
    in_one_lane([m = first_of(state)] __device__ {
        for (int index = 0; index < 20; ++index) m[index].lock();
        for (int index = 0; index < 20; ++index) m[index].unlock();
    });
    REQUIRE_THAT(recorder, hip::reported_only(misuse::out_of_resources));
    CHECK_THAT(recorder.reports().front().what, contains("lock_order are full"));
}
