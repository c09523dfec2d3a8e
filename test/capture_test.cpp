// Threads and algorithms while a stream is captured into a graph. The CPU back end has no graphs.
#include <hip/future>
#include <hip/parallel>
#include <hip/task_graph>

#include "support/algorithms.h"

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

TEST_CASE("each algorithm is captured, and each replay does all of its work again", "[capture]") {
    const watch device;
    const hip::unique_stream stream;
    const dirty_workspace memory(hip::workspace_size<tree_node<>>(1000));
    hip::stream_place place = hip::on(stream.get());
    SECTION("with memory of the graph's") {}
    SECTION("with a workspace") { place = memory.on(stream.get()); }
    const tree_node<> tree{3, 5, {}};
    const on_device<tree_node<>> root(tree);
    const hip::pinned_buffer<u64> results(2);
    on_device<unsigned> items;
    const auto count = [sum = items.get()] __device__(int) { atomicAdd(sum, 1U); };
    const auto next = [] __device__(unsigned round) { return round < 3 ? 300 : 0; };
    const auto fibonacci = [] __device__(int n, hip::parts<int>& parts) -> u64 {
        for (int less = 1; n >= 2 && less <= 2; ++less) parts.add(n - less);
        return n == 1 ? 1 : 0;
    };

    hipGraph_t graph = nullptr;
    HIPTHREADS_CHECK(hipStreamBeginCapture(stream.get(), hipStreamCaptureModeGlobal));
    hip::parallel_for(place, 0, 100, count);
    hip::parallel_while(place, next, [count] __device__(unsigned, int item) { count(item); });
    hip::parallel_reduce(place, root.get(), root.get() + 1, u64{0}, visit_node{}, add_up{}, results.data());
    hip::parallel_recurse(
        place, 12, fibonacci, [] __device__(int, u64 sum, u64 part) { return sum + part; },
        results.data() + 1);
    HIPTHREADS_CHECK(hipStreamEndCapture(stream.get(), &graph));
    CHECK(*items == 0);

    hipGraphExec_t runnable = nullptr;
    HIPTHREADS_CHECK(hipGraphInstantiateWithFlags(&runnable, graph, 0));
    for (unsigned replay = 1; replay <= 2; ++replay) {
        std::fill_n(results.data(), 2, 0);
        HIPTHREADS_CHECK(hipGraphLaunch(runnable, stream.get()));
        HIPTHREADS_CHECK(hipStreamSynchronize(stream.get()));
        CHECK(*items == 1000 * replay);
        CHECK(results.data()[0] == sum_on_host(tree));
        CHECK(results.data()[1] == 144);
    }
    HIPTHREADS_CHECK(hipGraphExecDestroy(runnable));
    HIPTHREADS_CHECK(hipGraphDestroy(graph));
}

TEST_CASE("a task graph's first run is captured, and its replays keep the tasks that it had", "[capture]") {
    const watch device;
    const hip::unique_stream stream;
    on_device<unsigned> digits;
    const auto append = [all = digits.get()] __device__(unsigned digit) { *all = 10 * *all + digit; };
    const auto place = hip::on(stream.get()).blocks<1>();
    hip::task_graph<unsigned> tasks;
    for (const unsigned digit : {1, 2}) tasks.add(digit, hip::writes(digits.get()));
    hipGraph_t graph = nullptr;
    HIPTHREADS_CHECK(hipStreamBeginCapture(stream.get(), hipStreamCaptureModeGlobal));
    tasks.run(place, append);
    HIPTHREADS_CHECK(hipStreamEndCapture(stream.get(), &graph));
    hipGraphExec_t runnable = nullptr;
    HIPTHREADS_CHECK(hipGraphInstantiateWithFlags(&runnable, graph, 0));
    HIPTHREADS_CHECK(hipGraphLaunch(runnable, stream.get()));
    tasks.add(3, hip::writes(digits.get()));
    tasks.run(place, append);
    HIPTHREADS_CHECK(hipGraphLaunch(runnable, stream.get()));
    HIPTHREADS_CHECK(hipStreamSynchronize(stream.get()));
    CHECK(*digits == 1212312);
    HIPTHREADS_CHECK(hipGraphExecDestroy(runnable));
    HIPTHREADS_CHECK(hipGraphDestroy(graph));
}

TEST_CASE("a task graph that has run on a stream does not break a later capture of that", "[capture]") {
    const watch device;
    const hip::unique_stream stream(hipStreamNonBlocking);
    on_device<unsigned> sum;
    const auto add = [all = sum.get()] __device__(unsigned value) { atomicAdd(all, value); };
    auto tasks = std::make_unique<hip::task_graph<unsigned>>();
    tasks->add(1);
    tasks->run(hip::on(stream.get()).blocks<1>(), add);
    {
        const capture captured(stream.get());
        tasks->add(10);
        tasks->run(hip::on(nullptr).blocks<1>(), add);
        tasks.reset();
    }
    CHECK(*sum == 12);
}

TEST_CASE("what is freed during another stream's capture is not lost, and does not break it", "[capture]") {
    const watch device;
    const hip::unique_stream stream;
    const tree_node<> tree{3, 4, {}};
    const on_device<tree_node<>> root(tree);
    const auto use_memory = [&] {
        const hip::device_buffer<char> buffer(std::size_t{48} << 20);
        CHECK(hip::parallel_reduce(root.get(), root.get() + 1, u64{0}, visit_node{}, add_up{}) ==
              sum_on_host(tree));
    };
    const auto free_memory = [&] {
        use_memory();
        HIPTHREADS_CHECK(hipDeviceSynchronize());
        std::size_t free = 0;
        std::size_t total = 0;
        HIPTHREADS_CHECK(hipMemGetInfo(&free, &total));
        return free;
    };
    const std::size_t before = free_memory();
    {
        const capture captured(stream.get());
        for (int round = 0; round < 3; ++round) use_memory();
    }
    CHECK(free_memory() + (std::size_t{100} << 20) > before);
}
