#include <iostream>

#include "distances.h"

int main() try {
    const hip::unique_stream stream;
    const auto trips = to_device(make_trips());
    const auto towns = to_device(std::vector<town>(town_count));
    const auto depot = to_device(std::vector<arrival>{{0, 0}});
    build_map(towns.data(), trips, stream.get());
    find_distances(towns.data(), depot.data(), stream.get());
    HIPTHREADS_CHECK(hipStreamSynchronize(stream.get()));

    const unsigned distance = to_host(towns).back().distance;
    std::cout << "the last town is " << distance << " km from the depot\n";
    return distance == 230 ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
