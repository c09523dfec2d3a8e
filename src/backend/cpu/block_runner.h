// Runs blocks, one at a time, on the calling OS thread.
#pragma once

#include <hip/cpu_device.h>

#include <array>
#include <atomic>
#include <functional>
#include <memory>
#include <vector>

#include "coroutine.h"
#include "memory_model/lane_clocks.h"
#include "wave.h"

namespace hipthreads::cpu {

struct memory_model;

/// One launch.
struct grid {
    std::function<void()> kernel;
    lane_position shape;  ///< All but the block, thread and lane.
    std::size_t stack_size;
    std::atomic<bool>* has_trapped;  ///< The device's flag: when it is set, every lane is abandoned.

    std::uint64_t blocks() const {
        return std::uint64_t{shape.grid_size.x} * shape.grid_size.y * shape.grid_size.z;
    }
};

/// One of a device's places for a resident block, with the block that is in it.
struct residency {
    const grid* launch;
    std::uint64_t block;
    timeline::turn* turn;
    std::shared_ptr<memory_model> model;
    std::function<bool(std::uint64_t& block)> take_next;  ///< Returns false if the launch has no more blocks.
    std::function<void()> finish;                         ///< Gives the place back.

    unsigned steps_until_switch = 0;
    alignas(16) std::array<unsigned char, block_memory_size> memory = {};
};

class block_runner {
public:
    /// Throws std::system_error if there is no memory for a stack.
    explicit block_runner(const grid& launch);
    block_runner(const block_runner&) = delete;
    block_runner& operator=(const block_runner&) = delete;

    /// Runs the place's block to its end. Or with `body`, that in lane 0 alone.
    void run(void (*body)() = nullptr);

    /// A running lane may exchange it for another place of the same kernel.
    void move_in(residency place);
    residency move_out();
    residency& place() { return place_; }

    /// For lane 0, when all others have ended: runs `body` in that many lanes, and waits for them.
    void run_in_lanes(unsigned count, void (*body)());
    /// Frees the stacks that no lane is on.
    void trim();
    /// Ends `run` at once.
    [[noreturn]] void abandon();

    // These are for the running lane.
    static block_runner& current();
    wave& own_wave() { return waves_[running_ / wave_size_]; }
    const coroutine& own_coroutine() const { return *lanes_[running_].host; }
    void pause(unsigned nanoseconds);
    /// A lane calls this after it has parked in its wave. It returns when the lane is released.
    void run_others();
    /// Tells ThreadSanitizer that these lanes of the caller's wave have met.
    void order_lanes(wave::mask lanes);
    [[noreturn]] void trap();

private:
    static constexpr std::size_t none = ~std::size_t{0};

    struct alignas(16) shared_line {
        unsigned char bytes[16];
    };

    struct lane {
        lane_position position;
        coroutine* host;  ///< It is null until the lane starts.
    };

    [[noreturn]] static void serve_lanes();
    std::size_t choose_lane();
    bool release_parked_waves();
    void enter(std::size_t index, coroutine& from);
    void add_coroutine(unsigned set);
    void begin_lanes(std::size_t count, void (*body)(), coroutine& caller);
    /// A host that learns of the trap comes after all that this block has done.
    void mark_trapped();
    bool has_trapped() const { return place_.launch->has_trapped->load(std::memory_order_relaxed); }

    residency place_{};
    const unsigned wave_size_;
    const std::size_t stack_size_;
    void (*body_)() = nullptr;
    coroutine os_thread_;
    coroutine* caller_ = nullptr;  ///< It goes on when all lanes have ended.
    std::vector<std::unique_ptr<coroutine>> coroutines_;
    /// A stack serves only one set of lanes, or ThreadSanitizer would find races on it.
    std::array<std::vector<coroutine*>, lane_sets> idle_;
    lane_clocks clocks_;
    std::vector<lane> lanes_;
    std::vector<shared_line> dynamic_shared_;
    std::vector<wave> waves_;
    std::size_t running_ = 0;
    unsigned shortest_pause_ = ~0U;
};

}  // namespace hipthreads::cpu
