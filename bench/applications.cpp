// The examples on the GPU, against std::thread on all of the machine's cores.
#include <cmath>
#include <numeric>
#include <random>
#include <unordered_map>

#include "../examples/n_queens/queens.h"
#include "../examples/quicksort/sort.h"
#include "../examples/ray_tracer/render_hip.h"
#include "../examples/ray_tracer/render_std.h"
#include "../examples/uts/tree.h"
#include "../examples/word_count/count_words.h"
#include "measure.h"

namespace bench {

/// Compares two functions that must return the same.
template <class OnCores, class OnGpu, class Same>
void compare_programs(benchmark::State& state, OnCores on_cores, OnGpu on_gpu, Same are_same) {
    decltype(on_cores()) expected{};
    decltype(on_gpu()) found{};
    compare(
        state, [&] { return median_seconds(3, [&] { expected = on_cores(); }); },
        [&] { return median_seconds(3, [&] { found = on_gpu(); }); });
    require(are_same(expected, found), "the GPU agrees with the cores");
    state.counters["cores"] = cores;
}

void ray_tracer(benchmark::State& state) {
    const picture size{1920, 1080};
    const auto look_alike = [](const std::vector<vec3>& a, const std::vector<vec3>& b) {
        const auto distance = [](vec3 one, vec3 other) {
            return std::sqrt(double{(one - other).dot(one - other)});
        };
        return std::inner_product(a.begin(), a.end(), b.begin(), 0.0, std::plus<>(), distance) <
               0.005 * static_cast<double>(a.size());
    };
    compare_programs(
        state, [=] { return with_std::render(size, [](unsigned) {}); },
        [=] { return with_hip::render(size, [](unsigned) {}); }, look_alike);
}

void n_queens(benchmark::State& state) {
    constexpr int size = 16;
    compare_programs(
        state, [] { return count_queens_on_cores(size); }, [] { return count_queens(size); },
        std::equal_to<>());
}

/// 100 MB of 100,000 different words, whose frequencies follow Zipf's law as those of a language do.
std::string make_text() {
    std::mt19937 random(1);
    std::uniform_real_distribution<double> log_rank(0, std::log(100'001.0));
    std::string text;
    while (text.size() < 100'000'000)
        text += "w" + std::to_string(static_cast<int>(std::exp(log_rank(random)))) + " ";
    return text;
}

using word_map = std::unordered_map<std::string_view, std::uint64_t>;

/// With a table for each core, which is the fast way there.
word_map count_words_on_cores(std::string_view text) {
    const text_view whole{text.data(), text.size()};
    std::vector<word_map> tables(cores);
    on_all_cores([&](unsigned core) {
        whole.for_each_word(core, cores,
                            [&](const word& next) { ++tables[core][text.substr(next.start, next.length)]; });
    });
    for (unsigned core = 1; core < cores; ++core) {
        for (const auto& [found, count] : tables[core]) tables[0][found] += count;
    }
    return std::move(tables[0]);
}

void word_count(benchmark::State& state) {
    const std::string text = make_text();
    compare_programs(
        state, [&] { return count_words_on_cores(text); }, [&] { return count_words(text); },
        [](const word_map& a, const word_counts& b) { return a == word_map(b.begin(), b.end()); });
}

void compare_searches(benchmark::State& state, tree shape) {
    compare_programs(
        state, [=] { return count_nodes_on_cores(shape); }, [=] { return count_nodes(shape); },
        [=](auto on_cores, auto on_gpu) { return on_cores == shape.published_size && on_gpu == on_cores; });
}

void uts(benchmark::State& state) { compare_searches(state, t1l); }
void uts_small(benchmark::State& state) { compare_searches(state, t1); }
void uts_deep(benchmark::State& state) { compare_searches(state, t3); }

/// Each side has the keys in its own memory already.
void quicksort(benchmark::State& state) {
    std::vector<unsigned> given(100'000'000);
    std::generate(given.begin(), given.end(), std::mt19937(1));
    const std::size_t bytes = given.size() * sizeof given[0];
    std::vector<unsigned> expected;
    const hip::device_buffer<unsigned> keys(given.size());
    const auto on_cores = [&] {
        expected = given;
        return seconds_for([&] { quicksort_on_cores({expected.data(), expected.data() + expected.size()}); });
    };
    const auto on_gpu = [&] {
        HIPTHREADS_CHECK(hipMemcpy(keys.data(), given.data(), bytes, hipMemcpyHostToDevice));
        wait_for_device();
        return seconds_for([&] { ::quicksort({keys.data(), keys.data() + keys.size()}); });
    };
    compare(state, [&] { return median_of(1, on_cores); }, [&] { return median_of(3, on_gpu); });
    HIPTHREADS_CHECK(hipMemcpy(given.data(), keys.data(), bytes, hipMemcpyDeviceToHost));
    require(given == expected && std::is_sorted(given.begin(), given.end()), "the keys are sorted");
}

BENCH_CASE(ray_tracer);
BENCH_CASE(uts);
BENCH_CASE(uts_small);
BENCH_CASE(uts_deep);
BENCH_CASE(quicksort);
BENCH_CASE(n_queens);
BENCH_CASE(word_count);

}  // namespace bench
