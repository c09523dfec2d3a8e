// This header has what the two halves of the memory model share.
#pragma once

#include <hip/cpu_atomics.h>

#include <cstddef>

namespace hipthreads::cpu {

/// A domain is one instance of a scope that is wider than a block. Two blocks synchronise only through a
/// domain that the scopes of both include. The system is domain 0, and each device follows.
inline constexpr std::size_t system_domain = 0;
inline constexpr std::size_t domain_count = 3;

constexpr std::size_t domain_of_device(unsigned device) { return 1 + device; }

template <class Visit> void for_each_domain(scope reach, unsigned device, Visit visit) {
    if (reach >= scope::device) visit(domain_of_device(device));
    if (reach == scope::system) visit(system_domain);
}

}  // namespace hipthreads::cpu
