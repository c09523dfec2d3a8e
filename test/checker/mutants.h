// mutate.py includes this in every file of its copy of the sources. It lets one build stand for all mutants:
// each order, fence and wake-up has a number, and the environment says which of them are left out.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

namespace mutants {

inline constexpr int most = 1024;

// NOLINTBEGIN(concurrency-mt-unsafe): these run before main
/// It has a 1 at the number of each that is left out, and a 0 at the others.
inline const char* const chosen = std::getenv("MUTANTS");

/// Which have been reached. It is a file, so that it outlasts a trap.
inline char* const reached = [] {
    const char* const path = std::getenv("MUTANTS_REACHED");
    if (path == nullptr) return static_cast<char*>(nullptr);
    const int file = open(path, O_RDWR);
    void* const mapping = mmap(nullptr, most, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (mapping == MAP_FAILED) std::abort();
    close(file);
    return static_cast<char*>(mapping);
}();
// NOLINTEND(concurrency-mt-unsafe)

[[gnu::no_sanitize_thread, gnu::noinline]] inline bool is_left_out(int number) {
    if (reached != nullptr) reached[number] = 1;
    return chosen != nullptr && chosen[number] == '1';
}

// A device's order is a template argument, so it carries its number above its own value.
inline constexpr int order_bits = 3;

template <class Order> constexpr Order numbered(Order order, int number) {
    return static_cast<Order>(static_cast<int>(order) | number << order_bits);
}

/// An acq_rel has two numbers: the first takes its acquire away, and the next its release.
template <class Ordering> Ordering weakened(Ordering how) {
    const int number = how.order >> order_bits;
    how.order &= (1 << order_bits) - 1;
    if (number == 0) return how;
    if (how.order != __ATOMIC_ACQ_REL) {
        if (is_left_out(number)) how.order = __ATOMIC_RELAXED;
        return how;
    }
    if (is_left_out(number)) how.order = __ATOMIC_RELEASE;
    if (is_left_out(number + 1))
        how.order = how.order == __ATOMIC_RELEASE ? __ATOMIC_RELAXED : __ATOMIC_ACQUIRE;
    return how;
}

}  // namespace mutants
