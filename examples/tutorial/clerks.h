#pragma once

#include <hip/channel>
#include <hip/thread>

#include "roads.h"

__device__ inline bool move_crate(town& from, town& to) {
    const hip::scoped_lock both(from.mutex, to.mutex);
    if (from.crates == 0) return false;
    --from.crates;
    ++to.crates;
    return true;
}

/// Returns the next town on a shortest way to the depot.
__device__ inline unsigned toward_depot(const town* towns, unsigned here) {
    const road* way = towns[here].roads;
    while (towns[way->to].distance + way->length != towns[here].distance) ++way;
    return way->to;
}

/// Each order names a town that wants a crate. Its answer names the town that gave one.
__device__ inline void serve(town* towns, hip::channel_port<unsigned> orders,
                             hip::channel_port<unsigned> answers) {
    hip::this_thread::set_name("clerk");
    for (unsigned customer = 0; orders.receive(customer);) {
        unsigned giver = toward_depot(towns, customer);
        while (!move_crate(towns[giver], towns[customer])) giver = toward_depot(towns, giver);
        answers.send(giver);
    }
}
