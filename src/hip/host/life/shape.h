// How large the scheduler is on the current device.
#pragma once

#include "../../protocol/kernels.h"

namespace hipthreads::detail {

/// Throws if the device cannot run the scheduler.
scheduler_shape choose_shape(u32 stack_size);

}  // namespace hipthreads::detail
