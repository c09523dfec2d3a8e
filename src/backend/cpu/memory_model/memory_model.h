// A GPU's memory order, as far as the CPU can show it. docs/checking.md says what it leaves out.
#pragma once

#include <optional>

#include "race_clocks.h"
#include "stale_view.h"

namespace hipthreads::cpu {

/// The model's state for one of a device's places for a block. As a GPU's caches do, it stays with the place
/// when a thread parks.
struct memory_model {
    /// `place` counts over all devices.
    memory_model(unsigned device, unsigned place);

    std::optional<race_clocks> races;  ///< It is there only under ThreadSanitizer.
    std::optional<stale_view> view;    ///< It is there only under a seed.
};

}  // namespace hipthreads::cpu
