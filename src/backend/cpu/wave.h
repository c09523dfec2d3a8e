// A wave decides which of its lanes may run, and holds what they exchange.
#pragma once

#include <array>
#include <cstdint>

namespace hipthreads::cpu {

/// A lane runs until it parks. When none can run, the wave releases, in this order: one set of lanes
/// that asked who is at hand; lanes that only paused; one set of lanes that asked who is active; and, with
/// the block's other waves, those at __syncthreads. So lanes that diverged run one set after another, and a
/// set that waits holds up the rest, as on AMD.
class wave {
public:
    using mask = std::uint64_t;
    static constexpr unsigned most_lanes = 64;

    explicit wave(unsigned lanes)
        : runnable_(lanes < most_lanes ? bit(lanes) - 1 : ~mask{0}), live_(runnable_) {}

    // The running lane parks, or ends.
    void pause(unsigned lane) { park(lane, paused_); }
    void wait_for_block(unsigned lane) { park(lane, at_barrier_); }
    void ask_who_is_active(unsigned lane, const char* file, unsigned line);
    void ask_who_is_at_hand(unsigned lane, const void* instruction);
    /// Waits for `lanes`. The result is the value of lane `from`, or if that is `everyone` a ballot of the
    /// values. Returns true if the caller was the last to come.
    bool exchange(unsigned lane, mask lanes, std::uint64_t value, unsigned from);
    void end(unsigned lane);

    static constexpr unsigned everyone = most_lanes;

    std::uint64_t result_for(unsigned lane) const { return parked_[lane].result; }

    /// Makes lanes runnable if it can, other than paused ones. Returns true if some are.
    bool can_run();
    unsigned next_lane() const { return static_cast<unsigned>(__builtin_ctzll(runnable_)); }

    bool has_paused_lanes() const { return paused_ != 0; }
    void resume_paused() { release(paused_, paused_); }
    bool is_at_barrier() const { return at_barrier_ != 0; }
    void pass_barrier() { release(at_barrier_, at_barrier_); }
    /// Returns the lanes that need a sibling to go on, or have ended. To ask who is at hand needs no sibling.
    mask blocked() const { return ~(runnable_ | paused_ | gathering_); }
    bool has_ended() const { return live_ == 0; }

private:
    struct parked_lane {
        const void* place;  ///< A file or an instruction.
        unsigned line;
        std::uint64_t arrival;
        mask partners;
        std::uint64_t value;
        unsigned from;
        std::uint64_t result;
    };

    static constexpr mask bit(unsigned lane) { return mask{1} << lane; }

    void park(unsigned lane, mask& among) {
        runnable_ &= ~bit(lane);
        among |= bit(lane);
    }
    void release(mask lanes, mask& from) {
        runnable_ |= lanes;
        from &= ~lanes;
    }
    void ask(unsigned lane, const void* place, unsigned line, mask& among);
    void release_oldest(mask& askers);

    mask runnable_;
    mask live_;
    mask paused_ = 0;
    mask asking_ = 0;
    mask gathering_ = 0;
    mask exchanging_ = 0;
    mask at_barrier_ = 0;
    std::uint64_t arrivals_ = 0;
    std::array<parked_lane, most_lanes> parked_{};
};

}  // namespace hipthreads::cpu
