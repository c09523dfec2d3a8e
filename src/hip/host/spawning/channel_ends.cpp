#include "channel_ends.h"

#include <map>

namespace hipthreads::detail {
namespace {

struct spare_ends {
    reset_witness memory;
    std::vector<channel_ends> all;
};

struct channel_leftovers {
    /// It is never destroyed, since channels may have static storage duration.
    static channel_leftovers& get() {
        static auto* const instance = new channel_leftovers;
        return *instance;
    }

    std::mutex mutex;
    std::map<int, spare_ends> spare;  ///< The key is the device.
    std::vector<std::function<bool(deadline)>> dying;
};

}  // namespace

channel_ends take_channel_ends(device_runtime& runtime) {
    constexpr std::size_t pairs_at_once = 256;
    channel_leftovers& left = channel_leftovers::get();
    std::unique_lock<std::mutex> lock(left.mutex);
    spare_ends& spare = left.spare[runtime.device()];
    if (spare.memory.is_freed()) spare = {};
    if (spare.all.empty()) {
        // These calls may wait, and other channels must be able to go meanwhile.
        lock.unlock();
        const relaxed_capture capture;
        constexpr std::size_t size = 2 * pairs_at_once * sizeof(end_words);
        auto* const fresh = static_cast<end_words*>(owned_device_memory::allocate(size));
        runtime.zero(fresh, size);
        lock.lock();
        spare.memory = reset_witness(fresh);
        for (std::size_t pair = 0; pair < pairs_at_once; ++pair) spare.all.push_back({fresh + 2 * pair, 0});
    }
    const channel_ends ends = spare.all.back();
    spare.all.pop_back();
    return ends;
}

void give_back_channel_ends(int device, channel_ends ends) {
    channel_leftovers& left = channel_leftovers::get();
    const std::lock_guard<std::mutex> lock(left.mutex);
    left.spare[device].all.push_back({ends.pair, ends.generation + 1});
}

void keep_dying_channel(std::function<bool(deadline)> try_to_release) {
    channel_leftovers& left = channel_leftovers::get();
    const std::lock_guard<std::mutex> lock(left.mutex);
    left.dying.push_back(std::move(try_to_release));
}

void release_dying_channels(deadline limit) {
    channel_leftovers& left = channel_leftovers::get();
    std::unique_lock<std::mutex> lock(left.mutex);
    auto dying = std::exchange(left.dying, {});
    lock.unlock();
    for (auto& try_to_release : dying) {
        if (!try_to_release(limit)) keep_dying_channel(std::move(try_to_release));
    }
}

}  // namespace hipthreads::detail
