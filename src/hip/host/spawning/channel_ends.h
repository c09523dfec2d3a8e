// A channel's ends are the part on the device that its ports may still look at when the channel has gone.
#pragma once

#include <hip/__parallel/port.h>

#include "../life/runtime.h"

namespace hipthreads::detail {

struct channel_ends {
    end_words* pair;
    u32 generation;
};

/// The device of `runtime` must be current. The memory stays until the device is reset.
channel_ends take_channel_ends(device_runtime& runtime);

/// port::destroy must have run first.
void give_back_channel_ends(int device, channel_ends ends);

/// Keeps a destroyed channel whose ports could not be cut off in time. `try_to_release` waits until a
/// deadline.
void keep_dying_channel(std::function<bool(deadline)> try_to_release);
void release_dying_channels(deadline limit);

}  // namespace hipthreads::detail
