// The examples on the GPU, against std::thread on all of the machine's cores.
#include <atomic>
#include <cmath>
#include <numeric>
#include <random>
#include <thread>
#include <unordered_map>

#include "../examples/n_queens/queens.h"
#include "../examples/ray_tracer/render_hip.h"
#include "../examples/ray_tracer/render_std.h"
#include "../examples/word_count/count_words.h"
#include "measure.h"

namespace bench {

const unsigned cores = std::thread::hardware_concurrency();

template <class Work> void on_all_cores(Work work) {
    std::vector<std::thread> threads(cores);
    for (unsigned core = 0; core < cores; ++core) threads[core] = std::thread(work, core);
    for (std::thread& thread : threads) thread.join();
}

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

/// The cores share out the placings of the first three rows.
std::uint64_t count_queens_on_cores(int size) {
    std::vector<board> boards{{(1U << size) - 1}};
    for (int row = 0; row < 3; ++row) {
        for (const board& placed : std::exchange(boards, {})) {
            for (unsigned free = placed.free_squares(); free != 0; free &= free - 1) {
                boards.push_back(placed.with_queen(free & -free));
            }
        }
    }
    std::atomic<std::size_t> next{0};
    std::atomic<std::uint64_t> solutions{0};
    on_all_cores([&](unsigned) {
        for (std::size_t index = next++; index < boards.size(); index = next++)
            solutions += count_alone(boards[index]);
    });
    return solutions;
}

void n_queens(benchmark::State& state) {
    constexpr int size = 15;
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
        const std::size_t end = whole.start_of_part(core + 1, cores);
        for (std::size_t at = whole.start_of_part(core, cores); at < end;) {
            const word next = whole.next_word(at, end);
            if (next.count != 0) ++tables[core][text.substr(next.start, next.length)];
        }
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

BENCH_CASE(ray_tracer);
BENCH_CASE(n_queens);
BENCH_CASE(word_count);

}  // namespace bench
