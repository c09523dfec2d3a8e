// The program and each shared library that links the archive has a runtime of its own. This is how they reach
// each other.
#pragma once

#include <vector>

namespace hipthreads::detail {

/// Other releases of the library read this too. A change of its layout needs another type of note.
struct module_calls {
    /// Returns when the launch that is up on that device has been told to leave.
    void (*wait_for_scheduler)(int device) noexcept;
    void (*write_trace)() noexcept;
};

/// The module must stay loaded from now on.
void offer_to_other_modules(const module_calls& calls) noexcept;

/// Returns the calls of all modules that have made a thread, this one included.
std::vector<const module_calls*> modules_with_threads();

}  // namespace hipthreads::detail
