// Turns the device's events into slices and arrows. docs/tracing.md says what they show.
#pragma once

#include <hip/__wait/trace.h>

#include <string>
#include <vector>

#include "trace_file.h"

namespace hipthreads::detail {

struct recorded_trace {
    int device;
    u64 to_host_time;  ///< Adding this to the device's time gives the host's.
    u64 end;           ///< The trace ends at this time, by the host's clock.
    u64 dropped;
    std::vector<trace_event> events;  ///< They are in the order of their numbers.
    std::vector<std::string> texts;
};

void write_timeline(const recorded_trace& recorded, trace_file::section& out);

}  // namespace hipthreads::detail
