#pragma once

#include <hip/parallel>

#include "roads.h"

/// One way of reaching a town from the depot.
struct arrival {
    unsigned at;
    unsigned distance;
};

inline void find_distances(town* towns, const arrival* depot, hipStream_t stream) {
    const auto visit = [towns] __device__(arrival way, hip::priority_feeder<arrival> & more) {
        town& here = towns[way.at];
        if (atomicMin(&here.distance, way.distance) <= way.distance) return;
        for (unsigned index = 0; index < here.road_count; ++index) {
            const unsigned distance = way.distance + here.roads[index].length;
            more.add({here.roads[index].to, distance}, distance);
        }
    };
    hip::parallel_for_each(hip::on(stream), depot, depot + 1, visit);
}
