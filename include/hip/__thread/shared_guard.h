// Finds a thread's use of `extern __shared__`, which on a worker is the scheduler's own memory.
#pragma once

#include <hip/__thread/record.h>

namespace hipthreads::detail {

/// One word short, as the guard may begin at any byte.
inline constexpr u32 shared_guard_words =
    platform::has_dynamic_shared_memory ? shared_guard_size / sizeof(u32) - 1 : 0;
inline constexpr u32 shared_guard_pattern = 0x5afe'54a2;

__device__ inline void set_shared_guard() {
    u32* const guard = platform::shared_guard();
    for (u32 index = 0; index != shared_guard_words; ++index) guard[index] = shared_guard_pattern;
}

/// The worker's state lies behind the guard and may be damaged, so this traps in test mode too.
__device__ __forceinline__ void check_shared_guard(thread_record& thread) {
    const u32* const guard = platform::shared_guard();
    u32 changed = 0;
    for (u32 index = 0; index != shared_guard_words; ++index) changed |= guard[index] ^ shared_guard_pattern;
    if (changed == 0) return;
    running_thread().id = thread.id;
    running_thread().top = &thread;
    report_fatal(misuse::not_a_block,
                 "the thread made here wrote to extern __shared__ memory, and a thread has none; give the "
                 "array a fixed size",
                 thread.made_at);
}

}  // namespace hipthreads::detail
