// A runtime for each device, made on first use, and what becomes of them at a shutdown, a reset or a free.
#pragma once

#include <vector>

#include "runtime.h"

namespace hipthreads::detail {

thread_record& reserve_on_current_device(std::size_t task_size);

/// Each device's newest.
std::vector<device_runtime*> current_runtimes();

}  // namespace hipthreads::detail
