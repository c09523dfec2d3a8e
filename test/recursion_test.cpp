// parallel_recurse.
#include <hip/mutex>

#include "support/algorithms.h"

namespace recursions {

struct split_node {
    template <class Node> __device__ u64 operator()(const Node& node, hip::parts<Node>& parts) const {
        for (unsigned index = 0; index < node.children(); ++index) parts.add(node.child(index));
        return node.value();
    }
};

/// Neither associative nor commutative, so it shows any part that is missed, repeated or out of order.
struct chain_hashes {
    template <class Node> __host__ __device__ u64 operator()(const Node& node, u64 result, u64 part) const {
        return mixed(result + node.depth) + part;
    }
};

template <class Node> u64 hash_on_host(const Node& node) {
    u64 result = node.value();
    for (unsigned index = 0; index < node.children(); ++index)
        result = chain_hashes()(node, result, hash_on_host(node.child(index)));
    return result;
}

/// Each node has one child.
struct descend {
    __device__ u64 operator()(const tree_node<1012>& node, hip::parts<tree_node<1012>>& parts) const {
        if (node.depth != 0) parts.add({0, node.depth - 1, {}});
        return node.depth;
    }
};

inline u64 hash_of_chain(unsigned length) {
    u64 result = 0;
    for (unsigned depth = 1; depth <= length; ++depth)
        result = chain_hashes()(tree_node<>{0, depth, {}}, depth, result);
    return result;
}

template <std::size_t Padding = 4> void check_tree(u64 seed, unsigned depth) {
    const tree_node<Padding> root{mixed(seed) * 155 + 3, depth, {}};
    CAPTURE(seed, depth);
    CHECK(hip::parallel_recurse(root, split_node{}, chain_hashes{}) == hash_on_host(root));
}

/// The integers from `first` on. It has `ways` parts, or in one way a first part of all but one.
struct span {
    unsigned first;
    unsigned count;
};

struct split_span {
    __device__ float operator()(span whole, hip::parts<span>& parts) const {
        if (whole.count == 1) return 1 / static_cast<float>(whole.first + 1);
        for (unsigned done = 0; done < whole.count; done += step(whole))
            parts.add({whole.first + done, min(step(whole), whole.count - done)});
        return 0;
    }

    __host__ __device__ unsigned step(span whole) const {
        return ways == 1 ? whole.count - 1 : (whole.count + ways - 1) / ways;
    }

    unsigned ways;
};

struct add_part {
    __device__ float operator()(span /*whole*/, float sum, float part) const { return sum + part; }
};

inline float harmonic_on_host(span whole, split_span split) {
    float sum = 0;
    if (split.ways == 1 || whole.count == 1) {
        for (unsigned index = 0; index < whole.count; ++index)
            sum += 1 / static_cast<float>(whole.first + index + 1);
        return sum;
    }
    for (unsigned done = 0; done < whole.count; done += split.step(whole))
        sum += harmonic_on_host({whole.first + done, std::min(split.step(whole), whole.count - done)}, split);
    return sum;
}

inline void check_harmonic(unsigned count, unsigned ways) {
    CAPTURE(count, ways);
    CHECK(hip::parallel_recurse(span{0, count}, split_span{ways}, add_part{}) ==
          harmonic_on_host({0, count}, {ways}));
}

}  // namespace recursions

TEST_CASE("a recursion folds the parts of random trees in order", "[recursion]") {
    using namespace recursions;
    const watch device;
    for (const unsigned depth : {0, 1, 4, 9}) check_tree(depth, depth);
    check_tree<1012>(1, 5);
}

TEST_CASE("a floating-point sum has the serial bits, in a wide, a deep and a binary recursion",
          "[recursion]") {
    const watch device;
    for (const unsigned ways : {1U, 2U, 1500U}) recursions::check_harmonic(1500, ways);
    recursions::check_harmonic(33, 33);
}

TEST_CASE("recursions of millions of parts, and deeper than the first workspace, are right",
          "[recursion][large]") {
    using namespace recursions;
    const watch device;
    for (u64 seed = 1; seed <= 4; ++seed) check_tree(seed, is_large_gpu() ? 17 : 10);
    for (int run = 0; run < 3; ++run) check_harmonic(is_large_gpu() ? 20'000'000 : 50'000, 2);
    const unsigned parts = is_large_gpu() ? 200'000 : 10'000;
    check_harmonic(parts, parts);
    constexpr unsigned depth = 80'000;
    CHECK(hip::parallel_recurse(tree_node<1012>{0, depth, {}}, descend{}, chain_hashes{}) ==
          hash_of_chain(depth));
}

TEST_CASE("recursions run on several streams at once, and in a dirty workspace of any size", "[recursion]") {
    using namespace recursions;
    const watch device;
    const tree_node<> root{3, 7, {}};
    const hip::pinned_buffer<u64> hashes(4);
    const dirty_workspace for_one_wave(150'000);
    const dirty_workspace as_asked(hip::workspace_size<char[64]>(1000));
    std::vector<hip::unique_stream> streams;
    for (std::size_t index = 0; index < hashes.size(); ++index) {
        hipStream_t stream = streams.emplace_back(hipStreamNonBlocking).get();
        const hip::stream_place place = index == 0   ? for_one_wave.on(stream)
                                        : index == 1 ? as_asked.on(stream)
                                                     : hip::on(stream);
        hip::parallel_recurse(place, root, split_node{}, chain_hashes{}, hashes.data() + index);
    }
    HIPTHREADS_CHECK(hipDeviceSynchronize());
    CHECK(std::count(hashes.data(), hashes.data() + 4, hash_on_host(root)) == 4);
    CHECK_THROWS_AS(
        hip::parallel_recurse(dirty_workspace(1000).on(), root, split_node{}, chain_hashes{}, hashes.data()),
        std::length_error);
}

TEST_CASE("a part sees what its whole wrote, a fold sees what the part wrote, and both may lock",
          "[recursion]") {
    const watch device;
    constexpr int leaves = 512;
    const hip::device_buffer<int> marks(2 * leaves);
    on_device<guarded<hip::mutex>> state;
    const auto divide = [all = marks.data(), s = state.get()]
        __device__(int node, hip::parts<int>& parts) -> int {
        DEVICE_CHECK(node == 1 || all[node] == -node);
        for (int child = 2 * node; node < leaves && child < 2 * node + 2; ++child) {
            parts.add(child);
            all[child] = -child;
        }
        if (node % 8 == 0) hip::with_lock(s->mutex, [s] { slow_increment(s->value); });
        all[node] = node;
        return node;
    };
    const auto combine = [all = marks.data()] __device__(int node, int result, int part) {
        DEVICE_CHECK(part / 2 == node && all[part] == part);
        return result;
    };
    CHECK(hip::parallel_recurse(1, divide, combine) == 1);
    CHECK(state->value == 2 * leaves / 8 - 1);
}

TEST_CASE("a part with a local's address is reported", "[recursion]") {
    watch device;
    const auto divide = [] __device__(int*, hip::parts<int*>& parts) -> int {
        int local = 0;
        parts.add(&local);
        return 5;
    };
    CHECK(hip::parallel_recurse(static_cast<int*>(nullptr), divide,
                                [] __device__(int*, int, int) { return 0; }) == 5);
    CHECK(device.expect(misuse::private_address).line == __LINE__ - 5);
}
