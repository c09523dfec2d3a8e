#include "channel_ends.h"

#include <map>

namespace hipthreads::detail {
namespace {

struct spare_ends {
    reset_witness memory;
    std::vector<channel_ends> all;
};

struct spare_ends_by_device {
    /// Never destroyed: channels may have static storage duration.
    static spare_ends_by_device& get() {
        static auto* const instance = new spare_ends_by_device;
        return *instance;
    }

    std::mutex mutex;
    std::map<int, spare_ends> of;
};

}  // namespace

channel_ends take_channel_ends(device_runtime& runtime) {
    constexpr std::size_t pairs_at_once = 256;
    spare_ends_by_device& devices = spare_ends_by_device::get();
    std::unique_lock<std::mutex> lock(devices.mutex);
    spare_ends& spare = devices.of[runtime.device()];
    if (spare.memory.is_freed()) spare = {};
    if (spare.all.empty()) {
        // These calls may wait, and other channels must be able to go meanwhile.
        lock.unlock();
        const relaxed_capture capture;
        constexpr std::size_t size = 2 * pairs_at_once * sizeof(device_end);
        auto* const fresh = static_cast<device_end*>(owned_device_memory::allocate(size));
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
    spare_ends_by_device& devices = spare_ends_by_device::get();
    const std::lock_guard<std::mutex> lock(devices.mutex);
    devices.of[device].all.push_back({ends.pair, ends.generation + 1});
}

}  // namespace hipthreads::detail
