// The device's limit on a lane's stack, which the scheduler shares with the user's kernels.
#pragma once

#include <hip/__platform/platform.h>

#include <functional>

namespace hipthreads::detail {

/// For the current device. It is never set below what the user chose.
///
/// AMD's runtime gives a queue that much scratch memory for every wave that the device could hold, and lets
/// it keep that, unless the sum is over a second limit. Then each launch gets what its own waves need. On an
/// MI300X the sum is 13 GiB, of 32 that all kernels share, so this also keeps the second limit under it.
class stack_limit {
public:
    stack_limit();
    stack_limit(const stack_limit&) = delete;
    stack_limit& operator=(const stack_limit&) = delete;
    ~stack_limit();

    /// What a fiber gets.
    u32 size() const { return size_; }

    /// Calls `launch` under a limit of that size. Where the back end allows, it is lowered again at once.
    void raise_for(const std::function<void()>& launch);

private:
    void restore() noexcept;
    void lower_kept_scratch();

    u32 size_ = 0;
    bool has_launched_ = false;
    std::size_t before_ = 0;
    std::size_t raised_to_ = 0;  ///< 0 unless this has raised it.
    std::size_t kept_scratch_before_ = 0;
    std::size_t kept_scratch_ = 0;  ///< 0 unless this has lowered that limit.
};

}  // namespace hipthreads::detail
