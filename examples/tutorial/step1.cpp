#include <iostream>

#include "roads.h"

int main() try {
    const hip::unique_stream stream;
    const auto trips = to_device(make_trips());
    const auto towns = to_device(std::vector<town>(town_count));
    build_map(towns.data(), trips, stream.get());
    HIPTHREADS_CHECK(hipStreamSynchronize(stream.get()));

    unsigned road_ends = 0;
    for (const town& each : to_host(towns)) road_ends += each.road_count;
    std::cout << trips.size() << " trips used " << road_ends / 2 << " roads\n";
    return road_ends == trips.size() ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
