// Usage: n_queens [N]
#include <cstdlib>
#include <iostream>

#include "queens.h"

int main(int argc, char** argv) try {
    char* end = nullptr;
    const long size = argc == 2 ? std::strtol(argv[1], &end, 10) : 10;
    if (argc > 2 || (end != nullptr && *end != '\0') || size < 1 || size > largest_board) {
        std::cerr << "Usage: n_queens [N], with N from 1 to " << largest_board << '\n';
        return 2;
    }
    const std::uint64_t solutions = count_queens(static_cast<int>(size));
    std::cout << size << " queens: " << solutions << " solutions\n";
    // A larger board takes one core too long.
    if (size <= 13 && solutions != count_alone({(1U << size) - 1}))
        throw std::logic_error("the host counts otherwise");
} catch (const std::exception& error) {
    std::cerr << "n_queens: " << error.what() << '\n';
    return 1;
}
