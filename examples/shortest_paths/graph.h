// Directed graphs with weights: made up, or read from a file, and their shortest paths by Dijkstra's method.
#pragma once

#include <charconv>
#include <cstdint>
#include <numeric>
#include <queue>
#include <random>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

constexpr unsigned unreached = ~0U;

struct arc {
    unsigned from;
    unsigned to;
    unsigned weight;
};

struct link_to {
    unsigned vertex;
    unsigned weight;
};

/// The links of vertex v are those from `starts[v]` up to `starts[v + 1]`.
struct graph {
    graph(unsigned vertices, const std::vector<arc>& arcs)
        : starts(std::size_t{vertices} + 1), links(arcs.size()) {
        for (const arc& each : arcs) ++starts[each.from];
        std::partial_sum(starts.begin(), starts.end(), starts.begin());
        for (const arc& each : arcs) links[--starts[each.from]] = {each.to, each.weight};
    }

    std::size_t vertices() const { return starts.size() - 1; }

    std::vector<unsigned> starts;
    std::vector<link_to> links;
};

/// Each vertex has links to and from its four neighbours, with weights from 1 to 100.
inline graph make_grid(unsigned side) {
    std::mt19937 random(side);
    std::vector<arc> arcs;
    const auto join = [&](unsigned one, unsigned other) {
        const auto weight = static_cast<unsigned>(1 + random() % 100);
        arcs.insert(arcs.end(), {{one, other, weight}, {other, one, weight}});
    };
    for (unsigned vertex = 0; vertex < side * side; ++vertex) {
        if (vertex % side != 0) join(vertex, vertex - 1);
        if (vertex >= side) join(vertex, vertex - side);
    }
    return {side * side, arcs};
}

/// In the format of the ninth DIMACS challenge: `c` comments, one `p sp VERTICES ARCS`, and then an
/// `a FROM TO WEIGHT` for each arc, with vertices from 1. An error names the file and the line.
inline graph parse_dimacs(const std::string& text, const std::string& name) {
    std::istringstream lines(text);
    std::size_t line_number = 0;
    const auto fail = [&](const std::string& why) {
        throw std::runtime_error(name + ":" + std::to_string(line_number) + ": " + why);
    };
    std::istringstream words;
    const auto number = [&](const std::string& what, unsigned least, unsigned most) {
        std::string word;
        if (!(words >> word)) fail("the " + what + " is missing");
        unsigned value = 0;
        const auto [end, code] = std::from_chars(word.data(), word.data() + word.size(), value);
        if (code != std::errc() || end != word.data() + word.size() || value < least || value > most) {
            fail("the " + what + " is '" + word + "', but must be a whole number from " +
                 std::to_string(least) + " to " + std::to_string(most));
        }
        return value;
    };
    unsigned vertices = 0;
    unsigned promised = 0;
    std::vector<arc> arcs;
    for (std::string line, word; std::getline(lines, line);) {
        ++line_number;
        words.clear();
        words.str(line);
        if (!(words >> word) || word[0] == 'c') continue;
        if (word == "p" && vertices == 0) {
            if (!(words >> word) || word != "sp") fail("the problem must be 'sp'");
            vertices = number("number of vertices", 1, unreached - 1);
            promised = number("number of arcs", 0, unreached - 1);
        } else if (word == "a" && vertices != 0) {
            if (arcs.size() == promised)
                fail("there are more than the " + std::to_string(promised) + " arcs of the 'p' line");
            arcs.push_back({number("first vertex", 1, vertices) - 1, number("second vertex", 1, vertices) - 1,
                            number("weight", 0, unreached - 1)});
        } else {
            fail(vertices == 0 ? "expected 'p sp VERTICES ARCS'" : "expected 'a FROM TO WEIGHT'");
        }
        if (words >> word) fail("'" + word + "' follows the last number");
    }
    if (vertices == 0) fail("the file ends with no line 'p sp VERTICES ARCS'");
    if (arcs.size() != promised)
        fail("the file ends after " + std::to_string(arcs.size()) + " of its " + std::to_string(promised) +
             " arcs");
    return {vertices, arcs};
}

/// From vertex 0.
inline std::vector<unsigned> distances_on_host(const graph& all) {
    using candidate = std::pair<std::uint64_t, unsigned>;
    std::priority_queue<candidate, std::vector<candidate>, std::greater<>> queue;
    std::vector<unsigned> distances(all.vertices(), unreached);
    for (queue.emplace(0, 0); !queue.empty();) {
        const auto [distance, vertex] = queue.top();
        queue.pop();
        if (distances[vertex] != unreached) continue;
        if (distance >= unreached)
            throw std::overflow_error("a distance does not fit in 32 bits; scale the weights down");
        distances[vertex] = static_cast<unsigned>(distance);
        for (unsigned at = all.starts[vertex]; at < all.starts[vertex + 1]; ++at) {
            if (const link_to next = all.links[at]; distances[next.vertex] == unreached)
                queue.emplace(distance + next.weight, next.vertex);
        }
    }
    return distances;
}
