// Items for whole blocks, and add_after.
#include <hip/mutex>

#include <numeric>

#include "support/algorithms.h"

namespace whole_blocks {

/// The last lane gets the sum of the lanes' numbers, through dynamic shared memory.
__device__ inline void check_block(unsigned lanes) {
    unsigned* const numbers = hip::dynamic_shared<unsigned>();
    DEVICE_CHECK(blockDim.x == lanes && reinterpret_cast<std::uintptr_t>(numbers) % 16 == 0);
    DEVICE_CHECK(hip::this_thread::get_width() == 1);
    numbers[threadIdx.x] = threadIdx.x + 1;
    __syncthreads();
    if (threadIdx.x != lanes - 1) return;
    unsigned sum = 0;
    for (unsigned lane = 0; lane < lanes; ++lane) sum += numbers[lane];
    DEVICE_CHECK(sum == lanes * (lanes + 1) / 2);
}

struct count_lanes {
    __device__ void operator()(unsigned& item) const {
        atomicAdd(&item, 1U);
        check_block(lanes);
    }

    unsigned lanes;
};

/// The lanes add the children from the last one down, so from any wave.
struct visit_by_block {
    __device__ void operator()(const tree_node<>& node, hip::feeder<tree_node<>>& more) const {
        for (unsigned index = lanes - 1 - threadIdx.x; index < node.children(); index += lanes)
            more.add(node.child(index));
        if (threadIdx.x == 0) atomicAdd(sum, node.value());
        check_block(lanes);
    }

    u64* sum;
    unsigned lanes;
};

template <unsigned Lanes> void check_lanes(unsigned depth) {
    CAPTURE(Lanes);
    const auto place = hip::on(nullptr).blocks<Lanes>(Lanes * sizeof(unsigned));
    const hip::device_buffer<unsigned> items(34);
    HIPTHREADS_CHECK(hipMemset(items.data(), 0, 34 * sizeof(unsigned)));
    const unsigned count = Lanes < 256 ? 33 : 2;
    for (const unsigned end : {0U, 1U, count})
        hip::parallel_for_each(place, items.data(), items.data() + end, count_lanes{Lanes});
    std::vector<unsigned> found(34);
    HIPTHREADS_CHECK(hipMemcpy(found.data(), items.data(), 34 * sizeof(unsigned), hipMemcpyDeviceToHost));
    CHECK((found[0] == 2 * Lanes && found[count - 1] == Lanes && found[count] == 0));

    const tree_node<> tree{3, depth, {}};
    const on_device<tree_node<>> root(tree);
    on_device<u64> sum;
    hip::parallel_for_each(place, root.get(), root.get() + 1, visit_by_block{sum.get(), Lanes});
    CHECK(*sum == sum_on_host(tree));
}

/// Each cell follows its left and upper neighbours, and reads what they wrote with plain accesses.
template <unsigned Side> struct wavefront {
    static constexpr unsigned cells = Side * Side;

    wavefront() {
        for (unsigned cell = 0; cell < cells; ++cell)
            missing[cell] = (cell >= Side ? 1 : 0) + (cell % Side != 0 ? 1 : 0);
    }

    __host__ __device__ void fill(unsigned cell) {
        values[cell] +=
            3 * (cell % Side != 0 ? values[cell - 1] : 0) + 5 * (cell >= Side ? values[cell - Side] : 0) + 1;
    }

    __device__ void release(unsigned cell, hip::feeder<unsigned>& more) {
        if (cell % Side != Side - 1) more.add_after(missing[cell + 1], cell + 1);
        if (cell + Side < cells) more.add_after(missing[cell + Side], cell + Side);
    }

    bool is_filled() const {
        const auto expected = std::make_unique<wavefront>();
        for (unsigned cell = 0; cell < cells; ++cell) expected->fill(cell);
        return std::equal(values, values + cells, expected->values);
    }

    unsigned missing[cells];
    unsigned values[cells] = {};
};

template <unsigned Side> struct fill_by_lane {
    __device__ int operator()(unsigned cell, hip::feeder<unsigned>& more) const {
        all->fill(cell);
        all->release(cell, more);
        return 1;
    }

    wavefront<Side>* all;
};

/// One lane releases the neighbours before another has filled the cell.
template <unsigned Side> struct fill_by_block {
    __device__ void operator()(unsigned cell, hip::feeder<unsigned>& more) const {
        if (threadIdx.x == blockDim.x - 1) all->release(cell, more);
        __syncthreads();
        if (threadIdx.x == blockDim.x / 2) all->fill(cell);
    }

    wavefront<Side>* all;
};

template <unsigned Side> void check_wavefront() {
    const on_device<unsigned> corner;
    const auto fresh = std::make_unique<wavefront<Side>>();
    for (const way each : all_ways) {
        on_device<wavefront<Side>> state(*fresh);
        CHECK(reduce(each, corner.get(), corner.get() + 1, 0, fill_by_lane<Side>{state.get()}) ==
              Side * Side);
        CHECK(state->is_filled());
    }
    on_device<wavefront<Side>> state(*fresh);
    const dirty_workspace memory(hip::workspace_size<unsigned>(32 * Side));
    hip::parallel_for_each(memory.on().blocks<70>(), corner.get(), corner.get() + 1,
                           fill_by_block<Side>{state.get()});
    CHECK(state->is_filled());
}

}  // namespace whole_blocks

TEST_CASE("each item goes to a whole block of any number of lanes", "[blocks]") {
    const watch device;
    whole_blocks::check_lanes<1>(5);
    whole_blocks::check_lanes<20>(5);
    whole_blocks::check_lanes<100>(4);
    whole_blocks::check_lanes<1024>(2);
}

TEST_CASE("add_after runs an item once all before it have ended, and shows it their writes", "[blocks]") {
    const watch device;
    whole_blocks::check_wavefront<9>();
}

TEST_CASE("add_after keeps a wide wavefront in order", "[blocks][large]") {
    const watch device;
    whole_blocks::check_wavefront<100>();
}

TEST_CASE("a block's lanes may all add and count down, lock, and use priorities", "[blocks]") {
    const watch device;
    const on_device<unsigned> root;
    on_device<guarded<hip::mutex>> state;
    on_device<unsigned> missing(2 * 130 + 130);
    const auto gather = [s = state.get(), left = missing.get()]
        __device__(unsigned item, hip::feeder<unsigned>& more) {
            if (item == 0) more.add(1);
            if (item == 0 || (item == 1 && threadIdx.x < 2)) more.add_after(*left, 2);
            if (threadIdx.x == 99) hip::with_lock(s->mutex, [&] { s->value += item == 2 ? 1000 : 1; });
        };
    hip::parallel_for_each(hip::on(nullptr).blocks<130>(), root.get(), root.get() + 1, gather);
    CHECK(state->value == 1 + 130 + 1000);
    CHECK(*missing == 0);

    on_device<unsigned> highest;
    const auto climb = [seen = highest.get()]
        __device__(unsigned item, hip::priority_feeder<unsigned>& more) {
            if (threadIdx.x == 69 && item < 30) more.add(item + 1, 1000 * item);
            if (threadIdx.x == 0) atomicAdd(seen, 1U);
        };
    hip::parallel_for_each(hip::on(nullptr).blocks<70>(), root.get(), root.get() + 1, climb);
    CHECK(*highest == 31);
}

TEST_CASE("a counter that is too high ends the call, and one that is too low is reported", "[blocks]") {
    watch device;
    const on_device<unsigned> root;
    for (const bool is_by_block : {false, true}) {
        for (const unsigned start : {5U, 0U}) {
            on_device<unsigned> missing(start);
            const auto release = [left = missing.get(), start,
                                  is_by_block] __device__(unsigned item, hip::feeder<unsigned>& more) {
                more.add_after(*left, 1);
                // A block's call takes effect only when its task ends.
                DEVICE_CHECK(item == 0 && atomicAdd(left, 0U) == (start == 5 && !is_by_block ? 4 : start));
            };
            const unsigned line = __LINE__ - 4;
            if (is_by_block) {
                hip::parallel_for_each(hip::on(nullptr).blocks<1>(), root.get(), root.get() + 1, release);
            } else {
                hip::parallel_for_each(root.get(), root.get() + 1, release);
            }
            CHECK(*missing == (start == 5 ? 4 : 0));
            if (start == 0) CHECK(device.expect(misuse::count_out_of_range).line == line);
        }
    }
}

TEST_CASE("a block may have all the shared memory that is left, and more is refused", "[blocks]") {
    const watch device;
    on_device<unsigned> item;
    const auto run = [&](std::size_t bytes) {
        hip::parallel_for_each(hip::on(nullptr).blocks<8>(bytes), item.get(), item.get() + 1,
                               whole_blocks::count_lanes{8});
    };
    std::size_t allowed = 0;
    try {
        run(1 << 20);
    } catch (const std::length_error& error) {
        const std::string text = error.what();
        CHECK_THAT(text, contains("1048576 bytes of dynamic shared memory"));
        allowed = std::stoul(text.substr(text.find("allows ") + 7));
    }
    CHECK(*item == 0);
    REQUIRE(allowed > 60 << 10);
    run(allowed);
    CHECK(*item == 8);
}
