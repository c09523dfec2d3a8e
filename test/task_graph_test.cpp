#include <hip/mutex>
#include <hip/task_graph>

#include <numeric>
#include <random>
#include <sstream>

#include "support/algorithms.h"

namespace graphs {

/// Mixes two cells into a third, so the result shows any order that is wrong.
struct step {
    unsigned read[2];
    unsigned written;
};

struct take_step {
    __host__ __device__ void apply(const step& next) const {
        cells[next.written] =
            mixed(cells[next.written] + 3 * cells[next.read[0]] + 5 * cells[next.read[1]] + 1);
    }

    /// It is not the first wave that reads and writes.
    __device__ void operator()(const step& next) const {
        if (threadIdx.x == blockDim.x - 1) apply(next);
    }

    u64* cells;
};

class random_program {
public:
    random_program(unsigned seed, unsigned cells) : random_(seed), expected_(cells), cells_(cells) {
        HIPTHREADS_CHECK(hipMemset(cells_.data(), 0, cells * sizeof(u64)));
        HIPTHREADS_CHECK(hipStreamSynchronize(nullptr));
    }

    void add(unsigned count) {
        const auto any = [this] { return static_cast<unsigned>(random_() % cells_.size()); };
        for (; count != 0; --count) {
            const step next = steps_.emplace_back(step{{any(), any()}, any()});
            const u64* const all = cells_.data();
            graph.add(next, hip::reads(all + next.read[0], all + next.read[1]),
                      hip::writes(all + next.written));
        }
    }

    template <unsigned Lanes> void run(const hip::block_place<Lanes>& place) {
        graph.run(place, take_step{cells_.data()});
        expect_run(steps_.size());
    }

    void expect_run(std::size_t steps) {
        for (std::size_t index = 0; index < steps; ++index) take_step{expected_.data()}.apply(steps_[index]);
    }

    u64* cells() const { return cells_.data(); }

    bool is_right() const {
        std::vector<u64> found(cells_.size());
        HIPTHREADS_CHECK(hipDeviceSynchronize());
        HIPTHREADS_CHECK(
            hipMemcpy(found.data(), cells_.data(), found.size() * sizeof(u64), hipMemcpyDeviceToHost));
        return found == expected_;
    }

    hip::task_graph<step> graph;

private:
    std::mt19937 random_;
    std::vector<step> steps_;
    std::vector<u64> expected_;
    hip::device_buffer<u64> cells_;
};

template <unsigned Lanes> void check_program(unsigned seed, unsigned cells, unsigned steps) {
    CAPTURE(Lanes, seed, cells, steps);
    random_program program(seed, cells);
    program.add(steps);
    program.run(hip::on(nullptr).blocks<Lanes>());
    CHECK(program.is_right());
}

template <class Task> std::string dot_of(const hip::task_graph<Task>& graph) {
    std::ostringstream text;
    graph.write_dot(text);
    return text.str();
}

}  // namespace graphs

TEST_CASE("a random graph gives what running its tasks in order does", "[task_graph]") {
    using namespace graphs;
    const watch device;
    for (const unsigned steps : {0, 1, 33}) check_program<70>(steps, 9, steps);
    check_program<1>(1, 1, 100);  // A chain.
    check_program<1>(2, 60, 400);
    check_program<1024>(3, 6, 8);
}

TEST_CASE("large random graphs give what running their tasks in order does", "[task_graph][large]") {
    const watch device;
    for (unsigned seed = 1; seed <= 3; ++seed)
        graphs::check_program<70>(seed, 1U << 4 * seed, is_large_gpu() ? 200'000 : 4000);
}

TEST_CASE("a fan's last task sees all the others, which lock", "[task_graph]") {
    const watch device;
    constexpr int width = 150;
    hip::task_graph<int> graph;
    const hip::task_id first = graph.add(0);
    std::vector<hip::task_id> middle(width);
    for (hip::task_id& each : middle) each = graph.add(1, {first, first});
    graph.add(2, middle);
    on_device<guarded<hip::mutex>> state;
    graph.run(hip::on(nullptr).blocks<3>(), [s = state.get()] __device__(int level) {
        if (level == 1) return hip::with_lock(s->mutex, [s] { slow_increment(s->value); });
        if (threadIdx.x == 0) s->value = level == 0 ? 1000 : 2 * s->value;
    });
    CHECK(state->value == 2 * (1000 + 3 * width));
}

TEST_CASE("a graph runs again, grows between runs, and runs beside another", "[task_graph]") {
    using namespace graphs;
    const watch device;
    const hip::unique_stream one(hipStreamNonBlocking);
    const hip::unique_stream other(hipStreamNonBlocking);
    const dirty_workspace memory(1000);
    random_program growing(1, 30);
    random_program fixed(2, 30);
    fixed.add(80);
    for (int run = 0; run < 3; ++run) {
        growing.add(run == 1 ? 0 : 60);
        growing.run(hip::on(one.get()).blocks<1>());
        fixed.run(memory.on(other.get()).blocks<70>());
    }
    CHECK((growing.is_right() && fixed.is_right()));
}

TEST_CASE("a run returns at once, and the graph's destructor waits for it", "[task_graph]") {
    const watch device;
    const hip::unique_stream stream(hipStreamNonBlocking);
    const host_signals signals;
    std::thread releaser;
    {
        hip::task_graph<int> graph;
        graph.add(7);
        graph.run(hip::on(stream.get()).blocks<1>(),
                  [go = signals.to_device(), done = signals.to_host()] __device__(int value) {
                      go->await();
                      done->set(static_cast<unsigned>(value));
                  });
        const hip::task_graph<int> moved = std::move(graph);
        releaser = std::thread([&] {
            std::this_thread::sleep_for(50ms);
            signals.to_device()->set();
        });
    }
    CHECK(signals.to_host()->get() == 7);
    releaser.join();
}

TEST_CASE("the longest remaining path goes first, and other work fills the blocks", "[task_graph]") {
    // Tasks 0 and 1 are alone, and 2, 3 and 4 are a chain.
    const hip::detail::task_lists before{{0, 0, 0, 1, 2}, {2, 3}};
    CHECK(hip::detail::starting_order(before, before.reversed(), 1) == std::vector<unsigned>{2, 3, 0, 1, 4});
    CHECK(hip::detail::starting_order(before, before.reversed(), 2) == std::vector<unsigned>{2, 0, 3, 1, 4});
}

TEST_CASE("bad input to a graph throws, and nothing changes or runs", "[task_graph]") {
    const watch device;
    hip::task_graph<int> graph;
    hip::task_graph<int> other;
    const hip::task_id own = graph.add(0);
    for (const hip::task_id foreign : {other.add(0), hip::task_id()})
        CHECK_THROWS_WITH(graph.add(1, {own, foreign}), contains("not of this graph"));
    other = std::move(graph);
    CHECK(other.add(2, {own}) != own);
    CHECK(graphs::dot_of(other) == "digraph tasks {\n  0 [label=\"0\"];\n  1 [label=\"1\"];\n  0 -> 1;\n}\n");

    const auto never = [] __device__(int) { DEVICE_CHECK(false); };
    CHECK_THROWS_WITH(other.run(hip::on(nullptr).blocks<1>(1 << 20), never),
                      contains("dynamic shared memory"));
    CHECK_THROWS_WITH(other.run(dirty_workspace(130).on().blocks<1>(), never),
                      contains("needs at least 264"));
    hip::task_graph<int>().run(hip::on(nullptr).blocks<1>().workspace(nullptr, 0), never);
}

TEST_CASE("accesses give the edges that are needed, and a label stays text", "[task_graph]") {
    const int a = 0;
    int b = 0;
    hip::task_graph<int> graph;
    graph.add(0, hip::writes(&a, &a));
    graph.add(1, hip::reads(&a));
    graph.add(2, hip::reads(&a, &a), hip::writes(&b));
    graph.add(3, hip::reads(&a, &b), hip::writes(&a));
    graph.add(4, hip::writes(&a));
    std::string edges;
    std::istringstream lines(graphs::dot_of(graph));
    for (std::string line; std::getline(lines, line);)
        edges += line.find("->") != std::string::npos ? line.substr(2) : "";
    CHECK(edges == "0 -> 1;0 -> 2;0 -> 3;1 -> 3;2 -> 3;3 -> 4;");

    std::ostringstream text;
    graph.write_dot(text, [](int) { return "\"]; x -> y\\N &lt;\r\n\xc3\xa9\\"; });
    CHECK_THAT(text.str(), contains("  0 [label=\"\\\"]; x -> y\\\\N &amp;lt; \\n\xc3\xa9\\\\\"];\n"));
}

TEST_CASE("a million tasks that read one address are added in linear time", "[task_graph][large]") {
    constexpr int count = 1'000'000;
    const int cell = 0;
    hip::task_graph<int> graph;
    graph.add(0, hip::writes(&cell));
    for (int index = 0; index < count; ++index) graph.add(index, hip::reads(&cell));
    for (int index = 0; index < 1000; ++index) graph.add(index, hip::writes(&cell));
    const std::string text = graphs::dot_of(graph);
    CHECK(std::count(text.begin(), text.end(), '>') == 2 * count + 999);
}
