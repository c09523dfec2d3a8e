// Names the fault of a lane that runs into the unmapped end of its stack.
#pragma once

#include <csignal>

namespace hipthreads::cpu {

/// Before each launch, since a test framework may have put its own handler in place of ours.
void watch_for_stack_overflow();

/// Gives the calling OS thread a stack for the handler.
class signal_stack {
public:
    signal_stack();
    signal_stack(const signal_stack&) = delete;
    signal_stack& operator=(const signal_stack&) = delete;
    ~signal_stack();

private:
    alignas(64) char memory_[128 << 10];
    stack_t before_{};
};

}  // namespace hipthreads::cpu
