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
    const unsigned long long solutions = count_queens(static_cast<int>(size));
    std::cout << size << " queens: " << solutions << " solutions\n";
    // A larger board takes the host too long.
    if (size <= 14 && solutions != count_queens_on_cores(static_cast<int>(size)))
        throw std::logic_error("the host counts otherwise");
} catch (const std::exception& error) {
    std::cerr << "n_queens: " << error.what() << '\n';
    return 1;
}
