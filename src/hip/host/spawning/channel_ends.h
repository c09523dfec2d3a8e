// The part of a channel on the device that its ports may still look at when it has gone.
#pragma once

#include <hip/__parallel/port.h>

#include "../life/runtime.h"

namespace hipthreads::detail {

struct channel_ends {
    device_end* pair;
    u32 generation;
};

/// For the current device, which is that of `runtime`. The memory stays until the device is reset.
channel_ends take_channel_ends(device_runtime& runtime);

/// After port::destroy.
void give_back_channel_ends(int device, channel_ends ends);

/// For a destroyed channel whose ports could not be cut off in time. `try_to_release` waits until a deadline.
void keep_dying_channel(std::function<bool(deadline)> try_to_release);
void release_dying_channels(deadline limit);

}  // namespace hipthreads::detail
