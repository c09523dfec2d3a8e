#include <iostream>

#include "clerks.h"
#include "distances.h"

int main() try {
    constexpr unsigned order_count = 100;
    std::vector<town> at_first(town_count);
    at_first[0].crates = order_count;  // Town 0 is the depot, and must not run out.

    const hip::unique_stream stream;
    const auto trips = to_device(make_trips());
    const auto towns = to_device(at_first);
    const auto depot = to_device(std::vector<arrival>{{0, 0}});
    build_map(towns.data(), trips, stream.get());
    find_distances(towns.data(), depot.data(), stream.get());

    // The channels are destroyed first. That closes them, so the clerks end after an exception too.
    std::vector<hip::jthread> clerks(4);
    hip::channel<unsigned> orders(order_count, hip::flow::to_device);
    hip::channel<unsigned> answers(order_count, hip::flow::to_host);
    town* const all = towns.data();
    const hip::channel_port<unsigned> in = orders.port();
    const hip::channel_port<unsigned> out = answers.port();
    for (hip::jthread& clerk : clerks)
        clerk = hip::jthread(hip::after(stream.get()), [=] __device__ { serve(all, in, out); });

    constexpr unsigned customer = town_count - 1;
    for (unsigned sent = 0; sent < order_count; ++sent) orders.send(customer);
    unsigned from_depot = 0;
    for (unsigned received = 0, giver = 0; received < order_count && answers.receive(giver); ++received) {
        if (giver == 0) ++from_depot;
    }
    orders.close();
    for (hip::jthread& clerk : clerks) clerk.join();

    const unsigned crates = to_host(towns)[customer].crates;
    std::cout << "the last town has " << crates << " crates, " << from_depot << " of them from the depot\n";
    return crates == order_count + 1 ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
