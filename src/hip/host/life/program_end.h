// What becomes of the threads when the program ends.
#pragma once

#include "runtime.h"

namespace hipthreads::detail {

/// For each new runtime, one at a time.
void prepare_for_exit(device_runtime& runtime);

/// For each spawn.
void watch_main_thread();

}  // namespace hipthreads::detail
