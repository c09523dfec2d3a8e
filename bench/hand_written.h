// The locks that a kernel's author would write: an atomic, a fence each way, and a random back-off that
// grows.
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

// The lightest fences that each vendor has.
__device__ inline void acquire(const unsigned& word) {
    hip::detail::platform::acquire_after<hip::detail::scope::device>(&word);
}
__device__ inline void release() { hip::detail::platform::release_fence(); }

/// The benchmarks try each, and take the best.
struct policy {
    unsigned longest_pause;  ///< Nanoseconds.
    bool looks_first;        ///< A retry reads the locks before it tries them.
    bool paces_wave;         ///< The lanes rest together, and for longer the more of them are left.
};

inline std::vector<policy> all_policies() {
    std::vector<policy> all;
    for (const bool looks_first : {false, true}) {
        for (unsigned longest = 256; longest <= 1 << 20; longest *= 4)
            all.push_back({longest, looks_first, false});
        for (unsigned longest = 256; longest <= 1 << 18; longest *= 2)
            all.push_back({longest, looks_first, true});
    }
    return all;
}

/// All the lanes of a wave must call.
template <class Attempt> __device__ void retry_together(policy how, Attempt attempt) {
    using namespace hip::detail;
    const lane_mask wave = low_bits(warpSize);
    unsigned random = (blockIdx.x * blockDim.x + threadIdx.x) / warpSize;
    bool is_done = false;
    for (unsigned range = 0;; range = min(range + range / 4 + 256, how.longest_pause)) {
        if (!is_done) is_done = attempt(how.looks_first && range != 0);
        platform::sync_lanes(wave);
        const unsigned left = count_bits(platform::ballot(wave, !is_done));
        if (left == 0) return;
        platform::pause((random = mix(random + 1)) % (range / 16 * (1 + left) + 1));
    }
}

/// `attempt(is_careful)` runs the section too, so that a winner never waits for its siblings.
template <class Attempt> __device__ void retry(policy how, Attempt attempt) {
    if (how.paces_wave) return retry_together(how, attempt);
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
            acquire(*first);
            section();
            release();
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
            acquire(*word);
            section();
            release();
        }
        atomicSub(word, share);
        return is_in;
    });
}

}  // namespace bench::hand_written
