// Worklists, in a kernel and on the workers, with and without priorities.
#include <hip/mutex>

#include <numeric>

#include "../examples/shortest_paths/paths.h"
#include "support/algorithms.h"

namespace worklists {

template <std::size_t Padding> void check_tree(way chosen, u64 seed, unsigned depth, std::size_t roots) {
    using node = tree_node<Padding>;
    const hip::pinned_buffer<node> first(roots + 1);
    u64 expected = 0;
    for (std::size_t index = 0; index < roots; ++index) {
        first.data()[index] = {mixed(seed + index) * 155 + 3, depth, {}};
        expected += sum_on_host(first.data()[index]);
    }
    CAPTURE(chosen, Padding, seed, roots);
    CHECK(reduce(chosen, first.data(), first.data() + roots, u64{0}, visit_node{}) == expected);
}

/// Item 0 adds all the others.
struct fan_out {
    __device__ u64 operator()(unsigned item, hip::feeder<unsigned>& more) const {
        for (unsigned child = 1; item == 0 && child <= count; ++child) more.add(child);
        return item;
    }

    unsigned count;
};

/// The same, but all have to wait for a later band.
struct fan_out_far {
    __device__ u64 operator()(unsigned item, hip::priority_feeder<unsigned>& more) const {
        more.for_each(1U, item == 0 ? count + 1 : 1, [](unsigned child, hip::priority_feeder<unsigned>& own) {
            own.add(child, static_cast<unsigned>(mixed(child)) | 1);
        });
        return item;
    }

    unsigned count;
};

/// It would never end by itself.
struct endless {
    __device__ u64 operator()(unsigned item, hip::feeder<unsigned>& more) const {
        item == 6 ? more.cancel() : void();
        for (int child = 0; child < 2; ++child) more.add(item + 1);
        return item == 6 ? 1 : 0;
    }
};

struct endless_in_order {
    __device__ u64 operator()(unsigned item, hip::priority_feeder<unsigned>& more) const {
        item == 6 ? more.cancel() : void();
        for (int child = 0; child < 2; ++child) more.add(item + 1, item + 1);
        return item == 6 ? 1 : 0;
    }
};

/// Clang merges the start of the two calls.
struct add_in_both_branches {
    __device__ u64 operator()(unsigned item, hip::feeder<unsigned>& more) const {
        if (item < 1000) return item;
        if (item % 2 != 0) {
            more.add(2);
            atomicAdd(odd, 1U);
        } else {
            more.add(4);
        }
        return 0;
    }

    unsigned* odd;
};

/// Each item has a priority of its own, and adds three leaves at that.
struct many_priorities {
    __device__ u64 operator()(unsigned item, hip::priority_feeder<unsigned>& more) const {
        for (unsigned child = 1; item == 0 && child <= count; ++child) more.add(child, child);
        for (int leaf = 0; item != 0 && item <= count && leaf < 3; ++leaf) more.add(count + 1, item);
        return 1;
    }

    unsigned count;
};

struct kilobyte {
    unsigned number;
    char bytes[1020];
};

struct fan_out_kilobytes {
    __device__ u64 operator()(const kilobyte& item, hip::feeder<kilobyte>& more) const {
        for (unsigned child = 1; item.number == 0 && child <= count; ++child) more.add({child, {}});
        return item.number;
    }

    unsigned count;
};

inline graph make_random_graph(unsigned seed, unsigned vertices, unsigned largest_weight) {
    std::mt19937 random(seed);
    const auto below = [&](unsigned limit) { return static_cast<unsigned>(random() % limit); };
    std::vector<arc> arcs(4 * vertices);
    // A few vertices have most of the links.
    for (arc& each : arcs) each = {below(1 + below(vertices)), below(vertices), below(largest_weight + 1)};
    return {vertices, arcs};
}

/// Returns the visits for each vertex.
inline double check_paths(way chosen, const graph& all) {
    const device_graph copy(all);
    const on_device<arrival> source;
    copy.forget_distances(nullptr);
    const u64 visits = reduce(chosen, source.get(), source.get() + 1, u64{0}, visit_vertex{copy.view()});
    CAPTURE(chosen);
    CHECK((copy.distances() == distances_on_host(all)));
    return static_cast<double>(visits) / static_cast<double>(all.vertices());
}

}  // namespace worklists

TEST_CASE("a worklist visits each node of random trees once, with items of any size", "[worklist]") {
    using namespace worklists;
    const watch device;
    for (const way each : all_ways) {
        for (const std::size_t roots : {0, 1, 33}) check_tree<4>(each, roots, roots == 1 ? 8 : 4, roots);
        check_tree<188>(each, 7, 6, 1);
        check_tree<1012>(each, 8, 4, 2);
    }
}

TEST_CASE("a worklist agrees with a serial search on large trees, ranges and graphs", "[worklist][large]") {
    using namespace worklists;
    const watch device;
    for (const way each : all_ways) {
        for (u64 seed = 1; seed <= 3; ++seed) check_tree<4>(each, seed, is_large_gpu() ? 16 : 10, 3);
        check_tree<4>(each, 4, 1, is_large_gpu() ? 2'000'000 : 50'000);
        CHECK(check_paths(each, make_grid(is_large_gpu() ? 1024 : 128)) < 10);
        for (const unsigned weight : {1U, 1000U})
            check_paths(each, make_random_graph(weight, is_large_gpu() ? 1'000'000 : 10'000, weight));
    }
}

TEST_CASE("a worklist with priorities finds shortest paths in few visits, at any scale", "[worklist]") {
    using namespace worklists;
    const watch device;
    for (const way each : all_ways) {
        CHECK(check_paths(each, make_grid(20)) < 10);
        for (const unsigned weight : {0U, 50'000'000U})
            CHECK(check_paths(each, make_random_graph(weight, 300, weight)) < 10);
    }
}

TEST_CASE("lanes may add from both sides of a branch", "[worklist]") {
    const watch device;
    const hip::pinned_buffer<unsigned> roots(200);
    for (const way each : all_ways) {
        for (const unsigned first : {1000U, 1001U}) {
            std::iota(roots.data(), roots.data() + 200, first);
            const on_device<unsigned> odd;
            CHECK(reduce(each, roots.data(), roots.data() + 200, u64{0},
                         worklists::add_in_both_branches{odd.get()}) == 600);
        }
    }
}

TEST_CASE("many distinct priorities do not take a band each", "[worklist][large]") {
    const watch device;
    const on_device<unsigned> root;
    // With a band for each, sorting them would outlast the test's time.
    constexpr unsigned count = 200'000;
    CHECK(reduce(way::waiting, root.get(), root.get() + 1, u64{0}, worklists::many_priorities{count}) ==
          4 * count + 1);
}

TEST_CASE("the items that one item adds are shared among the waves", "[worklist]") {
    const watch device;
    const on_device<unsigned> root;
    on_device<unsigned> has_moved;
    // An item names the block that added it. The root goes on adding, as the other waves may not have
    // started.
    const auto add_until_shared = [moved = has_moved.get()]
        __device__(unsigned item, hip::feeder<unsigned>& more) {
            if (item != 0 && item != blockIdx.x + 1) atomicOr(moved, 1U);
            if (item != 0 || atomicOr(moved, 0U) != 0) return;
            more.add(0);
            for (int child = 0; child < 200; ++child) more.add(blockIdx.x + 1);
        };
    hip::parallel_for_each(root.get(), root.get() + 1, add_until_shared);
    CHECK(*has_moved == 1);
}

TEST_CASE("a cancelled worklist ends", "[worklist]") {
    const watch device;
    const hip::pinned_buffer<unsigned> roots(200);
    std::fill_n(roots.data(), roots.size(), 0U);
    for (const way each : all_ways) {
        for (const std::size_t count : {1, 200}) {
            CHECK(reduce(each, roots.data(), roots.data() + count, u64{0}, worklists::endless{}) != 0);
            CHECK(reduce(each, roots.data(), roots.data() + count / 50 + 1, u64{0},
                         worklists::endless_in_order{}) != 0);
        }
    }
}

TEST_CASE("a dirty workspace of the size that is asked for is enough, and a tiny one throws", "[worklist]") {
    using namespace worklists;
    const watch device;
    const on_device<unsigned> root;
    on_device<u64> sum;
    for (const unsigned pending : {0U, 1U, is_large_gpu() ? 3'000'000U : 3000U}) {
        const dirty_workspace memory(hip::workspace_size<unsigned>(pending));
        hip::parallel_reduce(memory.on(), root.get(), root.get() + 1, u64{0}, fan_out{pending}, add_up{},
                             sum.get());
        CHECK(*sum == u64{pending} * (pending + 1) / 2);
        hip::parallel_reduce(memory.on(), root.get(), root.get() + 1, u64{0}, fan_out_far{pending}, add_up{},
                             sum.get());
        CHECK(*sum == u64{pending} * (pending + 1) / 2);
    }
    // This has room for one wave.
    hip::parallel_reduce(dirty_workspace(30'000).on(), root.get(), root.get() + 1, u64{0}, fan_out{2000},
                         add_up{}, sum.get());
    CHECK(*sum == 2000 * 2001 / 2);
    CHECK_THROWS_WITH(
        hip::parallel_for_each(dirty_workspace(1000).on(), root.get(), root.get() + 1, fan_out{1}),
        contains("hip::workspace_size"));
}

TEST_CASE("with no place the workspace grows, and workspace_size holds for large items",
          "[worklist][large]") {
    using namespace worklists;
    const watch device;
    constexpr unsigned count = 110'000;  // Two steps beyond the first 64 MiB.
    const on_device<kilobyte> root;
    CHECK(reduce(way::waiting, root.get(), root.get() + 1, u64{0}, fan_out_kilobytes{count}) ==
          u64{count} * (count + 1) / 2);
    on_device<u64> sum;
    const dirty_workspace memory(hip::workspace_size<kilobyte>(count / 4));
    hip::parallel_reduce(memory.on(), root.get(), root.get() + 1, u64{0}, fan_out_kilobytes{count / 4},
                         add_up{}, sum.get());
    CHECK(*sum == u64{count / 4} * (count / 4 + 1) / 2);
}

TEST_CASE("worklists run on several streams at once, with more blocks than fit", "[worklist]") {
    const watch device;
    constexpr int count = 4;
    const on_device<tree_node<>> root({3, 7, {}});
    const hip::pinned_buffer<u64> sums(count);
    std::vector<hip::unique_stream> streams;
    for (int index = 0; index < count; ++index) {
        hip::parallel_reduce(hip::on(streams.emplace_back(hipStreamNonBlocking).get()), root.get(),
                             root.get() + 1, u64{0}, visit_node{}, add_up{}, sums.data() + index);
    }
    HIPTHREADS_CHECK(hipDeviceSynchronize());
    CHECK(std::count(sums.data(), sums.data() + count, sum_on_host(tree_node<>{3, 7, {}})) == count);
}

TEST_CASE("a worklist's items lock, also beside a parked holder", "[worklist]") {
    const watch device;
    on_device<guarded<hip::mutex>> state;
    const on_device<int> root(7);
    const auto split = [s = state.get()] __device__(int depth, hip::feeder<int>& more) {
        s->step.await();
        hip::with_lock(s->mutex, [&] {
            slow_increment(s->value);
            for (int child = 0; depth != 0 && child < 2; ++child) more.add(depth - 1);
        });
    };
    const hip::jthread holder([s = state.get()] __device__ {
        const hip::lock_guard held(s->mutex);
        s->step.add();
        hip::this_thread::sleep_for(10ms);
        s->value += 1000;
    });
    hip::parallel_for_each(root.get(), root.get() + 1, split);
    in_thread([split, first = root.get()] __device__ { hip::parallel_for_each(first, first + 1, split); });
    CHECK(state->value == 1000 + 2 * 255);
}

TEST_CASE("a nested loop that feeds a worklist is pointed to for_each, and a nested worklist to a thread",
          "[worklist]") {
    watch device;
    const on_device<unsigned> root;
    const auto feed_from_loop = [] __device__(unsigned, hip::feeder<unsigned>& more) {
        hip::parallel_for(1U, 100U, [feeder = &more](unsigned child) { feeder->add(child); });
    };
    hip::parallel_for_each(root.get(), root.get() + 1, feed_from_loop);
    CHECK_THAT(device.expect(misuse::private_address).what, contains("the feeder's for_each"));
    in_thread([feed_from_loop, first = root.get()]
              __device__ { hip::parallel_for_each(first, first + 1, feed_from_loop); });
    CHECK_THAT(device.expect(misuse::private_address).what, contains("the feeder's for_each"));

    hip::parallel_for(0, 1, [first = root.get()] __device__(int) {
        hip::parallel_for_each(first, first + 1, worklists::fan_out{1});
    });
    CHECK_THAT(device.expect(misuse::no_runtime).what, contains("from a thread"));
}
