// What one of the host's threads passes to another through the runtime's atomics. The tests signal with
// relaxed atomics, so under ThreadSanitizer only the runtime orders their data.
#include <hip/channel>
#include <hip/stop_token>

#include <filesystem>
#include <future>

#include "../../src/hip/host/diagnostics/report_output.h"
#include "../../src/hip/host/life/other_modules.h"
#include "../../src/hip/host/life/runtime_table.h"
#include "../support/temporary_folder.h"
#include "../support/threads.h"
#include "seeds.h"

namespace {

using namespace hip::detail;

template <class Condition> void spin_until(Condition holds) {
    while (!holds()) std::this_thread::yield();
}

/// Runs `write` in this thread, and `read` in another that has started before. Returns the result of `read`.
template <class Write, class Read> auto beside(Write write, Read read) {
    unsigned has_started = 0;
    auto result = std::async(std::launch::async, [&] {
        set_on_host(has_started, 1);
        return read();
    });
    await_on_host(has_started, 1);
    write();
    return result.get();
}

/// Returns whether a thread that has seen `is_done()` hold also sees what was written before `act()`.
template <class Act, class IsDone> bool passes_data(Act act, IsDone is_done) {
    unsigned data = 0;
    return beside(
        [&] {
            data = 1;
            act();
        },
        [&] {
            spin_until(is_done);
            return data == 1;
        });
}

bool has_live_runtime() {
    const std::vector<device_runtime*> all = current_runtimes();
    return !all.empty() && !all.front()->dispatch().is_over();
}

/// Closes the channel, and takes new ones until the runtime gives out its memory again.
void close_and_use_again(stop_channel& channel) {
    host::close_stop_channel(channel, false);
    std::vector<stop_channel*> taken;
    while (taken.empty() || taken.back() != &channel) {
        taken.push_back(&host::open_stop_channel());
        REQUIRE(taken.size() < 100'000);
    }
    for (stop_channel* each : taken) host::release(*each);
}

}  // namespace

TEST_CASE("a host thread sees a runtime whole that another has just made", "[first_runtime]") {
    hip::shutdown();
    const int device = beside([] { use_runtime(); },
                              [] {
                                  spin_until(has_live_runtime);
                                  return current_runtimes().front()->device();
                              });
    CHECK(device == 0);
}

TEST_CASE("a free sees a runtime whole that another host thread has just made", "[host]") {
    use_runtime();
    hip::shutdown();
    unsigned is_made = 0;
    const bool is_live = beside(
        [&] {
            use_runtime();
            set_on_host(is_made, 1);
        },
        [&] {
            await_on_host(is_made, 1);
            wait_for_all_schedulers(0);
            return has_live_runtime();
        });
    CHECK(is_live);
}

TEST_CASE("a host thread sees new settings whole", "[host]") {
    hip::shutdown();
    hip::options given;
    given.stall_seconds = 77;
    CHECK(passes_data([&] { hip::configure(given); }, [] { return settings::get().stall_seconds == 77; }));
    hip::configure({});
}

TEST_CASE("a report goes to a log that another host thread has just opened", "[host]") {
    hip::shutdown();
    const temporary_folder folder;
    hip::options given;
    given.log = folder / "log";
    hip::configure(given);
    CHECK(passes_data(open_report_log, [&] {
        std::error_code error;
        if (!std::filesystem::exists(*given.log, error)) return false;
        print_report("TEST", "this line is expected");
        return std::filesystem::file_size(*given.log) != 0;
    }));
    hip::configure({});
    open_report_log();
}

TEST_CASE("a host thread sees the calls of a module that has just offered them", "[host]") {
    use_runtime();
    const module_calls& own = *modules_with_threads().front();
    module_calls copy{};
    const auto offer = [&] { offer_to_other_modules(copy = own); };
    CHECK(beside(offer, [&] {
        spin_until([&] { return modules_with_threads().front() == &copy; });
        return copy.write_trace == own.write_trace;
    }));
    offer_to_other_modules(own);
}

TEST_CASE("whoever finds that the last handle has gone sees what its owner wrote", "[host]") {
    runtime_user user = use_runtime();
    const device_runtime& runtime = *user;
    CHECK(passes_data([&] { user.reset(); }, [&] { return !runtime.has_handles(); }));
}

TEST_CASE("a shutdown frees pinned memory only after the last handle's use of it", "[host]") {
    hip::shutdown();
    runtime_user user = use_runtime();
    unsigned has_gone = 0;
    const auto let_go = [&] {
        user.reset();
        set_on_host(has_gone, 1);
    };
    CHECK(passes_data(let_go, [&] {
        await_on_host(has_gone, 1);
        hip::shutdown();
        return true;
    }));
}

TEST_CASE("a posting in the ring carries what the spawner wrote", "[host]") {
    hip::shutdown();
    const runtime_user user = use_runtime();
    const u64& slot = user->resources().box().ring[0];
    CHECK(
        passes_data([] { in_thread([] {}); }, [&] { return __atomic_load_n(&slot, __ATOMIC_ACQUIRE) != 0; }));
}

TEST_CASE("those who learn of a failure see what came before it", "[host]") {
    const runtime_user user = use_runtime();
    dispatcher& own = user->dispatch();
    own.hold();
    const u64& latest = user->resources().box().latest;
    const auto fail = [&] { own.fail(hip::error(hipErrorLaunchFailure, "a test")); };
    SECTION("a host thread") {
        CHECK(passes_data(fail, [&] { return own.has_failed(); }));
    }
    SECTION("the scheduler") {
        CHECK(passes_data(fail, [&, launch = own.launch()] {
            return !posting(__atomic_load_n(&latest, __ATOMIC_ACQUIRE)).is_for(launch);
        }));
    }
}

TEST_CASE("a grant of storage carries its segments, and an answer all that came before it", "[host]") {
    scheduler_shape shape{};
    shape.first_slabs = slabs_per_segment;
    shape.most_slabs = slabs_per_segment + 1;
    std::array<u64, 2> segments{};
    storage_supply supply(segments.data(), shape);
    CHECK(beside([&] { supply.provide_for(1000); },
                 [&] {
                     spin_until([&] { return supply.grant().slabs == shape.most_slabs; });
                     return segments[1] != 0;
                 }));
    CHECK(passes_data([&] { supply.grow_to(2000); }, [&] { return supply.grant().answered == 2000; }));
}

/// The kernels of these tests stay until the end, since a kernel's end would order all that it did.
struct lasting_lane {
    template <class Act> void start(Act act) {
        launch(
            1, 1,
            [this, act] {
                act();
                await(may_end, 1);
            },
            stream.get());
    }

    lasting_lane() = default;
    lasting_lane(const lasting_lane&) = delete;
    lasting_lane& operator=(const lasting_lane&) = delete;
    ~lasting_lane() {
        set_on_host(may_end, 1);
        static_cast<void>(hipStreamSynchronize(stream.get()));
    }

    const test::watch device;
    const hip::unique_stream stream{hipStreamNonBlocking};
    unsigned step = 0;
    unsigned may_end = 0;
};

// The sanitizer remembers only a few accesses to each word, and may miss a race, so these two have several
// rounds.

TEST_CASE("a stop channel is used again only after its last token's look at it", "[host]") {
    for (int round = 0; round < 20; ++round) {
        stop_channel& channel = host::open_stop_channel();
        lasting_lane lane;
        lane.start([&] {
            stop_state* const state = stop_state::make(source_location::current(), &channel);
            DEVICE_CHECK(state->is_possible());
            state->release();
            atomicExch_system(&lane.step, 1U);
        });
        await_on_host(lane.step, 1);
        close_and_use_again(channel);
    }
}

TEST_CASE("a stop channel is used again only after the thread that runs its callbacks is done with it",
          "[host]") {
    const runtime_user user = use_runtime();
    // The scheduler's end would order all that it did.
    user->dispatch().hold();
    for (int round = 0; round < 20; ++round) {
        stop_channel& channel = host::open_stop_channel();
        channel.is_left = 1;
        thread_record& runner = *channel.run_callbacks(channel);
        await_on_host(channel.is_passing_on, 0);
        close_and_use_again(channel);
        host::join(runner);
    }
    user->dispatch().let_go();
}

TEST_CASE("a stop request that finds the state gone comes after all that its owners did", "[host]") {
    lasting_lane lane;
    // The thread that would run the callbacks finds no worker.
    const unsigned workers = hip::wthread::hardware_concurrency();
    unsigned busy = 0;
    std::vector<hip::wthread> spinners(workers);
    for (hip::wthread& each : spinners) {
        each = hip::wthread([&] {
            atomicAdd_system(&busy, 1U);
            await(lane.step, 2);
        });
    }
    await_on_host(busy, workers);
    stop_channel& channel = host::open_stop_channel();
    unsigned data = 0;
    lane.start([&] {
        stop_listener listener{};
        stop_state* const state = stop_state::make(source_location::current(), &channel);
        DEVICE_CHECK(state->add(listener, source_location::current()));
        atomicExch_system(&lane.step, 1U);
        while (!state->is_requested()) platform::pause(microsecond);
        platform::pause(2 * millisecond);
        data = 1;
        state->release();
    });
    await_on_host(lane.step, 1);
    host::close_stop_channel(channel, true);
    CHECK(data == 1);
    set_on_host(lane.step, 2);
    for (hip::wthread& each : spinners) each.join();
}

TEST_CASE("the host's message wakes a parked receiver, with no help from the sweep", "[host]") {
    const test::watch device;
    host::channel_state* const channel = host::make_channel(1, sizeof(unsigned), hip::flow::to_device);
    unsigned is_seated = 0;
    seat place{};
    hip::wthread receiver([&, port = host::port_of(channel)] {
        const channel_end receivers(port, false);
        // The sweep passes over a seat that is not watched.
        place.key = receivers.until_news().key;
        place.alarm = no_time;
        own_lot().sit_down(place, false, no_time);
        receivers.ask_host_to_wake();
        atomicExch_system(&is_seated, 1U);
        for (int naps = 0; naps < 5000 && newest(place.status) == seat::awake; ++naps)
            hip::this_thread::sleep_for(1ms);
        DEVICE_CHECK(own_lot().stand_up(place) == seat::unparked);
    });
    await_on_host(is_seated, 1);
    const unsigned item = 7;
    CHECK(host::send(channel, &item, 1, true) == 1);
    receiver.join();
    host::destroy(channel);
}
