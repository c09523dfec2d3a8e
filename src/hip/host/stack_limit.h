// The device's limit on a lane's stack, which the scheduler shares with the user's kernels.
#pragma once

#include <hip/__platform/platform.h>

#include <functional>

namespace hipthreads::detail {

/// For the current device. It is never set below what the user chose.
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

    u32 size_ = 0;
    bool has_launched_ = false;
    std::size_t before_ = 0;
    std::size_t raised_to_ = 0;  ///< 0 unless this has raised it.
};

}  // namespace hipthreads::detail
