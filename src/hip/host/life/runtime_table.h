// Each device gets a runtime on first use. The table sees to them at a shutdown, a reset or a free.
#pragma once

#include <vector>

#include "runtime.h"

namespace hipthreads::detail {

/// Returns when the launches that are up on that device have been told to leave, in this module and in all
/// others. CUDA would wait for them under a lock, and their threads could then get no more workers or
/// storage.
void wait_for_all_schedulers(int device) noexcept;

/// Returns each device's newest runtime.
std::vector<device_runtime*> current_runtimes();

}  // namespace hipthreads::detail
