// The tutorial's made-up input, and its copies between the host and the device.
#pragma once

#include <hip/guards>

#include <vector>

/// The towns lie on a square grid, and are numbered row by row.
constexpr unsigned side = 32;
constexpr unsigned town_count = side * side;

/// A van has driven from one town to a neighbouring one.
struct trip {
    unsigned from;
    unsigned to;
    unsigned length;
};

/// Each road of the grid occurs twice, once in each direction.
inline std::vector<trip> make_trips() {
    std::vector<trip> trips;
    const auto drive_both_ways = [&](unsigned a, unsigned b) {
        const unsigned length = 1 + (a * a + b) % 9;
        trips.push_back({a, b, length});
        trips.push_back({b, a, length});
    };
    for (unsigned here = 0; here < town_count; ++here) {
        if (here % side != side - 1) drive_both_ways(here, here + 1);
        if (here + side < town_count) drive_both_ways(here, here + side);
    }
    return trips;
}

template <class T> hip::device_buffer<T> to_device(const std::vector<T>& values) {
    hip::device_buffer<T> copy(values.size());
    HIPTHREADS_CHECK(hipMemcpy(copy.data(), values.data(), values.size() * sizeof(T), hipMemcpyHostToDevice));
    return copy;
}

template <class T> std::vector<T> to_host(const hip::device_buffer<T>& values) {
    std::vector<T> copy(values.size());
    HIPTHREADS_CHECK(hipMemcpy(copy.data(), values.data(), copy.size() * sizeof(T), hipMemcpyDeviceToHost));
    return copy;
}
