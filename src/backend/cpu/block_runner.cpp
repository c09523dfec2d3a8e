#include "block_runner.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "sanitizer_calls.h"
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

block_runner::block_runner(const grid& launch)
    : wave_size_(launch.shape.wave_size), stack_size_(launch.stack_size + stack_slack) {
    dynamic_shared_.resize((launch.shape.dynamic_shared_size + sizeof(shared_line) - 1) /
                           sizeof(shared_line));
    const dim3 size = launch.shape.block_size;
    for (unsigned thread = 0; thread < size.x * size.y * size.z; ++thread) {
        lane_position each = launch.shape;
        each.thread = coordinates(thread, size);
        each.lane = thread % wave_size_;
        each.set = lane_clocks::set_of(thread);
        each.block_memory = place_.memory.data();
        each.dynamic_shared = dynamic_shared_.data();
        lanes_.push_back({each, nullptr});
    }
    // A lane can then become idle with no allocation, which ThreadSanitizer would see.
    for (std::vector<coroutine*>& each : idle_) each.reserve(lanes_.size() + 1);
    add_coroutine(0);
}

block_runner& block_runner::current() { return *current_runner; }

void block_runner::move_in(residency place) {
    place_ = std::move(place);
    steps_until_switch = place_.steps_until_switch;
    const lane_position& shape = place_.launch->shape;
    for (lane& each : lanes_) {
        each.position.block = coordinates(place_.block, shape.grid_size);
        each.position.launch = shape.launch;
        each.position.device_state = shape.device_state;
        each.position.turn = place_.turn;
    }
    clocks_.order();
}

residency block_runner::move_out() {
    clocks_.order();
    place_.steps_until_switch = steps_until_switch;
    return std::exchange(place_, {});
}

void block_runner::run(void (*body)()) {
    current_runner = this;
    position = &lanes_[0].position;
    steps_until_switch = timeline::steps_between_switches();
    begin_lanes(body != nullptr ? 1 : lanes_.size(), body, os_thread_);
    position = nullptr;
}

void block_runner::run_in_lanes(unsigned count, void (*body)()) {
    coroutine& own = *lanes_[0].host;
    begin_lanes(count, body, own);
    caller_ = &os_thread_;
    waves_.assign(1, wave(1));
    lanes_[0].host = &own;
    lanes_[0].position.has_siblings = false;
    running_ = 0;
    position = &lanes_[0].position;
}

void block_runner::begin_lanes(std::size_t count, void (*body)(), coroutine& caller) {
    body_ = body;
    caller_ = &caller;
    for (lane& each : lanes_) {
        each.host = nullptr;
        each.position.has_siblings = count > 1;
    }
    waves_.clear();
    for (std::size_t first = 0; first < count; first += wave_size_)
        waves_.emplace_back(static_cast<unsigned>(std::min<std::size_t>(wave_size_, count - first)));
    clocks_.begin(count);
    enter(0, caller);
    clocks_.order();
    clocks_.begin(1);
}

/// A coroutine goes from one lane to the next for as long as they end without parking.
void block_runner::serve_lanes() {
    block_runner& self = current();
    coroutine& own = *self.lanes_[self.running_].host;
    for (;;) {
        if (self.body_ != nullptr) {
            self.body_();
        } else {
            self.place_.launch->kernel();
        }
        self.own_wave().end(position->lane);
        self.idle_[position->set].push_back(&own);
        self.enter(self.choose_lane(), own);
    }
}

void block_runner::add_coroutine(unsigned set) {
    const unseen_section unseen;
    coroutines_.push_back(std::make_unique<coroutine>(stack_size_, serve_lanes));
    idle_[set].push_back(coroutines_.back().get());
}

void block_runner::trim() {
    const unseen_section unseen;
    for (std::vector<coroutine*>& idle : idle_) {
        const auto is_idle = [&idle](const std::unique_ptr<coroutine>& each) {
            return std::find(idle.begin(), idle.end(), each.get()) != idle.end();
        };
        coroutines_.erase(std::remove_if(coroutines_.begin(), coroutines_.end(), is_idle), coroutines_.end());
        idle.clear();
    }
}

void block_runner::enter(std::size_t index, coroutine& from) {
    if (index == none) {
        clocks_.switch_to(0);
        return from.switch_to(has_trapped() ? os_thread_ : *caller_);
    }
    lane& next = lanes_[index];
    const unsigned set = next.position.set;
    if (next.host == nullptr) {
        if (idle_[set].empty()) add_coroutine(set);
        next.host = idle_[set].back();
        idle_[set].pop_back();
    }
    running_ = index;
    position = &next.position;
    clocks_.switch_to(set);
    if (next.host != &from) from.switch_to(*next.host);
}

void block_runner::abandon() {
    clocks_.switch_to(0);
    lanes_[running_].host->switch_to(os_thread_);
    std::abort();  // It is never resumed.
}

void block_runner::order_lanes(wave::mask lanes) {
    if (!has_thread_sanitizer()) return;
    const lane* const first = &lanes_[running_ - position->lane];
    unsigned sets = 0;
    for (; lanes != 0; lanes &= lanes - 1) sets |= 1U << first[__builtin_ctzll(lanes)].position.set;
    clocks_.order(sets);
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

void block_runner::mark_trapped() {
    clocks_.order();
    // ThreadSanitizer does not see this file's atomics.
    if (has_thread_sanitizer()) __tsan_release(place_.launch->has_trapped);
    place_.launch->has_trapped->store(true, std::memory_order_release);
}

void block_runner::trap() {
    mark_trapped();
    abandon();
}

/// Returns `none` when the block is over.
std::size_t block_runner::choose_lane() {
    for (std::size_t first = running_ / wave_size_; !has_trapped();
         first = timeline::choose(waves_.size(), first + 1)) {
        for (std::size_t offset = 0; offset < waves_.size(); ++offset) {
            const std::size_t index = (first + offset) % waves_.size();
            if (waves_[index].can_run()) return index * wave_size_ + waves_[index].next_lane();
        }
        if (!release_parked_waves()) break;
    }
    return none;
}

/// This is called when no lane can run. It returns false if all have ended.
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
        clocks_.order();
        return true;
    }
    if (std::all_of(waves_.begin(), waves_.end(), std::mem_fn(&wave::has_ended))) return false;
    std::fputs(
        "hipThreads FATAL: some lanes of a wave wait for siblings that will not come; every fiber of a "
        "thread must make the same hip::fibers calls\n",
        stderr);
    mark_trapped();
    return false;
}

}  // namespace hipthreads::cpu
