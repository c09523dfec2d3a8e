// Runs blocks, one at a time, on the calling OS thread.
#pragma once

#include <hip/cpu_device.h>

#include <atomic>
#include <functional>
#include <memory>
#include <vector>

#include "coroutine.h"
#include "wave.h"

namespace hipthreads::cpu {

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

class block_runner {
public:
    explicit block_runner(const grid& launch);
    block_runner(const block_runner&) = delete;
    block_runner& operator=(const block_runner&) = delete;
    ~block_runner();

    void run(std::uint64_t block);

    // For the running lane.
    static block_runner& current();
    wave& own_wave() { return waves_[running_ / grid_.shape.wave_size]; }
    const coroutine& own_coroutine() const { return *lanes_[running_].host; }
    void pause(unsigned nanoseconds);
    /// After it has parked in its wave: returns when it is released.
    void run_others();
    [[noreturn]] void trap();

private:
    static constexpr std::size_t none = ~std::size_t{0};

    struct lane {
        lane_position position;
        coroutine* host;  ///< Null until it starts.
    };

    [[noreturn]] static void serve_lanes();
    std::size_t choose_lane();
    bool release_parked_waves();
    void enter(std::size_t index, coroutine& from);

    const grid& grid_;
    sanitizer_thread sanitizer_thread_;
    coroutine os_thread_;
    std::vector<std::unique_ptr<coroutine>> coroutines_;
    std::vector<coroutine*> idle_;
    std::vector<lane> lanes_;
    std::vector<wave> waves_;
    std::size_t running_ = 0;
    unsigned shortest_pause_ = ~0U;
};

}  // namespace hipthreads::cpu
