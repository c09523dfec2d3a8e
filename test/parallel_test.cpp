// parallel_for, parallel_for_each, and wide async.
#include <hip/fibers>
#include <hip/future>
#include <hip/mutex>
#include <hip/parallel>

#include <climits>
#include <numeric>

#include "support/algorithms.h"
#include "support/backend.h"

namespace loops {

struct tally {
    __device__ void add(u64 value) {
        atomicAdd(&calls, 1ULL);
        atomicAdd(&sum, value);
    }

    u64 calls = 0;
    u64 sum = 0;
};

template <class Index> struct add_index {
    __device__ void operator()(Index index) const { seen->add(static_cast<u64>(index)); }

    tally* seen;
};

template <class First, class Last> tally tally_of(First first, Last last) {
    on_device<tally> seen;
    hip::parallel_for(first, last, add_index<std::common_type_t<First, Last>>{seen.get()});
    return *seen;
}

struct marks {
    unsigned of[3000] = {};
};

/// Splits a range of numbers in `ways`, down to single ones.
struct span {
    unsigned first;
    unsigned count;
};

struct splitter {
    __device__ void operator()(span whole, hip::feeder<span>& more) const {
        if (whole.count == 1) return seen->add(whole.first);
        // In one way it is a chain: deep, and never wider than two.
        const unsigned step = ways == 1 ? whole.count - 1 : (whole.count + ways - 1) / ways;
        for (unsigned done = 0; done < whole.count; done += step)
            more.add({whole.first + done, hip::detail::smaller(step, whole.count - done)});
    }

    tally* seen;
    unsigned ways;
};

/// It has no default constructor.
struct bulky {
    __host__ __device__ explicit bulky(unsigned its_depth) : depth(its_depth) { bytes[999] = 7; }

    unsigned depth;
    char bytes[1000] = {};
};

struct nested_loop {
    __device__ void operator()(int /*index*/) const {
        if (depth == 0) return seen->add(1);
        hip::parallel_for(0, 3, nested_loop{seen, depth - 1});
    }

    tally* seen;
    int depth;
};

__device__ void count_four(tally* seen) { hip::parallel_for(0, 4, add_index<int>{seen}); }
__device__ void (*by_pointer)(tally*) = count_four;

__device__ __attribute__((noinline)) u64 descend(unsigned levels) {
    const volatile u64 frame[32] = {levels};
    return levels == 0 ? 0 : descend(levels - 1) + frame[levels / 100];
}

__device__ __attribute__((noinline)) void name_at_depth(tally* seen, unsigned levels) {
    if (levels == 0) return hip::this_thread::set_name("deep");
    name_at_depth(seen, levels - 1);
    seen->add(1);
}

}  // namespace loops

TEST_CASE("parallel_for calls once for each integer, and sees the default stream's work", "[parallel]") {
    using namespace loops;
    const watch device;
    for (const unsigned count : {1U, 31U, 65U, 3000U}) {
        on_device<marks> state;
        launch(1, 1, [m = state.get()] __device__ { m->of[0] = 10; });
        hip::parallel_for(0U, count, [m = state.get()] __device__(unsigned index) { ++m->of[index]; });
        const marks& found = *state;
        CHECK(found.of[0] == 11);
        CHECK(std::count(found.of + 1, found.of + count, 1U) == count - 1);
        CHECK(std::count(found.of + count, std::end(found.of), 0U) == 3000 - count);
    }
}

TEST_CASE("parallel_for takes empty, reversed, negative and 64-bit ranges", "[parallel]") {
    using namespace loops;
    const watch device;
    CHECK(tally_of(5, 5).calls == 0);
    CHECK(tally_of(5, -5).calls == 0);
    CHECK(tally_of(5U, -5).calls == 0);
    CHECK(tally_of(-50, 53).sum == 51 + 52);
    CHECK(tally_of(INT_MAX - 70, INT_MAX).calls == 70);
    CHECK(tally_of(ULLONG_MAX - 70, ULLONG_MAX).sum == u64{0} - (71 * 72 / 2 - 1));
    CHECK(tally_of((1ULL << 32) - 1, (1ULL << 32) + 2).sum == 3ULL << 32);
}

TEST_CASE("parallel_for covers more integers than 32 bits count", "[large_gpu][large]") {
    using namespace loops;
    if (!is_large_gpu()) {
        WARN("Skipped: only a real GPU does this in time");
        return;
    }
    const watch device;
    on_device<tally> seen;
    hip::parallel_for(0LL, 5'000'000'000LL, [s = seen.get()] __device__(long long index) {
        if (index % (1 << 28) == 0) s->add(static_cast<u64>(index >> 28));
    });
    CHECK(seen->sum == 18 * 19 / 2);
    in_thread([s = seen.get()] __device__ {
        hip::parallel_for(0LL, 5'000'000'000LL, [s](long long index) {
            if (index % (1 << 28) == 0) s->add(static_cast<u64>(index >> 28));
        });
    });
    CHECK(seen->sum == 18 * 19);
}

TEST_CASE("loops nest from any lanes, and lock", "[parallel]") {
    using namespace loops;
    const watch device;
    on_device<tally> seen;
    hip::parallel_for(0, 2, nested_loop{seen.get(), 3});
    in_thread([s = seen.get()] __device__ { hip::parallel_for(0, 2, nested_loop{s, 3}); });
    CHECK(seen->calls == 4 * 27);

    on_device<guarded<hip::mutex>> state;
    in_thread([s = state.get()] __device__ {
        hip::parallel_for(0, 70, [s](int outer) {
            hip::parallel_for(0, outer % 23 == 0 ? 80 : outer % 3, [s](int inner) {
                if (inner % 2 == 0) return hip::atomically(s->mutex, [s] { slow_increment(s->value); });
                hip::with_lock(s->mutex, [s] { slow_increment(s->value); });
            });
        });
        DEVICE_CHECK(s->value == 4 * 80 + 69 - (0 + 2 + 1 + 0));
    });
}

TEST_CASE("a host's loop may call through a pointer, and on AMD has a thread's stack", "[parallel]") {
    using namespace loops;
    const watch device;
    on_device<tally> nested;
    hip::parallel_for(0, 2, [s = nested.get()] __device__(int) { by_pointer(s); });
    CHECK(nested->calls == 8);

    const auto stack_limit = [] {
        std::size_t limit = 0;
        HIPTHREADS_CHECK(hipDeviceGetLimit(&limit, hipLimitStackSize));
        return limit;
    };
    const std::size_t before = stack_limit();
    unsigned levels = backend == "nvidia" ? 1 : 30;
    on_device<tally> deep;
    hip::parallel_for(0, 200, [s = deep.get(), levels] __device__(int) { s->add(descend(levels)); });
    CHECK(deep->sum == 200 * levels * (levels + 1) / 2);
    CHECK(stack_limit() == before);
}

TEST_CASE("a thread's loop may recurse, and call what needs a thread", "[parallel]") {
    using namespace loops;
    const watch device;
    on_device<tally> seen;
    in_thread([s = seen.get()] __device__ {
        hip::parallel_for(30U, 31U, [s](unsigned levels) { s->add(descend(levels)); });
        hip::parallel_for(3U, 4U, [s](unsigned levels) { name_at_depth(s, levels); });
    });
    CHECK(seen->sum == 30 * 31 / 2 + 3);
}

TEST_CASE("a thread's loop is shared among the workers", "[parallel]") {
    using namespace loops;
    const watch device;
    const unsigned waves = std::min(hip::wthread::hardware_concurrency(), 40U);
    const unsigned width = wave_size();
    on_device<signal_word> inside;
    in_thread([all = inside.get(), waves, width] __device__ {
        hip::parallel_for(0U, waves * width, [all, waves, width](unsigned index) {
            if (index % width == 0) all->add();
            hip::fibers::sync();
            all->spin_until(waves);
        });
    });
    CHECK(inside->get() == waves);
}

TEST_CASE("parallel_for_each gives each item of device or pinned memory by reference", "[parallel]") {
    using namespace loops;
    const watch device;
    const auto triple = [] __device__(unsigned& item) { item *= 3; };
    const hip::pinned_buffer<unsigned> items(200);
    std::iota(items.data(), items.data() + 200, 0U);
    hip::parallel_for_each(items.data(), items.data() + 100, triple);
    hip::parallel_for_each(items.data() + 150, items.data() + 100, triple);
    CHECK(std::accumulate(items.data(), items.data() + 200, 0U) == 199 * 100 + 99 * 100);
}

TEST_CASE("a worklist runs each item that is added once, whatever the shape of the search", "[parallel]") {
    using namespace loops;
    const watch device;
    for (const unsigned ways : {1U, 2U, 7U, 100'000'000U}) {
        const u64 count = ways == 1 ? 200 : is_large_gpu() ? 300'000 : 1500;
        on_device<tally> seen;
        const on_device<span> root(span{0, static_cast<unsigned>(count)});
        hip::parallel_for_each(root.get(), root.get() + 1, splitter{seen.get(), ways});
        INFO(ways);
        CHECK(seen->calls == count);
        CHECK(seen->sum == count * (count - 1) / 2);
    }
}

TEST_CASE("a worklist starts from many items, in a thread, with items of any size", "[parallel]") {
    using namespace loops;
    const watch device;
    const hip::pinned_buffer<bulky> roots(70);
    std::uninitialized_fill_n(roots.data(), roots.size(), bulky(1));
    on_device<tally> seen;
    in_thread([first = roots.data(), s = seen.get()] __device__ {
        hip::parallel_for_each(first, first + 70, [s](const bulky& item, hip::feeder<bulky>& more) {
            s->add(static_cast<u64>(item.bytes[999]));
            for (int child = 0; item.depth != 0 && child < 3; ++child) more.add(bulky(item.depth - 1));
        });
        DEVICE_CHECK(s->calls == 70 * 4 && s->sum == 70 * 4 * 7);
    });
}

TEST_CASE("a loop reports local addresses, and a thread that a host's loop makes", "[parallel]") {
    using namespace loops;
    watch device;
    on_device<tally> seen;
    in_thread([s = seen.get()] __device__ {
        int local = 0;
        hip::parallel_for(0, 4, [address = &local](int) { ++*address; });
        hip::parallel_for_each(&local, &local + 1, [s](int) { s->add(1); });
        DEVICE_CHECK(local == 0);
    });
    device.expect(misuse::private_address, 2);

    const on_device<int*> root;
    hip::parallel_for_each(root.get(), root.get() + 1,
                           [s = seen.get()] __device__(int* item, hip::feeder<int*>& more) {
                               int local = 0;
                               if (item != nullptr) s->add(1);
                               more.add(&local);
                           });
    CHECK(device.expect(misuse::private_address).line == __LINE__ - 2);

    hip::parallel_for(0, 1,
                      [s = seen.get()] __device__(int) { const hip::jthread made(add_index<int>{s}, 1); });
    CHECK_THAT(device.expect(misuse::no_runtime).what, contains("hip::spawner"));
    CHECK(seen->calls == 0);
}

TEST_CASE("a wide async runs its fibers together, and gives the result of the first", "[parallel]") {
    const watch device;
    const auto add_up = [] __device__(unsigned base) -> unsigned {
        const unsigned own = hip::this_thread::get_fiber_id();
        return base + 1000 * own + hip::fibers::reduce(own, [](unsigned a, unsigned b) { return a + b; });
    };
    CHECK(hip::async(5, add_up, 100U).get() == 110);
    CHECK(hip::async(hip::unordered, 32U, add_up, 0U).get() == 31 * 16);
    CHECK_THROWS_AS(hip::async(0, add_up, 0U), std::length_error);

    on_device<int> live;
    in_thread([count = live.get()] __device__ {
        DEVICE_CHECK(hip::async(3, [] { return move_only(static_cast<int>(threadIdx.x) + 7); }).get().value ==
                     7);
        DEVICE_CHECK(&hip::async(2, [count]() -> int& { return count[threadIdx.x == 0 ? 0 : 1]; }).get() ==
                     count);
        hip::async(4, [count] { return counted(count); }).wait();
        hip::async(4, [] {}).get();
    });
    CHECK(*live == 0);
}
