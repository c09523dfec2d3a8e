// A thread that parks on several words at once.
#include <hip/__thread/wait_for_any.h>
#include <hip/coordination>

#include "support/device_test.h"
#include "support/threads.h"

namespace many_words {

struct words {
    unsigned of_device[2];
};

/// Waits until either word on the device, or the host's, differs from `old`.
__device__ bool wait_for_any(const words& state, const unsigned& of_host, const unsigned (&old)[3],
                             hip::detail::deadline limit) {
    using namespace hip::detail;
    const auto change_of = [](const unsigned& word, unsigned value, waker whom) {
        return wait_case{{&word, hip::detail::watch::differs(word, value)}, whom};
    };
    const wait_case cases[] = {change_of(state.of_device[0], old[0], waker::device),
                               change_of(state.of_device[1], old[1], waker::device),
                               change_of(of_host, old[2], waker::host)};
    return hip::detail::wait_for_any(cases, 3, wait_kind::atomic, limit, needs_no_mark(),
                                     source_location::current());
}

}  // namespace many_words

TEST_CASE("a thread that parks on several words is woken through each of them", "[many_words]") {
    const watch device;
    const on_device<many_words::words> state;
    const hip::pinned_buffer<unsigned> of_host(1);
    *of_host.data() = 0;
    const host_signals signals;
    constexpr unsigned rounds = 12;
    const auto wait_in_rounds = [s = state.get(), word = of_host.data(), done = signals.to_host()]
        __device__ {
            unsigned old[3] = {};
            for (unsigned round = 0; round < rounds; ++round) {
                DEVICE_CHECK(many_words::wait_for_any(*s, *word, old, hip::detail::deadline::never()));
                const unsigned* const changed = round % 3 < 2 ? &s->of_device[round % 3] : word;
                DEVICE_CHECK(hip::detail::platform::peek(changed) == ++old[round % 3]);
                done->set(round + 1);
            }
        };
    const hip::jthread waits(wait_in_rounds);
    for (unsigned round = 0; round < rounds; ++round) {
        // The scheduler can leave only once the thread has parked, and has said that the host may wake it.
        if (round % 2 == 0) free_something();
        if (round % 3 == 2) {
            __atomic_store_n(of_host.data(), round / 3 + 1, __ATOMIC_RELEASE);
        } else {
            in_thread([word = &state.get()->of_device[round % 3]] __device__ {
                atomicAdd(word, 1U);
                hip::atomic_notify_one(word);
            });
        }
        signals.to_host()->await(round + 1);
    }
}

TEST_CASE("a wait for several words ends at its deadline, also if one fires just then", "[many_words]") {
    const watch device;
    const on_device<many_words::words> state;
    const hip::pinned_buffer<unsigned> of_host(1);
    *of_host.data() = 0;
    in_thread([s = state.get(), word = of_host.data()] __device__ {
        const auto start = hip::steady_clock::now();
        DEVICE_CHECK(!many_words::wait_for_any(*s, *word, {0, 0, 0}, hip::detail::deadline::after(2ms)));
        DEVICE_CHECK(hip::steady_clock::now() - start >= 2ms);
        for (unsigned round = 0; round < 100; ++round) {
            const hip::jthread changes([s, round] {
                hip::this_thread::sleep_for(std::chrono::microseconds(4 * round));
                for (unsigned& each : s->of_device) {
                    atomicAdd(&each, 1U);
                    hip::atomic_notify_all(&each);
                }
            });
            const bool has_changed =
                many_words::wait_for_any(*s, *word, {round, round, 0}, hip::detail::deadline::after(250us));
            DEVICE_CHECK(!has_changed || atomicAdd(s->of_device, 0U) != round);
        }
    });
}
