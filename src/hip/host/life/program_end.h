// These functions decide what becomes of the threads when the program ends.
#pragma once

#include "runtime.h"

namespace hipthreads::detail {

/// Each new runtime is given to this, one at a time.
void prepare_for_exit(device_runtime& runtime);

/// Each spawn calls this.
void watch_main_thread();

}  // namespace hipthreads::detail
