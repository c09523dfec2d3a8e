// Threads from the host in the order of the user's streams.
#include <hip/coordination>
#include <hip/future>

#include "support/device_test.h"
#include "support/threads.h"

struct read_value {
    __device__ int operator()(const int* value) const { return *value; }
};

struct write_later {
    __device__ void operator()() const {
        release->await();
        *value = 7;
    }

    const signal_word* release;
    int* value;
};

/// A kernel that sets a value to 7 once the host lets it.
class slow_writer {
public:
    explicit slow_writer(hipStream_t stream) {
        launch(1, 1, write_later{signals_.to_device(), value()}, stream);
    }

    int* value() const { return value_.get(); }
    void release() const { signals_.to_device()->set(); }

private:
    host_signals signals_;
    on_device<int> value_;
};

TEST_CASE("a thread sees what was copied from pageable memory just before", "[stream]") {
    const watch device;
    std::vector<int> values(is_large_gpu() ? 1 << 17 : 64);
    const hip::device_buffer<int> copy(values.size());
    for (int round = 1; round <= 200; ++round) {
        values.back() = round;
        HIPTHREADS_CHECK(
            hipMemcpy(copy.data(), values.data(), values.size() * sizeof(int), hipMemcpyHostToDevice));
        REQUIRE(hip::async(read_value(), copy.data() + values.size() - 1).get() == round);
    }
}

TEST_CASE("threads start after the default stream's work, and hold back no other", "[stream]") {
    const watch device;
    const hip::unique_stream blocking;
    hipStream_t stream = nullptr;
    SECTION("on the default stream") {}
    SECTION("on a blocking stream") { stream = blocking.get(); }
    const slow_writer writer(stream);
    std::vector<hip::future<int>> held(100);
    for (hip::future<int>& each : held) each = hip::async(read_value(), writer.value());
    CHECK(hip::async(hip::unordered, read_value(), writer.value()).get() == 0);
    CHECK(held.front().wait_for(20ms) == hip::future_status::timeout);
    writer.release();
    for (hip::future<int>& each : held) CHECK(each.get() == 7);
}

TEST_CASE("a thread does not wait for later work, even in a loop of spawns", "[stream]") {
    const watch device;
    constexpr unsigned count = 50;
    on_device<signal_word> ended;
    for (unsigned index = 0; index < count; ++index)
        hip::wthread([word = ended.get()] __device__ { word->add(); }).detach();
    in_one_lane([word = ended.get()] __device__ { word->await(count); });
    CHECK(ended->get() == count);
}

TEST_CASE("a thread starts after the stream or the event that it is given", "[stream]") {
    const watch device;
    const hip::unique_stream stream(hipStreamNonBlocking);
    const slow_writer writer(stream.get());
    const auto check = [value = writer.value()] __device__ { DEVICE_CHECK(*value == 7); };
    hip::future<int> after_event;
    {
        // What counts is the event's work at the spawn.
        const hip::unique_event event;
        HIPTHREADS_CHECK(hipEventRecord(event.get(), stream.get()));
        after_event = hip::async(hip::after(event.get()), read_value(), writer.value());
    }
    hip::wthread narrow(hip::after(stream.get()), check);
    const hip::jthread wide(hip::after(stream.get()), 3, check);
    CHECK((narrow.get_id() != hip::wthread::id() && narrow.get_id() != wide.get_id()));
    CHECK(hip::async(hip::unordered, read_value(), writer.value()).get() == 0);
    CHECK(after_event.wait_for(20ms) == hip::future_status::timeout);
    writer.release();
    narrow.join();
    CHECK(after_event.get() == 7);
    CHECK(hip::async(hip::after(nullptr), read_value(), writer.value()).get() == 7);
}

TEST_CASE("synchronising waits for a held thread", "[stream]") {
    const watch device;
    on_device<int> value;
    launch(1, 1, [] __device__ { hip::this_thread::sleep_for(20ms); });
    hip::wthread([out = value.get()] __device__ {
        hip::this_thread::sleep_for(5ms);
        *out = 1;
    }).detach();
    HIPTHREADS_CHECK(hipDeviceSynchronize());
    CHECK(*value == 1);
}

TEST_CASE("a free returns when a stream waits for a thread that the host has just woken", "[stream]") {
    const watch device;
    const hip::unique_stream stream(hipStreamNonBlocking);
    const hip::pinned_buffer<int> word(1);
    *word.data() = 0;
    hip::wthread thread([on = word.data()] __device__ { hip::atomic_wait(on, 0); });
    HIPTHREADS_CHECK(hipDeviceSynchronize());
    thread.join_on(stream.get());
    std::this_thread::sleep_for(30ms);
    __atomic_store_n(word.data(), 1, __ATOMIC_RELEASE);
    free_something();
    CHECK(hipStreamQuery(stream.get()) == hipSuccess);
}

TEST_CASE("join_on makes a stream wait for the thread, and not the host", "[stream]") {
    const watch device;
    const hip::unique_stream stream(hipStreamNonBlocking);
    const host_signals signals;
    on_device<int> value;
    constexpr int rounds = 20;
    for (int round = 0; round < rounds; ++round) {
        hip::jthread thread(hip::after(stream.get()),
                            [release = signals.to_device(), word = value.get()] __device__ {
                                release->await();
                                *word += 1;
                            });
        thread.join_on(stream.get());
        CHECK(!thread.joinable());
        CHECK_THROWS_AS(thread.join_on(stream.get()), std::system_error);
        launch(1, 1, [word = value.get()] __device__ { *word *= 2; }, stream.get());
    }
    CHECK(hipStreamQuery(stream.get()) == hipErrorNotReady);
    signals.to_device()->set();
    HIPTHREADS_CHECK(hipStreamSynchronize(stream.get()));
    CHECK(*value == (2 << rounds) - 2);
}

__constant__ int constant_setting;

struct read_constant {
    __device__ int operator()() const { return constant_setting; }
};

TEST_CASE("an ordered thread sees a plain copy into __constant__ memory", "[stream]") {
    const watch device;
    void* address = nullptr;
    HIPTHREADS_CHECK(hipGetSymbolAddress(&address, HIP_SYMBOL(constant_setting)));
    const hip::unique_stream stream(hipStreamNonBlocking);
    const hip::unique_event event;
    // This keeps the scheduler up, as its own launch would refresh the caches.
    const hip::jthread stays([] __device__(const hip::stop_token& stop) {
        while (!stop.stop_requested()) hip::this_thread::sleep_for(1ms);
    });
    for (int value = 1; value <= (is_large_gpu() ? 240 : 12); ++value) {
        hipStream_t copier = value % 3 == 0 ? nullptr : stream.get();
        HIPTHREADS_CHECK(hipMemcpyAsync(address, &value, sizeof value, hipMemcpyHostToDevice, copier));
        HIPTHREADS_CHECK(hipEventRecord(event.get(), copier));
        if (value % 2 == 0) HIPTHREADS_CHECK(hipStreamSynchronize(copier));
        const hip::start_order order = value % 3 == 2 ? hip::after(event.get()) : hip::after(copier);
        REQUIRE(hip::async(order, read_constant()).get() == value);
    }
}

TEST_CASE("more threads are held than there are gates, in order, and each sees the copy before it",
          "[stream][large]") {
    const watch device;
    void* address = nullptr;
    HIPTHREADS_CHECK(hipGetSymbolAddress(&address, HIP_SYMBOL(constant_setting)));
    const hip::pinned_buffer<int> values(2);
    values.data()[0] = -1;
    values.data()[1] = -2;
    HIPTHREADS_CHECK(hipMemcpy(address, values.data(), sizeof(int), hipMemcpyHostToDevice));
    const slow_writer writer(nullptr);
    std::vector<hip::future<int>> held(1500);
    for (hip::future<int>& each : held) {
        each = hip::async(read_value(), writer.value());
        std::this_thread::sleep_for(5us);  // So that it is no burst.
    }
    // A worker now has the old value in its cache.
    CHECK(hip::async(hip::unordered, read_constant()).get() == -1);
    HIPTHREADS_CHECK(hipMemcpyAsync(address, values.data() + 1, sizeof(int), hipMemcpyHostToDevice, nullptr));
    hip::future<int> last = hip::async(read_constant());
    CHECK(held.front().wait_for(20ms) == hip::future_status::timeout);
    writer.release();
    CHECK(last.get() == -2);
    for (hip::future<int>& each : held) REQUIRE(each.get() == 7);
}

TEST_CASE("threads that were held for one stream start in the order made", "[stream]") {
    const watch device;
    // Only a single worker starts them one after another, as in the run of all tests with one.
    const bool is_in_turn = hip::wthread::hardware_concurrency() == 1;
    on_device<unsigned> started;
    const auto take_turn = [count = started.get(), is_in_turn]
        __device__(unsigned index) { DEVICE_CHECK(atomicAdd(count, 1U) == index || !is_in_turn); };
    std::vector<hip::wthread> threads;
    const slow_writer writer(nullptr);
    for (unsigned index = 0; index < 120; ++index) {
        threads.emplace_back(take_turn, index);
        if (index == 10) writer.release();
        if (index < 40 || index > 100) std::this_thread::sleep_for(std::chrono::microseconds(index % 7 * 20));
    }
    for (hip::wthread& thread : threads) thread.join();
    CHECK(*started == 120);
}

TEST_CASE("a held thread keeps the scheduler from pausing beside a wait for the host", "[stream]") {
    const watch device;
    const hip::pinned_buffer<int> word(1);
    *word.data() = 0;
    on_device<int> value;
    const hip::jthread waits([on = word.data()] __device__ { hip::atomic_wait(on, 0); });
    launch(1, 1, [] __device__ { hip::this_thread::sleep_for(60ms); });
    hip::wthread([out = value.get()] __device__ {
        hip::this_thread::sleep_for(30ms);
        *out = 1;
    }).detach();
    HIPTHREADS_CHECK(hipDeviceSynchronize());
    CHECK(*value == 1);
    __atomic_store_n(word.data(), 1, __ATOMIC_RELEASE);
}

TEST_CASE("a thread starts after a stream of another device, which cannot wait for it", "[stream]") {
    int devices = 0;
    HIPTHREADS_CHECK(hipGetDeviceCount(&devices));
    const hip::pinned_buffer<int> value(1);
    *value.data() = 0;
    const host_signals signals;
    HIPTHREADS_CHECK(hipSetDevice(devices - 1));
    const hip::unique_stream stream(hipStreamNonBlocking);
    launch(1, 1, write_later{signals.to_device(), value.data()}, stream.get());
    HIPTHREADS_CHECK(hipSetDevice(0));
    hip::future<int> seen = hip::async(hip::after(stream.get()), read_value(), value.data());
    CHECK(seen.wait_for(20ms) == hip::future_status::timeout);
    signals.to_device()->set();
    CHECK(seen.get() == 7);
    hip::jthread thread(read_value(), value.data());
    if (devices > 1) CHECK_THROWS_WITH(thread.join_on(stream.get()), contains("the thread's device"));
}

TEST_CASE("a thread after an event that is complete waits for nothing that its handle stood for",
          "[stream]") {
    const watch device;
    const hip::unique_stream busy(hipStreamNonBlocking);
    const hip::unique_event event;
    const slow_writer writer(busy.get());
    HIPTHREADS_CHECK(hipEventRecord(event.get(), busy.get()));
    hip::future<int> held = hip::async(hip::after(event.get()), read_value(), writer.value());
    HIPTHREADS_CHECK(hipEventRecord(event.get(), nullptr));
    HIPTHREADS_CHECK(hipEventSynchronize(event.get()));
    CHECK(hip::async(hip::after(event.get()), read_value(), writer.value()).get() == 0);
    writer.release();
    CHECK(held.get() == 7);
}
