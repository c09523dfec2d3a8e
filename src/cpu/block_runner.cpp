#include "block_runner.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "timeline.h"

namespace hipthreads::cpu {
namespace {

thread_local block_runner* current_runner = nullptr;

/// Beyond the stack limit, for the C library and the sanitizers, which a GPU does not have to hold.
constexpr std::size_t stack_slack = 128 << 10;

dim3 coordinates(std::uint64_t index, dim3 size) {
    return {static_cast<unsigned>(index % size.x), static_cast<unsigned>(index / size.x % size.y),
            static_cast<unsigned>(index / size.x / size.y)};
}

}  // namespace

block_runner::block_runner(const grid& launch) : grid_(launch) {
    const dim3 size = launch.shape.block_size;
    for (unsigned thread = 0; thread < size.x * size.y * size.z; ++thread) {
        lane_position place = launch.shape;
        place.thread = coordinates(thread, size);
        place.lane = thread % place.wave_size;
        lanes_.push_back({place, nullptr});
    }
    current_runner = this;
}

block_runner::~block_runner() { current_runner = nullptr; }

block_runner& block_runner::current() { return *current_runner; }

void block_runner::run(std::uint64_t block) {
    const dim3 index = coordinates(block, grid_.shape.grid_size);
    for (lane& each : lanes_) {
        each.position.block = index;
        each.host = nullptr;
    }
    waves_.clear();
    for (std::size_t first = 0; first < lanes_.size(); first += grid_.shape.wave_size) {
        waves_.emplace_back(
            static_cast<unsigned>(std::min<std::size_t>(grid_.shape.wave_size, lanes_.size() - first)));
    }
    steps_until_switch = timeline::steps_between_switches();
    enter(0, os_thread_);
    position = nullptr;
}

/// A coroutine goes from one lane to the next for as long as they end without parking.
void block_runner::serve_lanes() {
    block_runner& self = current();
    coroutine& own = *self.lanes_[self.running_].host;
    for (;;) {
        self.grid_.kernel();
        self.own_wave().end(position->lane);
        self.idle_.push_back(&own);
        self.enter(self.choose_lane(), own);
    }
}

void block_runner::enter(std::size_t index, coroutine& from) {
    if (index == none) return from.switch_to(os_thread_);
    lane& next = lanes_[index];
    if (next.host == nullptr) {
        if (idle_.empty()) {
            coroutines_.push_back(std::make_unique<coroutine>(grid_.stack_size + stack_slack, serve_lanes));
            idle_.push_back(coroutines_.back().get());
        }
        next.host = idle_.back();
        idle_.pop_back();
    }
    running_ = index;
    position = &next.position;
    if (next.host != &from) from.switch_to(*next.host);
}

void block_runner::run_others() {
    coroutine& own = *lanes_[running_].host;
    enter(choose_lane(), own);
}

void block_runner::pause(unsigned nanoseconds) {
    shortest_pause_ = std::min(shortest_pause_, nanoseconds);
    own_wave().pause(position->lane);
    run_others();
}

void block_runner::trap() {
    grid_.has_trapped->store(true, std::memory_order_release);
    run_others();
    std::abort();  // A trapped block is never resumed.
}

/// Returns `none` when the block is over.
std::size_t block_runner::choose_lane() {
    for (std::size_t first = running_ / grid_.shape.wave_size;
         !grid_.has_trapped->load(std::memory_order_relaxed);
         first = timeline::choose(waves_.size(), first + 1)) {
        for (std::size_t offset = 0; offset < waves_.size(); ++offset) {
            const std::size_t index = (first + offset) % waves_.size();
            if (waves_[index].can_run()) return index * grid_.shape.wave_size + waves_[index].next_lane();
        }
        if (!release_parked_waves()) break;
    }
    return none;
}

/// When no lane can run. False if all have ended.
bool block_runner::release_parked_waves() {
    const auto any = [this](bool (wave::*test)() const) {
        return std::any_of(waves_.begin(), waves_.end(), std::mem_fn(test));
    };
    if (any(&wave::has_paused_lanes)) {
        timeline::pause(std::exchange(shortest_pause_, ~0U));
        for (wave& each : waves_) each.resume_paused();
        return true;
    }
    if (any(&wave::is_at_barrier)) {
        for (wave& each : waves_) each.pass_barrier();
        return true;
    }
    if (std::all_of(waves_.begin(), waves_.end(), std::mem_fn(&wave::has_ended))) return false;
    std::fputs(
        "hipThreads FATAL: some lanes of a wave wait for siblings that will not come; every fiber of a "
        "thread "
        "must make the same hip::fibers calls\n",
        stderr);
    grid_.has_trapped->store(true, std::memory_order_release);
    return false;
}

}  // namespace hipthreads::cpu
