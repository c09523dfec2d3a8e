// The host chooses here how large the scheduler is on the current device.
#pragma once

#include "../../protocol/kernels.h"

namespace hipthreads::detail {

/// Leaves the stack's sizes for the caller to fill in. Throws if the device cannot run the scheduler.
scheduler_shape choose_shape();

}  // namespace hipthreads::detail
