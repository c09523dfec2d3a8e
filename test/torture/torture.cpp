// Usage: torture SEED OPERATIONS [no-exclusion | no-ordering | no-notify | two-orders]
//
// Runs random programs over all the primitives and checks their invariants. The last argument plants a fault.
#include <algorithm>
#include <iostream>
#include <map>
#include <string>

#include "../support/threads.h"
#include "player.h"

namespace torture {

bool run(unsigned long long seed, unsigned long long operations, flaw planted) {
    const unsigned players = 8 * hip::wthread::hardware_concurrency();
    const unsigned long long per_round = 1ULL * players * player::operations_per_round;
    const auto rounds = static_cast<unsigned>((operations + per_round - 1) / per_round);

    const hip::device_buffer<station> stations(std::max(2U, players / 8));
    const test::on_device<unsigned> rounds_done;
    using barrier = hip::barrier<count_round>;
    const test::on_device<barrier> end_of_round(barrier(players, count_round{rounds_done.get()}));
    const world shared{stations.data(), static_cast<unsigned>(stations.size()), end_of_round.get(),
                       rounds_done.get(), planted};

    test::in_kernel(shared.station_count, 1,
                    [shared] __device__ { ::new (shared.stations + blockIdx.x) station; });
    const hip::pinned_buffer<unsigned> deepest(1);
    *deepest.data() = search::deepest;
    const auto search_in_kernels = [&] {
        const search tree{shared.stations};
        return hip::parallel_reduce(deepest.data(), deepest.data() + 1, 0U, tree, search::add{}) ==
                   search::nodes(search::deepest) &&
               hip::parallel_recurse(search::deepest + 0, tree, search::add{}) ==
                   search::nodes(search::deepest);
    };
    const auto play = [=] __device__(unsigned index) { player(shared, seed, index).play(rounds); };
    std::vector<hip::jthread> threads;
    threads.reserve(players);
    for (unsigned index = 0; index < players; ++index) threads.emplace_back(play, index);
    // These kernels want a mutex that the threads take, and park with.
    if (planted == flaw::none && !search_in_kernels()) throw std::logic_error("a search has missed a node");
    for (hip::jthread& thread : threads) thread.join();
    HIPTHREADS_CHECK(hipDeviceSynchronize());
    test::in_kernel(shared.station_count, 1, [shared] __device__ { shared.stations[blockIdx.x].audit(); });

    const test::failed_checks failed = test::take_failures();
    std::cout << "seed " << seed << ", " << rounds * per_round << " operations by " << players
              << " threads: ";
    if (failed.count == 0) {
        std::cout << "no invariant was broken\n";
    } else {
        std::cout << "invariant broken " << failed.count << " times, first: " << failed.first_text << '\n';
    }
    return failed.count == 0;
}

}  // namespace torture

int main(int argc, char** argv) try {
    using torture::flaw;
    const std::map<std::string, flaw> flaws{{"", flaw::none},
                                            {"no-exclusion", flaw::no_exclusion},
                                            {"no-ordering", flaw::no_ordering},
                                            {"no-notify", flaw::no_notify},
                                            {"two-orders", flaw::two_orders}};
    const auto planted = flaws.find(argc == 4 ? argv[3] : "");
    if (argc < 3 || argc > 4 || planted == flaws.end()) {
        std::cerr << "Usage: torture SEED OPERATIONS [no-exclusion | no-ordering | no-notify | two-orders]\n";
        return 2;
    }
    return torture::run(std::stoull(argv[1]), std::stoull(argv[2]), planted->second) ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << "torture: " << error.what() << '\n';
    return 1;
}
