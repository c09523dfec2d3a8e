// A child of `fork` has none of the runtime's host threads, and cannot use its parent's GPU or pinned memory.
// So there all that a static destructor may do, such as a join or a close, does nothing. Any other use of
// threads throws.
#pragma once

#include <hip/__thread/scheduler.h>

namespace hipthreads::detail {

/// This is called once, when the process first makes a runtime. A child that was forked before that is a
/// process like any.
void watch_for_forks();

void refuse_in_forked_child();

}  // namespace hipthreads::detail
