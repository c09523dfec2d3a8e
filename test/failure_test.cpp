// Makes the CPU back end's HIP calls fail, one at a time.
#include <hip/coordination>
#include <hip/future>
#include <hip/misuse_catch2>
#include <hip/mutex>
#include <hip/parallel>
#include <hip/shared_mutex>
#include <hip/thread>

#include <algorithm>
#include <array>
#include <atomic>
#include <string>
#include <vector>

#include "support/catch.h"
#include "support/device_check.h"

using namespace test;

namespace {

/// Notes the calls made in its scope, and fails those that `choose` gives an error for.
class injection {
public:
    template <class Choose> explicit injection(Choose choose) {
        hip::cpu::set_call_hook([this, choose](const char* call) {
            calls_.emplace_back(call);
            return choose(calls_);
        });
    }
    injection(const injection&) = delete;
    injection& operator=(const injection&) = delete;
    ~injection() { end(); }

    /// Returns the calls, those of the runtime's own host threads included.
    const std::vector<std::string>& end() {
        hip::cpu::set_call_hook(nullptr);
        return calls_;
    }

private:
    std::vector<std::string> calls_;
};

/// Resets the device, and gives it only `bytes` of memory for the length of a scope.
class small_device {
public:
    explicit small_device(std::size_t bytes) {
        HIPTHREADS_CHECK(hipDeviceReset());
        hip::cpu::set_memory_size(bytes);
    }
    small_device(const small_device&) = delete;
    small_device& operator=(const small_device&) = delete;
    ~small_device() {
        static_cast<void>(hipDeviceReset());
        hip::cpu::set_memory_size(0);
    }
};

bool is_release(const std::string& call) {
    return call == "hipFree" || call == "hipFreeAsync" || call == "hipHostFree" || call == "hipStreamDestroy";
}

int ask_a_thread() {
    return hip::async([] { return 42; }).get();
}

/// Start-up, spawns, joins and a second launch. Then it sets `loses_scheduler`, after which a query fails and
/// the runtime shuts down.
void use_the_runtime(std::atomic<bool>& loses_scheduler) {
    loses_scheduler = false;
    static_cast<void>(hip::wthread::hardware_concurrency());
    const int answer = ask_a_thread();
    CHECK(answer == 42);
    HIPTHREADS_CHECK(hipDeviceSynchronize());
    const hip::jthread running([](const hip::stop_token& token) {
        while (!token.stop_requested()) hip::this_thread::sleep_for(100us);
    });
    static signal_word may_end;
    may_end.set(0);
    const hip::future<void> pending = hip::async([] { may_end.await(); });
    const hip::scope_exit let_it_end([] { may_end.set(); });
    loses_scheduler = true;
    pending.wait_for(0s);
}

/// Returns false if there are fewer calls than that.
bool fail_call_number(std::size_t number) {
    HIPTHREADS_CHECK(hipDeviceReset());
    std::atomic<bool> loses_scheduler{false};
    std::vector<std::string> calls;
    {
        injection failure([&](const std::vector<std::string>& so_far) {
            const bool is_lost = loses_scheduler && so_far.back() == "hipStreamQuery";
            return so_far.size() == number || is_lost ? hipErrorUnknown : hipSuccess;
        });
        try {
            use_the_runtime(loses_scheduler);
            FAIL("nothing was thrown");
        } catch (const hip::error& error) {
            CHECK(error.code() == hipErrorUnknown);
            CHECK((*error.call() != '\0' && error.line() != 0));
        }
        calls = failure.end();
    }
    const std::string failed = number <= calls.size() ? calls[number - 1] : "none";
    INFO("call " << number << " failed: " << failed);

    // Nothing is freed under a kernel. Had the scheduler not been told to leave, the wait would never have
    // ended.
    const auto last_launch = std::find(calls.rbegin(), calls.rend(), "hipLaunchKernel").base();
    const auto first_free = std::find(last_launch, calls.end(), "hipHostFree");
    if (last_launch != calls.begin() && first_free != calls.end()) {
        CHECK(std::find(last_launch, first_free, "hipStreamSynchronize") != first_free);
    }

    // A failure that the runtime survives leaves it as it was. Lose it now.
    CHECK(ask_a_thread() == 42);
    {
        const injection loss([&](const auto& so_far) {
            return loses_scheduler && so_far.back() == "hipStreamQuery" ? hipErrorUnknown : hipSuccess;
        });
        CHECK_THROWS_AS(use_the_runtime(loses_scheduler), hip::error);
    }
    HIPTHREADS_CHECK(hipDeviceSynchronize());
    CHECK(hip::cpu::live_resources() == (is_release(failed) ? 1 : 0));
    return number <= calls.size();
}

void check_first_spawn_fails(const std::string& call, hipError_t code, const std::string& advice) {
    HIPTHREADS_CHECK(hipDeviceReset());
    {
        const injection failure(
            [&](const auto& so_far) { return so_far.back() == call ? code : hipSuccess; });
        CHECK_THROWS_WITH(ask_a_thread(), contains(hipGetErrorName(code)) && contains(advice));
    }
    CHECK(hip::cpu::live_resources() == 0);
    CHECK(ask_a_thread() == 42);
}

}  // namespace

// In a process of its own, because the devices are counted once.
TEST_CASE("no GPU is a clear error", "[no_gpu]") {
    check_first_spawn_fails("hipGetDeviceCount", hipErrorNoDevice, "no usable GPU was found");
}

TEST_CASE("no code for the GPU is a clear error", "[failure]") {
    check_first_spawn_fails("hipLaunchKernel", hipErrorNoBinaryForGpu, "CMAKE_HIP_ARCHITECTURES");
}

TEST_CASE("whichever call fails, everything is released and the next spawn works", "[failure]") {
    // This starts hundreds of runtimes, and less storage gives each a shorter run queue to clear.
    hip::options small;
    small.thread_storage = 16 << 20;
    hip::shutdown();
    hip::configure(small);
    std::size_t number = 1;
    while (fail_call_number(number)) ++number;
    hip::shutdown();
    hip::configure({});
    CHECK(number > 40);
}

TEST_CASE("shutdown waits for all of the scheduler's launches before it clears their state", "[failure]") {
    HIPTHREADS_CHECK(hipDeviceReset());
    CHECK(ask_a_thread() == 42);
    injection none([](const auto&) { return hipSuccess; });
    hip::shutdown();
    const std::vector<std::string>& calls = none.end();
    const auto closing = std::find(calls.rbegin(), calls.rend(), "hipLaunchKernel");
    REQUIRE(closing != calls.rend());
    CHECK(std::find(closing, calls.rend(), "hipStreamSynchronize") != calls.rend());
}

TEST_CASE("shutdown releases everything, and the records of live handles after them", "[failure]") {
    HIPTHREADS_CHECK(hipDeviceReset());
    CHECK(ask_a_thread() == 42);
    hip::shutdown();
    CHECK(hip::cpu::live_resources() == 0);
    hip::wthread outlives([] {});
    hip::shutdown();
    outlives.join();
    hip::shutdown();
    CHECK(hip::cpu::live_resources() == 0);
}

// With one worker, since a reset must not meet a launch.
TEST_CASE("a reset that the runtime is not told of is noticed, after a trap too", "[foreign_reset]") {
    for (const bool traps : {false, true}) {
        hip::wthread([traps] {
            if (traps) hip::cpu::trap();
        }).detach();
        CHECK((hipDeviceSynchronize() != hipSuccess) == traps);
        HIPTHREADS_CHECK(hip::cpu::reset_device());
        std::this_thread::sleep_for(1s);  // For the service thread to look at what is left.
        CHECK(ask_a_thread() == 42);
    }
}

TEST_CASE("after a trap and a reset, threads work again", "[failure]") {
    hip::jthread traps([] { hip::cpu::trap(); });
    CHECK_THROWS_AS(traps.join(), hip::error);
    CHECK_THROWS_AS(ask_a_thread(), hip::error);
    HIPTHREADS_CHECK(hipDeviceReset());
    CHECK(ask_a_thread() == 42);
}

TEST_CASE("a guard reports a failed release on stderr", "[failure]") {
    char text[200] = {};
    std::FILE* const original = std::exchange(stderr, fmemopen(text, sizeof text, "w"));
    {
        auto buffer = std::make_unique<hip::device_buffer<int>>(1);
        const injection failure([](const auto&) { return hipErrorUnknown; });
        buffer.reset();
    }
    std::fclose(std::exchange(stderr, original));
    CHECK_THAT(text, contains("hipThreads: hipFreeAsync failed"));
}

TEST_CASE("the host cannot pass what is not trivially copyable", "[failure]") {
    CHECK_THROWS_WITH(hip::wthread([text = std::string()] {}), contains("trivially copyable"));
}

TEST_CASE("the host's call of device code throws, and says the cure", "[failure]") {
    hip::mutex mutex;
    const auto cure = contains("call it in a kernel");
    CHECK_THROWS_WITH(mutex.lock(), cure);
    CHECK_THROWS_WITH(mutex.try_lock(), cure);
    CHECK_THROWS_WITH(mutex.unlock(), cure);
    CHECK_THROWS_WITH(hip::with_lock(mutex, [] {}), cure);
    CHECK_THROWS_WITH(hip::atomically(mutex, [] {}), cure);
    CHECK_THROWS_WITH(hip::shared_mutex().lock_shared(), cure);
    CHECK_THROWS_WITH(hip::latch(1).wait(), cure);
    CHECK_THROWS_WITH(hip::binary_semaphore(0).acquire(), cure);
}

TEST_CASE("a device has the properties that programs for hipThreads print", "[rocm]") {
    hipDeviceProp_t device{};
    HIPTHREADS_CHECK(hipGetDeviceProperties(&device, 0));
    std::size_t free = 0;
    std::size_t total = 0;
    HIPTHREADS_CHECK(hipMemGetInfo(&free, &total));
    CHECK(device.totalGlobalMem == total);
    CHECK(std::string(device.gcnArchName) == "cpu");
    CHECK((device.major == 0 && device.minor == 0));
}

TEST_CASE("a lock in pinned memory works, or is reported if atomics do nothing there", "[failure]") {
    struct locks {
        hip::mutex mutex;
        hip::binary_semaphore permit{1};
        hip::shared_mutex shared;
    };
    const hip::pinned_buffer<locks> pinned(1);
    HIPTHREADS_CHECK(hipDeviceSynchronize());  // No worker may read the switch meanwhile.
    for (const bool works : {false, true}) {
        const hip::misuse_recorder recorder;
        hip::cpu::drops_host_atomics = !works;
        in_one_lane([works, all = ::new (pinned.data()) locks] {
            DEVICE_CHECK(hip::unique_lock(all->mutex).owns_lock() == works);
            DEVICE_CHECK(all->permit.try_acquire() == works);
            DEVICE_CHECK(hip::shared_lock(all->shared).owns_lock() == works);
            int runs = 0;
            hip::atomically(all->mutex, [&] { ++runs; });
            hip::atomically(all->shared, [&] { ++runs; });
            hip::atomically(hip::shared(all->shared), [&] { ++runs; });
            DEVICE_CHECK(runs == (works ? 3 : 0));
        });
        CHECK_THAT(recorder, hip::reported_only(hip::misuse::host_memory, works ? 0 : 6));
        CHECK(take_failures().count == 0);
    }
}

TEST_CASE("a launch that is refused for want of PCIe atomics says so", "[failure]") {
    hip::shutdown();
    const injection refusal([](const std::vector<std::string>& calls) {
        return calls.back() == "hipLaunchKernel" ? hipErrorIllegalState : hipSuccess;
    });
    CHECK_THROWS_WITH(ask_a_thread(), contains("PCIe atomics") && !contains("ARCHITECTURES"));
    CHECK_THROWS_WITH(HIPTHREADS_CHECK(hipErrorIllegalState), contains("PCIe atomics"));
}

TEST_CASE("a fault that every later call repeats is not taken for a reset", "[rocm]") {
    HIPTHREADS_CHECK(hipDeviceReset());
    hip::jthread traps([] { hip::cpu::trap(); });
    std::this_thread::sleep_for(100ms);  // For the service thread to ask whether the device was reset.
    int device = 0;
    CHECK(hipGetDevice(&device) == hipErrorLaunchFailure);
    CHECK(hipDeviceReset() == hipErrorNotSupported);
    CHECK_THROWS_WITH(traps.join(), contains("hipErrorLaunchFailure") && !contains("reset"));
    HIPTHREADS_CHECK(hipDeviceReset());
    CHECK(ask_a_thread() == 42);
}

TEST_CASE("no allocation is tried that would fail, since it would wait for the threads", "[rocm]") {
    const small_device device(std::size_t{400} << 20);
    const hip::misuse_recorder recorder;
    // Storage grows until it gets less than it asks for, and then no more.
    const auto count_until_full = [] {
        constexpr std::size_t size = 4 << 10;
        struct bulky {
            char bytes[size];
            void operator()() const {}
        };
        std::vector<hip::wthread> threads;
        while (threads.emplace_back(bulky{}).joinable()) {
        }
        threads.pop_back();
        for (hip::wthread& thread : threads) thread.join();
        return threads.size() * size;
    };
    const hip::jthread stays([](const hip::stop_token& stop) {
        while (!stop.stop_requested()) hip::this_thread::sleep_for(1ms);
    });
    CHECK_THROWS_WITH(hip::device_buffer<char>(std::size_t{400} << 20), contains("hipErrorOutOfMemory"));
    CHECK(hip::async(count_until_full).get() > std::size_t{220} << 20);
    CHECK_THAT(recorder, hip::reported_only(hip::misuse::out_of_resources));
}

TEST_CASE("thread storage that could not grow does so once memory has been freed", "[rocm]") {
    const small_device device(std::size_t{200} << 20);
    const auto make_threads = [](std::size_t count) {
        std::vector<hip::wthread> threads(count);
        for (hip::wthread& thread : threads) thread = hip::wthread([] {});
        for (hip::wthread& thread : threads) thread.join();
        return threads.size();
    };
    hip::wthread([] {}).join();
    hip::cpu::set_memory_size(1);
    // So many make the first storage ask for more, but still fit in it.
    hip::wthread([make_threads] { make_threads(58'000); }).join();
    hip::cpu::set_memory_size(std::size_t{200} << 20);
    CHECK(hip::async(make_threads, 200'000).get() == 200'000);
}

TEST_CASE("a worklist grows until the device is full, and is then stopped and not left to hang", "[rocm]") {
    const small_device device(std::size_t{200} << 20);
    using kilobyte = std::array<char, 1000>;
    static const kilobyte root{};
    static std::size_t added = 0;
    const auto add_for_ever = [](const kilobyte& item, hip::feeder<kilobyte>& more) {
        for (;; ++added) more.add(item);
    };
    CHECK_THROWS_WITH(hip::parallel_for_each(&root, &root + 1, add_for_ever),
                      contains("has printed a report"));
    CHECK(added * sizeof root > 150 << 20);
}

TEST_CASE("each call that fails under an algorithm is thrown, and nothing is kept", "[failure]") {
    static const int root = 3;
    const auto count_nodes = [] {
        const auto visit = [](int left, hip::feeder<int>& more) {
            for (int child = 0; left != 0 && child < 2; ++child) more.add(left - 1);
            return 1;
        };
        return hip::parallel_reduce(&root, &root + 1, 0, visit, std::plus<>());
    };
    HIPTHREADS_CHECK(hipDeviceReset());
    for (const std::string failed :
         {"hipMallocAsync", "hipMemsetAsync", "hipEventCreateWithFlags", "hipLaunchKernel",
          "hipDeviceSetLimit", "hipEventRecord", "hipMemcpyAsync", "hipStreamSynchronize"}) {
        INFO(failed);
        {
            const injection failure(
                [&](const auto& so_far) { return so_far.back() == failed ? hipErrorUnknown : hipSuccess; });
            CHECK_THROWS_AS(count_nodes(), hip::error);
        }
        CHECK(count_nodes() == 15);
        HIPTHREADS_CHECK(hipDeviceSynchronize());
        CHECK(hip::cpu::live_resources() == 0);
    }
}

TEST_CASE("no queue keeps scratch for the scheduler, and shutdown restores that limit", "[rocm]") {
    const auto kept_scratch = [] {
        std::size_t bytes = 0;
        HIPTHREADS_CHECK(hipDeviceGetLimit(&bytes, hipExtLimitScratchCurrent));
        return bytes;
    };
    hipDeviceProp_t device{};
    HIPTHREADS_CHECK(hipGetDeviceProperties(&device, 0));
    const std::size_t lanes = std::size_t{32} * device.multiProcessorCount * device.warpSize;
    const std::size_t for_scheduler = lanes * hip::cpu::default_stack_size / 4 * 5;
    for (const std::size_t given : {2 * for_scheduler, std::size_t{1} << 20}) {
        hip::shutdown();
        HIPTHREADS_CHECK(hipDeviceSetLimit(hipExtLimitScratchCurrent, given));
        CHECK(ask_a_thread() == 42);
        CHECK(kept_scratch() == std::min(given, for_scheduler - 1));
        hip::shutdown();
        CHECK(kept_scratch() == given);
    }
}

TEST_CASE("a stack that the device does not allow names the setting and the limits", "[rocm]") {
    check_first_spawn_fails("hipDeviceSetLimit", hipErrorInvalidValue, "128 KiB on Instinct");
}
