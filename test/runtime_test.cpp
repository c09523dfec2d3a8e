// The guards, and the scheduler among the user's streams, kernels and devices.
#include <hip/future>
#include <hip/guards>

#include <set>

#include "support/device_test.h"
#include "support/threads.h"

template <class T>
constexpr bool is_guard = std::is_nothrow_move_constructible_v<T> && !std::is_copy_constructible_v<T> &&
                          std::is_nothrow_destructible_v<T>;

static_assert(is_guard<hip::device_buffer<int>> && is_guard<hip::pinned_buffer<int>>);
static_assert(is_guard<hip::unique_stream> && is_guard<hip::unique_event> &&
              is_guard<hip::scope_exit<void (*)()>>);

TEST_CASE("scope_exit calls once, unless released", "[runtime]") {
    int calls = 0;
    {
        hip::scope_exit moved([&] { calls += 1; });
        const auto owner = std::move(moved);
        hip::scope_exit released([&] { calls += 10; });
        released.release();
    }
    CHECK(calls == 1);
}

TEST_CASE("buffers, streams and events are live and move", "[runtime]") {
    hip::device_buffer<int> first(3);
    const hip::device_buffer<int> on_gpu = std::move(first);
    CHECK((first.size() == 0 && first.data() == nullptr));  // NOLINT(*-use-after-move, *.Move)
    CHECK(hip::device_buffer<int>(0).data() == nullptr);

    const hip::pinned_buffer<int> on_host(on_gpu.size());
    const hip::unique_stream stream;
    const hip::unique_event copied;
    HIPTHREADS_CHECK(hipMemsetAsync(on_gpu.data(), 1, 3 * sizeof(int), stream.get()));
    HIPTHREADS_CHECK(
        hipMemcpyAsync(on_host.data(), on_gpu.data(), 3 * sizeof(int), hipMemcpyDeviceToHost, stream.get()));
    HIPTHREADS_CHECK(hipEventRecord(copied.get(), stream.get()));
    HIPTHREADS_CHECK(hipEventSynchronize(copied.get()));
    CHECK(on_host.data()[2] == 0x01010101);
    CHECK_THROWS_AS(hip::device_buffer<int>(~std::size_t{0}), std::length_error);
}

TEST_CASE("a failed call throws its code, its text and its place", "[runtime]") {
    const unsigned line = __LINE__ + 2;
    try {
        HIPTHREADS_CHECK(hipSetDevice(9999));
        FAIL("nothing was thrown");
    } catch (const hip::error& error) {
        CHECK(error.code() == hipErrorInvalidDevice);
        CHECK_THAT(error.call(), contains("hipSetDevice(9999)"));
        CHECK((error.line() == line && error.file() == std::string(__FILE__)));
        CHECK_THAT(error.what(), contains(std::string("runtime_test.cpp:") + std::to_string(line)));
    }
    CHECK(hipGetLastError() == hipSuccess);
}

TEST_CASE("32 streams, and the release of guards, do not wait for a running thread", "[runtime]") {
    const watch device;
    on_device<int> count;
    const host_signals signals;
    hip::wthread running([release = signals.to_device(), has_started = signals.to_host()] __device__ {
        has_started->set();
        release->await();
    });
    signals.to_host()->await();
    {
        const hip::device_buffer<int> buffer(1000);
        const hip::unique_event event;
        const std::vector<hip::unique_stream> streams(32);
        for (const hip::unique_stream& stream : streams) {
            launch(1, 1, [out = count.get()] __device__ { atomicAdd(out, 1); }, stream.get());
        }
        for (const hip::unique_stream& stream : streams) HIPTHREADS_CHECK(hipStreamSynchronize(stream.get()));
    }
    CHECK(*count == 32);
    signals.to_device()->set();
    running.join();
}

TEST_CASE("a thread starts once a kernel that fills the GPU has made room", "[runtime][large]") {
    const watch device;
    const host_signals signals;
    int units = 0;
    HIPTHREADS_CHECK(hipDeviceGetAttribute(&units, hipDeviceAttributeMultiprocessorCount, 0));
    const auto answer = [] __device__() -> int { return 42; };
    CHECK(hip::async(answer).get() == 42);
    HIPTHREADS_CHECK(hipDeviceSynchronize());

    launch(static_cast<unsigned>(units) * 40, 128, [release = signals.to_device()] __device__ {
        if (threadIdx.x == 0) release->await();
        __syncthreads();
    });
    std::this_thread::sleep_for(10ms);
    hip::future<int> result = hip::async(answer);
    result.wait_for(20ms);
    signals.to_device()->set();
    CHECK(result.get() == 42);
}

TEST_CASE("a callable of a new type starts while another thread waits for it", "[runtime]") {
    const watch device;
    on_device<signal_word> word;
    const host_signals signals;
    hip::wthread waiter([sent = word.get(), has_started = signals.to_host()] __device__ {
        has_started->set();
        sent->await();
    });
    signals.to_host()->await();
    in_thread([sent = word.get()] __device__ { sent->add(); });
    waiter.join();
    CHECK(word->get() == 1);
}

TEST_CASE("each device has its own scheduler, and a handle is joined from any", "[runtime]") {
    int devices = 0;
    HIPTHREADS_CHECK(hipGetDeviceCount(&devices));
    const hip::scope_exit back_to_first([] { CHECK(hipSetDevice(0) == hipSuccess); });
    const host_signals signals;
    std::vector<hip::future<int>> results;
    // Only the first device's thread goes on running, so synchronising another must not wait for it.
    for (int device = 0; device < devices; ++device) {
        HIPTHREADS_CHECK(hipSetDevice(device));
        results.push_back(hip::async([release = signals.to_device(), device] __device__() -> int {
            if (device == 0) release->await();
            return device;
        }));
        if (device != 0) HIPTHREADS_CHECK(hipDeviceSynchronize());
    }
    signals.to_device()->set();
    for (int device = 0; device < devices; ++device) CHECK(results[device].get() == device);
    int current = -1;
    HIPTHREADS_CHECK(hipGetDevice(&current));
    CHECK(current == devices - 1);
}

TEST_CASE("a chain of events may go to another device and back", "[runtime]") {
    int devices = 0;
    HIPTHREADS_CHECK(hipGetDeviceCount(&devices));
    const host_signals signals;
    HIPTHREADS_CHECK(hipSetDevice(devices - 1));
    const hip::unique_stream far(hipStreamNonBlocking);
    const hip::unique_event back;
    HIPTHREADS_CHECK(hipSetDevice(0));
    const hip::unique_stream near(hipStreamNonBlocking);
    const hip::unique_event there;
    launch(1, 1, [release = signals.to_device()] __device__ { release->await(); }, near.get());
    HIPTHREADS_CHECK(hipEventRecord(there.get(), near.get()));
    HIPTHREADS_CHECK(hipStreamWaitEvent(far.get(), there.get(), 0));
    HIPTHREADS_CHECK(hipEventRecord(back.get(), far.get()));
    HIPTHREADS_CHECK(hipStreamWaitEvent(near.get(), back.get(), 0));
    HIPTHREADS_CHECK(hipEventRecord(there.get(), near.get()));
    CHECK(hipEventQuery(there.get()) == hipErrorNotReady);
    signals.to_device()->set();
    HIPTHREADS_CHECK(hipEventSynchronize(there.get()));
    CHECK(hipEventQuery(back.get()) == hipSuccess);
}

TEST_CASE("ids differ across devices and across a shutdown", "[runtime]") {
    int devices = 0;
    HIPTHREADS_CHECK(hipGetDeviceCount(&devices));
    const hip::scope_exit back_to_first([] { CHECK(hipSetDevice(0) == hipSuccess); });
    const auto id_of_child = [] __device__() -> hip::wthread::id { return hip::jthread([] {}).get_id(); };
    std::vector<hip::jthread> joinable;
    std::set<hip::wthread::id> ids;
    for (int round = 0; round < 2 * devices; ++round) {
        HIPTHREADS_CHECK(hipSetDevice(round % devices));
        hip::shutdown();
        CHECK(ids.insert(joinable.emplace_back([] __device__ {}).get_id()).second);
        CHECK(ids.insert(hip::async(id_of_child).get()).second);
    }
}
