// Unbalanced Tree Search (Olivier et al., 2006): counts the nodes of a tree whose shape only a visit reveals.
#pragma once

#include <hip/parallel>

#include <cmath>

#include "../cores.h"
#include "../device_value.h"
#include "sha1.h"

/// A node is the digest of its parent and its number. That is left to its visit, so that each visit costs the
/// same.
struct node {
    digest parent;
    std::uint32_t number;
    std::uint32_t depth;
};

struct tree {
    __host__ __device__ unsigned children_of(digest own, std::uint32_t depth) const {
        const double chance = (own.words[4] & 0x7fffffff) / 2147483648.0;
        if (geometric_depth == 0) return depth == 0 ? 2000 : chance < 0.124875 ? 8 : 0;
        if (depth >= geometric_depth) return 0;
        return static_cast<unsigned>(fmin(100.0, floor(log(1 - chance) / log(0.8))));
    }

    /// Calls `add` with each child.
    template <class Add> __host__ __device__ void visit(const node& next, Add add) const {
        const auto [a, b, c, d, e] = next.parent.words;
        const digest own = next.depth == 0 ? next.parent : sha1(a, b, c, d, e, next.number);
        const unsigned children = children_of(own, next.depth);
        for (unsigned child = 0; child < children; ++child) add(node{own, child, next.depth + 1});
    }

    node root() const { return {sha1(0U, 0U, 0U, 0U, seed), 0, 0}; }

    const char* name;
    std::uint32_t seed;
    std::uint32_t geometric_depth;  ///< 0 for a binomial tree.
    unsigned long long published_size;
};

inline constexpr tree t1{"T1", 19, 10, 4'130'071};
inline constexpr tree t1l{"T1L", 29, 13, 102'181'082};
inline constexpr tree t3{"T3", 42, 0, 4'112'897};

inline unsigned long long count_nodes(tree shape) {
    const device_value<node> root(shape.root());
    const device_value<unsigned long long> nodes;
    const auto visit = [shape] __device__(const node& next, hip::feeder<node>& more) {
        shape.visit(next, [&](const node& child) { more.add(child); });
        return 1;
    };
    const auto add = [] __device__(unsigned long long a, unsigned long long b) { return a + b; };
    hip::parallel_reduce(hip::on(nullptr), root.get(), root.get() + 1, 0ULL, visit, add, nodes.get());
    return nodes.read();
}

inline unsigned long long count_nodes_on_cores(tree shape) {
    sum_over_cores nodes;
    search_on_cores(shape.root(), [&](const node& next, std::deque<node>& more, unsigned core) {
        nodes.add(core, 1);
        shape.visit(next, [&](const node& child) { more.push_back(child); });
    });
    return nodes.total();
}
