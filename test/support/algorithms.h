// What the tests of the algorithms share.
#pragma once

#include <hip/parallel>

#include "device_test.h"
#include "threads.h"

namespace test {

using u64 = unsigned long long;

struct add_up {
    template <class T> __host__ __device__ T operator()(const T& a, const T& b) const { return a + b; }
};

/// Looks random.
__host__ __device__ inline u64 mixed(u64 bits) {
    bits = (bits ^ bits >> 31) * 0x9e3779b97f4a7c15 + 1;
    bits = (bits ^ bits >> 29) * 0x9e3779b97f4a7c15;
    return bits ^ bits >> 32;
}

enum class way { waiting, on_stream, in_thread };

inline constexpr way all_ways[] = {way::waiting, way::on_stream, way::in_thread};

template <class Start, class Result, class Fn, class Op> struct reduce_in_thread {
    __device__ void operator()() const { *result = hip::parallel_reduce(first, last, identity, fn, op); }

    Start first;
    Start last;
    Result identity;
    Result* result;
    Op op;
    Fn fn;
};

template <class Start, class Result, class Fn, class Op = add_up>
Result reduce(way chosen, Start first, Start last, Result identity, Fn fn, Op op = {}) {
    if (chosen == way::waiting) return hip::parallel_reduce(first, last, identity, fn, op);
    on_device<Result> result;
    HIPTHREADS_CHECK(hipMemset(static_cast<void*>(result.get()), 0xab, sizeof(Result)));
    if (chosen == way::on_stream) {
        hip::parallel_reduce(hip::on(nullptr), first, last, identity, fn, op, result.get());
    } else {
        in_thread(reduce_in_thread<Start, Result, Fn, Op>{first, last, identity, result.get(), op, fn});
    }
    return *result;
}

/// Device memory that is neither zero nor aligned.
class dirty_workspace {
public:
    explicit dirty_workspace(std::size_t bytes) : memory_(bytes + 1) {
        HIPTHREADS_CHECK(hipMemset(memory_.data(), 0xab, memory_.size()));
        HIPTHREADS_CHECK(hipStreamSynchronize(nullptr));
    }

    hip::stream_place on(hipStream_t stream = nullptr) const {
        return hip::on(stream).workspace(memory_.data() + 1, memory_.size() - 1);
    }

private:
    hip::device_buffer<char> memory_;
};

/// A node of a tree that its `seed` decides, with `Padding` further bytes.
template <std::size_t Padding = 4> struct tree_node {
    /// Some nodes have many children, and most have few.
    __host__ __device__ unsigned children() const {
        return depth == 0 ? 0 : static_cast<unsigned>(seed % 31 == 0 ? seed / 31 % 40 : seed % 5);
    }
    __host__ __device__ tree_node child(unsigned index) const {
        tree_node made{mixed(seed + index), depth - 1, {}};
        made.padding[Padding - 1] = static_cast<unsigned char>(made.seed);
        return made;
    }
    __host__ __device__ u64 value() const { return seed + padding[Padding - 1]; }

    u64 seed;
    unsigned depth;
    unsigned char padding[Padding];
};

template <class Node> u64 sum_on_host(const Node& node) {
    u64 sum = node.value();
    for (unsigned index = 0; index < node.children(); ++index) sum += sum_on_host(node.child(index));
    return sum;
}

/// For a worklist.
struct visit_node {
    template <class Node> __device__ u64 operator()(const Node& node, hip::feeder<Node>& more) const {
        for (unsigned index = 0; index < node.children(); ++index) more.add(node.child(index));
        return node.value();
    }
};

}  // namespace test
