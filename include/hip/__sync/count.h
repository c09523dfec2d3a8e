// Latches, barriers and semaphores share this check on the range of a count.
#pragma once

#include <hip/__wait/wait_word.h>

#include <system_error>

namespace hipthreads::detail {

/// This limit leaves room above and below a count, so that a misuse can overshoot before it is found.
inline constexpr std::ptrdiff_t largest_count = std::ptrdiff_t{1} << 61;

__device__ constexpr std::ptrdiff_t as_count(u64 word) { return static_cast<std::ptrdiff_t>(word); }

__host__ __device__ inline void reject_initial_count([[maybe_unused]] source_location where) {
    const char* const what = "the initial count is negative or above max(); give one within that range";
    HIPTHREADS_BY_SIDE((report_misuse(misuse::count_out_of_range, what, where);),
                       (throw std::system_error(std::make_error_code(std::errc::invalid_argument), what);))
}

/// Returns the count if it is in range. In test mode a bad count becomes zero.
__host__ __device__ constexpr u64 initial_count(std::ptrdiff_t count, std::ptrdiff_t most,
                                                source_location where) {
    if (count >= 0 && count <= most) return static_cast<u64>(count);
    reject_initial_count(where);
    return 0;
}

}  // namespace hipthreads::detail
