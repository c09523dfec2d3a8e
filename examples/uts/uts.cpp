// Usage: uts [T1 | T1L | T3]
#include <iostream>
#include <string_view>

#include "tree.h"

int main(int argc, char** argv) try {
    // With no name, the top of T1, whose size the host's cores supply.
    tree shape{"T1 to depth 6", t1.seed, 6, 0};
    for (const tree& known : {t1, t1l, t3}) {
        if (argc == 2 && argv[1] == std::string_view(known.name)) shape = known;
    }
    if (argc > 1 && shape.published_size == 0) {
        std::cerr << "Usage: uts [T1 | T1L | T3]\n";
        return 2;
    }
    const unsigned long long nodes = count_nodes(shape);
    std::cout << shape.name << " has " << nodes << " nodes\n";
    if (nodes != (argc > 1 ? shape.published_size : count_nodes_on_cores(shape)))
        throw std::logic_error("that is not its size");
} catch (const std::exception& error) {
    std::cerr << "uts: " << error.what() << '\n';
    return 1;
}
