#include "device.h"

#include <hip/__host/guards.h>
#include <hip/__host/settings.h>

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <new>
#include <stdexcept>

#include "carrier.h"
#include "memory_model/memory_model.h"
#include "overflow_signal.h"
#include "sanitizer_calls.h"
#include "timeline.h"

namespace hipthreads::cpu {
namespace {

std::uint64_t launches = 0;
std::uint64_t operations = 0;

/// Returns the pending operations of all devices that wait for no earlier one, by number. Only these are
/// looked at, so that a call does not get slower as the streams get longer.
std::map<std::uint64_t, operation*>& startable() {
    // It is never destroyed, since kernels may run while the program exits.
    static auto* const instance = new std::map<std::uint64_t, operation*>;
    return *instance;
}

/// Fresh pages at `address`, or anywhere if that is null.
char* map_zeroes(void* address) {
    void* const mapping = mmap(address, device::state_size, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | (address != nullptr ? MAP_FIXED : 0), -1, 0);
    if (mapping == MAP_FAILED) throw std::bad_alloc();
    return static_cast<char*>(mapping);
}

bool is_done(const operation_pointer& earlier) { return earlier == nullptr || earlier->is_done; }

std::array<device, device::count>* make_devices() {
    if (const auto seed = detail::settings::get().cpu_seed) timeline::start(*seed);
    return new std::array<device, device::count>;
}

}  // namespace

// Neither is ever destroyed: kernels may run while the program exits.

std::mutex& device::mutex() {
    static auto* const instance = new std::mutex;
    return *instance;
}

device& device::at(int index) {
    static auto* const all = make_devices();
    return all->at(static_cast<std::size_t>(index));
}

void set_seed(std::uint64_t seed) {
    device::at(0);  // This reads the environment's seed, which must not replace the given one later.
    const device::lock_type lock(device::mutex());
    if (!is_seeded && launches != 0) {
        throw std::logic_error(
            "hipThreads: a kernel has run with no seed; call hip::cpu::set_seed before the first launch, or "
            "set "
            "HIPTHREADS_CPU_SEED");
    }
    timeline::start(seed);
}

std::uint64_t for_each_order(unsigned most_detours, const std::function<void()>& run) {
    set_seed(0);
    order_search search(most_detours);
    timeline::use_search(&search);
    const scope_exit stop_searching([] { timeline::use_search(nullptr); });
    for (std::uint64_t runs = 1;; ++runs) {
        run();
        const unseen_section unseen;  // The blocks have used the search unseen.
        if (!search.begin_next_run()) return runs;
    }
}

device::device()
    : last_in_queue_(detail::settings::get().cpu_queues.value_or(0)), state_(map_zeroes(nullptr)) {
    add_stream(true, false);
}

hipError_t device::status_of_all() {
    for (int index = 0; index < count; ++index) {
        if (const hipError_t code = at(index).status(); code != hipSuccess) return code;
    }
    return hipSuccess;
}

stream& device::add_stream(bool is_blocking, bool is_private) {
    stream& added = streams.emplace_back(stream{this, is_blocking, nullptr});
    if (!is_private && !last_in_queue_.empty()) added.shared_queue = streams_made_++ % last_in_queue_.size();
    return added;
}

operation_pointer device::enqueue(stream& queue, std::function<void()> action,
                                  const operation_pointer& also_after) {
    auto added = std::make_shared<operation>();
    added->action = std::move(action);
    submit(queue, added, also_after);
    return added;
}

void device::launch(stream& queue, dim3 grid_size, dim3 block_size, std::size_t shared_bytes,
                    std::function<void()> kernel) {
    watch_for_stack_overflow();
    lane_position shape{};
    shape.block_size = block_size;
    shape.grid_size = grid_size;
    shape.wave_size = detail::settings::get().cpu_wave_size;
    shape.launch = ++launches;
    shape.device_state = state_;
    shape.dynamic_shared_size = shared_bytes;
    const auto added = std::make_shared<operation>();
    added->kernel = std::make_unique<grid>(grid{std::move(kernel), shape, stack_size, &has_trapped_});
    submit(queue, added);
}

void device::submit(stream& queue, const operation_pointer& added, const operation_pointer& also_after) {
    const auto follow = [&](const operation_pointer& earlier) {
        if (is_done(earlier)) return;
        earlier->followers.push_back(added.get());
        ++added->awaited;
    };
    follow(also_after);
    for (const stream& other : streams) {
        const bool is_default = &queue == &default_stream() || &other == &default_stream();
        if (&other == &queue || (is_default && queue.is_blocking && other.is_blocking)) follow(other.last);
    }
    // An empty mark on an idle stream needs no queue.
    const bool is_empty = added->kernel == nullptr && !added->action;
    if (queue.shared_queue && !(is_empty && added->awaited == 0))
        follow(std::exchange(last_in_queue_[*queue.shared_queue], added));
    queue.last = added;
    added->owner = this;
    added->number = ++operations;
    pending_.emplace(added->number, added);
    if (added->awaited != 0) return;
    startable().emplace(added->number, added.get());
    advance();
}

/// Starts whatever can start, on any device. An operation's followers come later, so one pass is enough.
void device::advance() {
    for (auto next = startable().begin(); next != startable().end();) {
        operation& step = *next->second;
        device& owner = *step.owner;
        if (!owner.try_to_finish(step)) {
            ++next;
            continue;
        }
        step.is_done = true;
        step.done_at = std::chrono::steady_clock::now();
        for (operation* follower : std::exchange(step.followers, {})) {
            if (--follower->awaited == 0) startable().emplace(follower->number, follower);
        }
        // This may destroy the operation.
        owner.pending_.erase(next->first);
        owner.changed_.notify_all();
        next = startable().erase(next);
    }
}

bool device::try_to_finish(operation& step) {
    if (step.kernel == nullptr) {
        if (step.action && status() == hipSuccess) step.action();
        return true;
    }
    start_runners(pending_.at(step.number));
    return step.runners == 0 && (step.next_block == step.kernel->blocks() || status() != hipSuccess);
}

void device::start_runners(const operation_pointer& launched) {
    if (status() != hipSuccess) return;
    const std::uint64_t room = most_resident - is_occupied_.count();
    const std::uint64_t wanted = std::min(room, launched->kernel->blocks() - launched->next_block);
    if (wanted == 0) return;
    std::vector<residency> blocks;
    for (timeline::turn* turn : timeline::add(wanted)) {
        unsigned place = 0;
        while (is_occupied_[place]) ++place;
        is_occupied_[place] = true;
        ++launched->runners;
        const auto take_next = [this, launched](std::uint64_t& block) {
            const unseen_section unseen;
            const lock_type lock(mutex());
            if (launched->next_block == launched->kernel->blocks() || status() != hipSuccess) return false;
            block = launched->next_block++;
            return true;
        };
        const auto finish = [this, launched, turn, place] {
            const lock_type lock(mutex());
            // Before the next kernel starts, which must find the timeline idle if this was the last block.
            timeline::end(turn);
            is_occupied_[place] = false;
            --launched->runners;
            advance();
            if (status() != hipSuccess) changed_.notify_all();
        };
        const auto number = static_cast<unsigned>(this - &at(0));
        blocks.push_back({launched->kernel.get(), launched->next_block++, turn,
                          std::make_shared<memory_model>(number, number * most_resident + place), take_next,
                          finish});
    }
    // None starts before all have their view of memory, or that would depend on how far the first had got.
    for (residency& block : blocks) start_carrier(std::move(block));
}

hipError_t device::wait_for(operation_pointer awaited,
                            lock_type& lock) {  // NOLINT(performance-unnecessary-value-param)
    // A lane that spins with no library call never notices a trap, so this does not wait for the blocks then.
    changed_.wait(lock, [&] { return is_done(awaited) || status() != hipSuccess; });
    return status();
}

hipError_t device::wait_for_all(lock_type& lock) {
    const std::uint64_t last = operations;
    while (!pending_.empty() && pending_.begin()->first <= last && status() == hipSuccess)
        wait_for(pending_.begin()->second, lock);
    return status();
}

void device::reset(lock_type& lock) {
    changed_.wait(lock, [this] { return pending_.empty(); });
    for (const auto& each : allocations) std::free(const_cast<void*>(each.first));
    allocations.clear();
    events.clear();
    streams.clear();
    add_stream(true, false);
    most_kept_scratch = default_most_kept_scratch;
    stack_size = default_stack_size;
    map_zeroes(state_);
    has_trapped_.store(false, std::memory_order_release);
}

}  // namespace hipthreads::cpu
