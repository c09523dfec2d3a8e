// The locks that a kernel's author would write: an atomic, a fence each way, and a random back-off that
// doubles.
#pragma once

#include <hip/mutex>

#include "measure.h"

namespace bench::hand_written {

__device__ inline unsigned mix(unsigned value) {
    value = (value ^ value >> 16) * 0x7feb352dU;
    value = (value ^ value >> 15) * 0x846ca68bU;
    return value ^ value >> 16;
}

__device__ inline unsigned peek(const unsigned& word) {
    return *static_cast<const volatile unsigned*>(&word);
}

/// Without the second call, Clang may run AMD's fence for no lane.
__device__ inline void fence() {
    __threadfence();
    hip::detail::platform::reconverge();
}

/// The benchmarks try each, and take the best.
struct policy {
    unsigned longest_pause;  ///< Nanoseconds.
    bool looks_first;        ///< A retry reads the locks before it tries them.
};

inline std::vector<policy> all_policies() {
    std::vector<policy> all;
    for (const bool looks_first : {false, true}) {
        for (unsigned longest = 256; longest <= 1 << 20; longest *= 4) all.push_back({longest, looks_first});
    }
    return all;
}

/// `attempt(is_careful)` runs the section too, so that a winner never waits for its siblings.
template <class Attempt> __device__ void retry(policy how, Attempt attempt) {
    unsigned random = blockIdx.x * blockDim.x + threadIdx.x;
    bool is_done = false;
    for (unsigned range = 0; !is_done; range = min(2 * range + 128, how.longest_pause)) {
        if (range != 0) hip::detail::platform::pause((random = mix(random + 1)) % range);
        is_done = attempt(how.looks_first && range != 0);
        hip::detail::platform::reconverge();
    }
}

/// In the order of their addresses. It lets the first go if the second is taken.
template <class Section> __device__ void with_both(unsigned* a, unsigned* b, policy how, Section section) {
    unsigned* const first = a < b ? a : b;
    unsigned* const second = a < b ? b : a;
    retry(how, [&](bool is_careful) {
        if ((is_careful && (peek(*first) | peek(*second)) != 0) || atomicCAS(first, 0U, 1U) != 0)
            return false;
        const bool has_both = first == second || atomicCAS(second, 0U, 1U) == 0;
        if (has_both) {
            fence();
            section();
            fence();
            if (first != second) atomicExch(second, 0U);
        }
        atomicExch(first, 0U);
        return has_both;
    });
}

/// The word counts the readers, and above them the writers.
template <class Section>
__device__ void as_reader_or_writer(unsigned* word, bool writes, policy how, Section section) {
    constexpr unsigned writer = 1 << 20;
    const unsigned share = writes ? writer : 1;
    const unsigned most_before = writes ? 0 : writer - 1;
    retry(how, [&](bool is_careful) {
        if (is_careful && peek(*word) > most_before) return false;
        const bool is_in = atomicAdd(word, share) <= most_before;
        if (is_in) {
            fence();
            section();
            fence();
        }
        atomicSub(word, share);
        return is_in;
    });
}

}  // namespace bench::hand_written
