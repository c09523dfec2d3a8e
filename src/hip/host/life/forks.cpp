#include "forks.h"

#include <hip/__host/error.h>
#include <pthread.h>

#include "../diagnostics/trace_file.h"

namespace hipthreads::detail {
namespace {

/// It is written only while the child has one thread.
bool was_forked = false;

void enter_child() {
    if (!std::exchange(was_forked, true)) trace_file::leave_to_parent();
}

}  // namespace

void watch_for_forks() { pthread_atfork(nullptr, nullptr, enter_child); }

bool host::is_forked_child() noexcept { return was_forked; }

void refuse_in_forked_child() {
    if (!was_forked) return;
    throw error(hipErrorNotSupported, "the use of threads",
                "this process was forked from one that had made threads, and cannot use its GPU; fork before "
                "the first thread is made, or exec a new program");
}

}  // namespace hipthreads::detail
