// Shortest paths from vertex 0, with a worklist whose priorities are the distances.
#pragma once

#include <hip/parallel>

#include "../device_value.h"
#include "graph.h"

struct arrival {
    unsigned vertex;
    unsigned distance;
    unsigned piece;  ///< Which of the vertex's links to follow. The first piece adds the others.
};

struct graph_view {
    /// False if the link leads no nearer to its vertex.
    __device__ bool improves(unsigned distance, link_to next) const {
        return next.weight < unreached - distance &&
               atomicMin(&distances[next.vertex], distance + next.weight) > distance + next.weight;
    }

    const unsigned* starts;
    const link_to* links;
    unsigned* distances;
};

/// Returns 1 for each visit, so that a reduction counts them.
struct visit_vertex {
    /// Only the lanes of one wave share a `for_each`. In pieces, a hub's links go to many waves.
    static constexpr unsigned links_in_piece = 128;

    __device__ unsigned long long operator()(arrival here, hip::priority_feeder<arrival>& more) const {
        // A shorter way may have been found since. Such a lane has no links, but helps with those of the
        // others.
        const bool is_shortest = atomicMin(&view.distances[here.vertex], here.distance) >= here.distance;
        const unsigned first = view.starts[here.vertex] + here.piece * links_in_piece;
        const unsigned left = is_shortest ? view.starts[here.vertex + 1] - first : 0;
        const unsigned pieces = here.piece == 0 && left != 0 ? (left - 1) / links_in_piece + 1 : 1;
        for (unsigned piece = 1; piece < pieces; ++piece)
            more.add({here.vertex, here.distance, piece}, here.distance);
        more.for_each(
            first, first + (left < links_in_piece ? left : links_in_piece),
            [all = view, distance = here.distance](unsigned at, hip::priority_feeder<arrival>& own) {
                const link_to next = all.links[at];
                if (all.improves(distance, next))
                    own.add({next.vertex, distance + next.weight, 0}, distance + next.weight);
            });
        return here.piece == 0 ? 1 : 0;
    }

    graph_view view;
};

struct add_visits {
    __device__ unsigned long long operator()(unsigned long long a, unsigned long long b) const {
        return a + b;
    }
};

class device_graph {
public:
    explicit device_graph(const graph& all)
        : starts_(copy_of(all.starts)), links_(copy_of(all.links)), distances_(all.vertices()) {}

    graph_view view() const { return {starts_.data(), links_.data(), distances_.data()}; }

    void forget_distances(hipStream_t stream) const {
        HIPTHREADS_CHECK(
            hipMemsetAsync(distances_.data(), 0xff, distances_.size() * sizeof(unsigned), stream));
    }

    /// Returns at once.
    void find_distances(hipStream_t stream) const {
        forget_distances(stream);
        hip::parallel_reduce(hip::on(stream), source_.get(), source_.get() + 1, 0ULL, visit_vertex{view()},
                             add_visits{}, visits_.get());
    }

    std::vector<unsigned> distances() const {
        std::vector<unsigned> found(distances_.size());
        HIPTHREADS_CHECK(hipMemcpy(found.data(), distances_.data(), found.size() * sizeof(unsigned),
                                   hipMemcpyDeviceToHost));
        return found;
    }

    double visits_for_each_vertex() const {
        return static_cast<double>(visits_.read()) / static_cast<double>(distances_.size());
    }

private:
    template <class T> static hip::device_buffer<T> copy_of(const std::vector<T>& values) {
        hip::device_buffer<T> copy(values.size());
        if (!values.empty())
            HIPTHREADS_CHECK(
                hipMemcpy(copy.data(), values.data(), values.size() * sizeof(T), hipMemcpyHostToDevice));
        return copy;
    }

    hip::device_buffer<unsigned> starts_;
    hip::device_buffer<link_to> links_;
    hip::device_buffer<unsigned> distances_;
    device_value<arrival> source_;
    device_value<unsigned long long> visits_;
};
