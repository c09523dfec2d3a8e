// Lets ThreadSanitizer tell the lanes of a block apart.
#pragma once

#include <hip/cpu_device.h>

#include <array>
#include <cstddef>

namespace hipthreads::cpu {

/// The sanitizer would be too slow with a thread for each lane, so the lanes are dealt into `lane_sets` sets,
/// and each set is one of its threads. Lanes of one set seem to be in order. Without the sanitizer, all lanes
/// are in set 0 and no member does anything.
class lane_clocks {
public:
    /// This has a bit for each set.
    static constexpr unsigned all_sets = (1U << lane_sets) - 1;

    lane_clocks() = default;
    lane_clocks(const lane_clocks&) = delete;
    lane_clocks& operator=(const lane_clocks&) = delete;
    ~lane_clocks();

    /// `index` counts over the whole block.
    static unsigned set_of(std::size_t index);

    /// Set 0 calls this before that many lanes start. They then come after all that it has done.
    void begin(std::size_t lanes);
    /// The caller goes on as a lane of that set. This orders nothing.
    void switch_to(unsigned set);
    /// Each of `sets` comes after all that the others have done so far.
    void order(unsigned sets = all_sets);

private:
    std::array<void*, lane_sets> threads_{};
    unsigned running_ = 0;
    unsigned sets_in_use_ = 0;
    std::array<char, all_sets + 1> meetings_{};  ///< Each group of sets has an address to carry its clock.
};

}  // namespace hipthreads::cpu
