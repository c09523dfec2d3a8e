// Threads while a stream is captured into a graph. The CPU back end has no graphs.
#include <hip/future>
#include <hip/parallel>

#include "support/device_test.h"
#include "support/threads.h"

namespace {

/// A capture in global mode, by another host thread.
class capture {
public:
    explicit capture(hipStream_t stream)
        : thread_([this, stream] {
              result_ = hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal);
              step_.set(1);
              step_.await(2);
              hipGraph_t graph = nullptr;
              if (result_ == hipSuccess) result_ = hipStreamEndCapture(stream, &graph);
              if (result_ == hipSuccess) result_ = hipGraphDestroy(graph);
          }) {
        step_.await(1);
    }
    capture(const capture&) = delete;
    capture& operator=(const capture&) = delete;

    ~capture() {  // NOLINT(bugprone-exception-escape): as for `watch`
        step_.set(2);
        thread_.join();
        CHECK(result_ == hipSuccess);
    }

private:
    signal_word step_;
    hipError_t result_ = hipSuccess;
    std::thread thread_;
};

}  // namespace

TEST_CASE("threads grow the pool and keep their order during a capture, and do not break it", "[capture]") {
    const watch device;
    unsigned flags = hipStreamDefault;
    SECTION("of a blocking stream") {}
    SECTION("of a stream that does not block") { flags = hipStreamNonBlocking; }
    const hip::unique_stream stream(flags);
    on_device<int> value;
    in_thread([] __device__ {});
    launch(1, 1, [out = value.get()] __device__ {
        hip::this_thread::sleep_for(50ms);
        *out = 7;
    });
    const capture captured(stream.get());
    in_threads(300, [in = value.get()] __device__(unsigned) {
        hip::this_thread::sleep_for(30ms);
        DEVICE_CHECK(*in == 7);
    });
    hip::parallel_for(0, 100, [sum = value.get()] __device__(int) { atomicAdd(sum, 1); });
    hip::thread_group group;
    group.run([sum = value.get()] __device__ { DEVICE_CHECK(*sum == 107); });
    group.wait();
}

TEST_CASE("a thread cannot be ordered in a stream that is captured", "[capture]") {
    const watch device;
    const hip::unique_stream stream(hipStreamNonBlocking);
    const auto nothing = [] __device__ {};
    hip::wthread thread(nothing);
    const capture captured(stream.get());
    CHECK_THROWS_WITH(hip::wthread(hip::after(stream.get()), nothing), contains("being captured"));
    CHECK_THROWS_WITH(thread.join_on(stream.get()), contains("being captured"));
    thread.join();
}

TEST_CASE("a runtime starts during a capture, and does not break it", "[capture]") {
    const hip::unique_stream stream(hipStreamNonBlocking);
    hip::shutdown();
    const capture captured(stream.get());
    CHECK(hip::async([] __device__() -> int { return 42; }).get() == 42);
}
