#include "overflow_signal.h"

#include <unistd.h>

#include <string_view>
#include <utility>

#include "block_runner.h"

namespace hipthreads::cpu {
namespace {

struct sigaction earlier_action{};
thread_local bool has_faulted = false;

/// The fault comes again when this returns, and then goes to whoever had the signal before.
void on_fault(int /*number*/, siginfo_t* fault, void* /*context*/) {
    constexpr std::string_view report =
        "hipThreads FATAL: out_of_resources: a stack is used up; raise HIPTHREADS_STACK_SIZE for a thread or "
        "hipLimitStackSize for a kernel, or recurse less deeply\n";
    // The earlier handler may pass it back.
    if (std::exchange(has_faulted, true)) return static_cast<void>(signal(SIGSEGV, SIG_DFL));
    if (in_kernel() && block_runner::current().own_coroutine().is_in_guard(fault->si_addr)) {
        [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, report.data(), report.size());
    }
    sigaction(SIGSEGV, &earlier_action, nullptr);
}

}  // namespace

void watch_for_stack_overflow() {
    struct sigaction action{};
    sigaction(SIGSEGV, nullptr, &action);
    if (action.sa_sigaction == on_fault) return;
    earlier_action = action;
    action = {};
    action.sa_sigaction = on_fault;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    sigaction(SIGSEGV, &action, nullptr);
}

signal_stack::signal_stack() {
    const stack_t own{memory_, 0, sizeof memory_};
    sigaltstack(&own, &before_);
}

signal_stack::~signal_stack() { sigaltstack(&before_, nullptr); }

}  // namespace hipthreads::cpu
