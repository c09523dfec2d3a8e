// Loops as kernels, and reductions.
#include <hip/fibers>
#include <hip/mutex>

#include <numeric>

#include "support/algorithms.h"

namespace kernel_loops {

struct mix_index {
    __device__ u64 operator()(long long index) const { return mixed(static_cast<u64>(index)); }
};

inline u64 mixed_on_host(long long first, long long last) {
    u64 sum = 0;
    for (; first < last; ++first) sum += mixed(static_cast<u64>(first));
    return sum;
}

/// A result with no identity of zero, and more bytes than a register.
struct extent {
    int lowest;
    int highest;
    char unused[50];
};

struct extent_of_item {
    __device__ extent operator()(int item) const { return {item, item, {}}; }
};

struct unite {
    __device__ extent operator()(const extent& a, const extent& b) const {
        return {min(a.lowest, b.lowest), max(a.highest, b.highest), {}};
    }
};

struct find_seven {
    __device__ u64 operator()(long long index, hip::loop& loop) const {
        if (index == 7) loop.cancel();
        return index == 7 ? u64{1} << 40 : 1;
    }
};

/// Only some lanes come to the inner loop, and one has far more steps than the rest.
__host__ __device__ inline int steps_of(int row) { return row % 3 == 1 ? 0 : row == 41 ? 300 : row % 7; }

struct weigh_step {
    __device__ void operator()(int step) const {
        atomicAdd(sum, mixed(static_cast<u64>(1000LL * row + step)));
    }

    u64* sum;
    int row;
};

inline u64 weight_of_rows(int rows) {
    u64 sum = 0;
    for (int row = 0; row < rows; ++row) sum += mixed_on_host(1000 * row - 2, 1000 * row - 2 + steps_of(row));
    return sum;
}

struct share_row {
    __device__ int operator()(int row, hip::loop& loop) const {
        if (row % 5 != 4 || steps_of(row) != 0) loop.for_each(-2, steps_of(row) - 2, weigh_step{sum, row});
        return 1;
    }

    u64* sum;
};

struct large_function {
    __device__ u64 operator()(int index) const { return table[index]; }

    unsigned table[2500];
};

/// As Thrust's iterators, it gives an object that stands for the item.
namespace proxies {

struct reference {
    __device__ operator int() const { return *item; }

    int* item;
};

__device__ inline int& raw_reference_cast(reference proxy) { return *proxy.item; }

struct iterator : std::iterator_traits<int*> {
    __host__ __device__ proxies::reference operator*() const { return {item}; }
    __host__ __device__ iterator operator+(std::ptrdiff_t count) const { return {{}, item + count}; }
    __host__ __device__ std::ptrdiff_t operator-(iterator other) const { return item - other.item; }

    int* item;
};

}  // namespace proxies

struct bump {
    __device__ void operator()(int& item) const { ++item; }
};

}  // namespace kernel_loops

TEST_CASE("a reduction gives the serial result for any number of items", "[loop]") {
    using namespace kernel_loops;
    const watch device;
    for (const way each : all_ways) {
        for (const long long count : {-4, 0, 1, 33, 257, 2500}) {
            CAPTURE(each, count);
            CHECK(reduce(each, -9LL, count - 9, u64{0}, mix_index{}) == mixed_on_host(-9, count - 9));
        }
        const hip::pinned_buffer<int> items(700);
        std::iota(items.data(), items.data() + 700, 5);
        const extent found = reduce(each, items.data(), items.data() + 700, extent{9999, -9999, {}},
                                    extent_of_item{}, unite{});
        CHECK((found.lowest == 5 && found.highest == 704));
    }
}

TEST_CASE("loops and reductions cover millions of items", "[loop][large]") {
    using namespace kernel_loops;
    const watch device;
    constexpr long long count = 3'000'017;
    for (const way each : all_ways)
        CHECK(reduce(each, 0LL, count, u64{0}, mix_index{}) == mixed_on_host(0, count));
    const hip::device_buffer<u64> values(count);
    hip::parallel_for(hip::on(nullptr), 0, count,
                      [all = values.data()] __device__(long long index) { all[index] = mix_index()(index); });
    CHECK(hip::parallel_reduce(
              values.data(), values.data() + count, u64{0}, [] __device__(u64 value) { return value; },
              add_up{}) == mixed_on_host(0, count));
}

TEST_CASE("a loop follows its stream, returns at once, and makes no thread", "[loop]") {
    const watch device;
    const hip::unique_stream stream(hipStreamNonBlocking);
    const host_signals signals;
    on_device<int> sum;
    const auto add_one = [s = sum.get()]
        __device__(int) { atomicAdd(s, hip::detail::is_in_thread() ? 1000 : 1); };
    hip::parallel_for(0, 1, add_one);  // CUDA would wait for the running kernels to load this one.
    launch(
        1, 1,
        [release = signals.to_device(), s = sum.get()] __device__ {
            release->await();
            *s = 100;
        },
        stream.get());
    for (const int count : {0, 1, 33})
        hip::parallel_for(hip::on(stream.get()).workspace(nullptr, 0), 0, count, add_one);
    CHECK(hipStreamQuery(stream.get()) == hipErrorNotReady);
    signals.to_device()->set();
    HIPTHREADS_CHECK(hipStreamSynchronize(stream.get()));
    CHECK(*sum == 134);
}

TEST_CASE("a call runs on its stream's device, and leaves the current one as it was", "[loop]") {
    int devices = 0;
    HIPTHREADS_CHECK(hipGetDeviceCount(&devices));
    HIPTHREADS_CHECK(hipSetDevice(devices - 1));
    const hip::unique_stream stream;
    HIPTHREADS_CHECK(hipSetDevice(0));
    const hip::pinned_buffer<u64> sum(1);
    hip::parallel_reduce(hip::on(stream.get()), 0LL, 900LL, u64{0}, kernel_loops::mix_index{}, add_up{},
                         sum.data());
    HIPTHREADS_CHECK(hipStreamSynchronize(stream.get()));
    CHECK(*sum.data() == kernel_loops::mixed_on_host(0, 900));
    int current = -1;
    HIPTHREADS_CHECK(hipGetDevice(&current));
    CHECK(current == 0);
}

TEST_CASE("in a host's loop each wave has its fibers and its __shared__ memory", "[loop]") {
    const watch device;
    const unsigned width = wave_size();
    hip::parallel_for(0U, 9 * width, [width] __device__(unsigned index) {
        DEVICE_CHECK(threadIdx.x == index % width && hip::this_thread::get_fiber_id() == index % width);
        DEVICE_CHECK(hip::this_thread::get_width() == width);
        DEVICE_CHECK(hip::fibers::reduce(1U, add_up{}) == width);
    });
    hip::parallel_for(0U, 9 * width, [width] __device__(unsigned index) {
        __shared__ unsigned indices[64];
        indices[threadIdx.x] = index;
        hip::this_thread::sleep_for(100us);
        hip::fibers::sync();
        DEVICE_CHECK(indices[0] == index / width * width && hip::this_thread::get_width() == width);
        hip::fibers::sync();
    });
    in_kernel(2, width, [] __device__ {
        DEVICE_CHECK(hip::this_thread::get_fiber_id() == 0 && hip::this_thread::get_width() == 1);
    });
}

TEST_CASE("a cancelled loop skips the items that have not begun", "[loop]") {
    const watch device;
    for (const way each : all_ways) {
        // No device would get through them all in the time that a test has.
        const u64 found = reduce(each, 0LL, 1LL << 60, u64{0}, kernel_loops::find_seven{});
        CHECK(found >> 40 == 1);
    }
}

TEST_CASE("inner loops take each step once, and are shared among the lanes", "[loop]") {
    using namespace kernel_loops;
    const watch device;
    for (const way each : all_ways) {
        on_device<u64> sum;
        CHECK(reduce(each, 0, 150, 0, share_row{sum.get()}) == 150);
        CHECK(*sum == weight_of_rows(150));
    }

    on_device<u64> sum;
    in_kernel(2, 75, [s = sum.get()] __device__ {
        const auto row = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
        hip::parallel_for(-2, steps_of(row) - 2, weigh_step{s, row});
    });
    CHECK(*sum == weight_of_rows(150));

    on_device<u64> takers;
    hip::parallel_for(0U, wave_size(), [all = takers.get()] __device__(unsigned row, hip::loop& loop) {
        hip::fibers::sync();
        loop.for_each(0, row == 3 ? 100 : 0, [all](int) { atomicOr(all, u64{1} << threadIdx.x); });
    });
    CHECK(*takers == hip::detail::low_bits(wave_size()));
}

TEST_CASE("an inner loop in a kernel may use __shared__ memory, but no local variable", "[loop]") {
    watch device;
    on_device<int> sum;
    in_kernel(1, 4, [s = sum.get()] __device__ {
        __shared__ int marks[4];
        int* const own = &marks[threadIdx.x];
        *own = 0;
        hip::parallel_for(0U, 10 * threadIdx.x + 1, [own](unsigned) { atomicAdd(own, 1); });
        atomicAdd(s, *own + hip::parallel_reduce(0, 3, 0, [](int index) { return 100 * index; }, add_up{}));
    });
    CHECK(*sum == 64 + 4 * 300);

    hip::parallel_for(0, 1, [] __device__(int, hip::loop& loop) {
        int local = 0;
        loop.for_each(0, 4, [address = &local](int) { ++*address; });
    });
    CHECK(device.expect(misuse::private_address).line == __LINE__ - 2);
}

TEST_CASE("a loop's function may be larger than a kernel's arguments", "[loop]") {
    const watch device;
    const auto large = std::make_unique<kernel_loops::large_function>();
    std::iota(std::begin(large->table), std::end(large->table), 1U);
    CHECK(hip::parallel_reduce(0, 2500, u64{0}, *large, add_up{}) == 2500 * 2501 / 2);
    on_device<u64> sum;
    const dirty_workspace memory(20'000);
    hip::parallel_reduce(memory.on(), 0, 2500, u64{0}, *large, add_up{}, sum.get());
    CHECK(*sum == 2500 * 2501 / 2);
    CHECK_THROWS_WITH(hip::parallel_for(dirty_workspace(9000).on(), 0, 1, *large),
                      contains("needs at least 10128"));
    CHECK_THROWS_AS(hip::parallel_reduce(memory.on(), 0, 1, u64{0}, *large, add_up{}, nullptr),
                    std::invalid_argument);
}

TEST_CASE("reverse iterators and proxies give a function the item itself", "[loop]") {
    using namespace kernel_loops;
    const watch device;
    const hip::pinned_buffer<int> items(100);
    int* const first = items.data();
    std::fill_n(first, 100, 0);
    hip::parallel_for_each(std::make_reverse_iterator(first + 100), std::make_reverse_iterator(first + 10),
                           bump{});
    hip::parallel_for_each(proxies::iterator{{}, first + 20}, proxies::iterator{{}, first + 100}, bump{});
    in_thread([first] __device__ {
        hip::parallel_for_each(std::reverse_iterator<int*>(first + 100),
                               std::reverse_iterator<int*>(first + 30), bump{});
    });
    for (int index = 0; index < 100; ++index) CHECK(first[index] == std::min(index / 10, 3));
}

TEST_CASE("a loop leaves room for the parked thread that holds its mutex", "[loop]") {
    const watch device;
    on_device<guarded<hip::mutex>> state;
    const host_signals signals;
    const hip::jthread holder([s = state.get(), has_locked = signals.to_host()] __device__ {
        const hip::lock_guard held(s->mutex);
        has_locked->set();
        s->step.await();
        s->value += 1'000'000;
    });
    signals.to_host()->await();
    const int count = is_large_gpu() ? 500'000 : 1200;
    hip::parallel_for(0, count, [s = state.get()] __device__(int index) {
        if (index == 0) s->step.add();
        hip::with_lock(s->mutex, [s] { ++s->value; });
    });
    CHECK(state->value == 1'000'000 + count);
}

TEST_CASE("a loop leaves room for the scheduler while there is a spawner", "[loop]") {
    const watch device;
    on_device<signal_word> has_run;
    hip::thread_group group;
    const hip::spawner more = group.spawner();
    HIPTHREADS_CHECK(hipDeviceSynchronize());  // The scheduler has then left.
    hip::parallel_for(hip::on(nullptr), 0, is_large_gpu() ? 2'000'000 : 1500,
                      [more, flag = has_run.get()] __device__(int index) {
                          if (index == 0) more.run([flag] { flag->set(); });
                          hip::detail::platform::reconverge();
                          flag->await();
                      });
    group.wait();
    CHECK(has_run->get() == 1);
}
