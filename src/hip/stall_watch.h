// Finds, in the workers' notices, that every running thread has long been waiting, and says for what.
#pragma once

#include <hip/__support/scheduler_link.h>

#include <string>

namespace hipthreads::detail {

class stall_watch {
public:
    stall_watch(const wait_notice* notices, u32 workers) : notices_(notices), workers_(workers) {}

    /// True once for each stall.
    bool finds_new_stall();

    /// Who waits for what and where, grouped by line.
    std::string describe(u64 queued_threads) const;

private:
    const wait_notice* notices_;
    u32 workers_;
    bool is_stalled_ = false;
};

}  // namespace hipthreads::detail
