// The watchdog reports a HIP call of the library's that does not return, and writes the trace before a trap.
#pragma once

#include <hip/__host/guards.h>

namespace hipthreads::detail {

/// This is called once, before the first watched call.
void start_watchdog();
void stop_watchdog() noexcept;

/// This guard goes around calls that may wait for the user's kernels, or for the user's own calls.
class watched_time {
public:
    watched_time() noexcept;
    watched_time(const watched_time&) = delete;
    watched_time& operator=(const watched_time&) = delete;
    ~watched_time();
};

/// This guard goes around such calls if they could also break a stream capture.
class watched_call {
    watched_time time_;
    relaxed_capture capture_;
};

}  // namespace hipthreads::detail
