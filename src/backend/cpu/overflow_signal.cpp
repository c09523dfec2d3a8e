#include "overflow_signal.h"

#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <mutex>
#include <string_view>
#include <utility>

#include "block_runner.h"

namespace hipthreads::cpu {
namespace {

struct sigaction earlier_action{};
thread_local bool has_faulted = false;
std::array<char, 1024> spoiled_report{};

/// One that no program can have, as a spoiled one is. AddressSanitizer faults sooner, when it reads that
/// address's shadow.
bool is_at_impossible_address(const siginfo_t& fault) {
    constexpr std::uintptr_t start_of_shadow = 0x7fff8000;
    const std::uintptr_t shadowed = (reinterpret_cast<std::uintptr_t>(fault.si_addr) - start_of_shadow) * 8;
    return fault.si_code == SI_KERNEL || shadowed >> 47 == 1;
}

/// The fault comes again when this returns, and then goes to whoever had the signal before.
void on_fault(int /*number*/, siginfo_t* fault, void* /*context*/) {
    constexpr std::string_view report =
        "hipThreads FATAL: out_of_resources: a stack is used up; raise HIPTHREADS_STACK_SIZE for a thread or "
        "hipLimitStackSize for a kernel, or recurse less deeply\n";
    // The earlier handler may pass it back.
    if (std::exchange(has_faulted, true)) return static_cast<void>(signal(SIGSEGV, SIG_DFL));
    if (in_kernel() && block_runner::current().own_coroutine().is_in_guard(fault->si_addr)) {
        [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, report.data(), report.size());
    } else if (in_kernel() && is_at_impossible_address(*fault)) {
        [[maybe_unused]] const ssize_t written =
            write(STDERR_FILENO, spoiled_report.data(), std::strlen(spoiled_report.data()));
    }
    sigaction(SIGSEGV, &earlier_action, nullptr);
}

}  // namespace

void note_spoiled_address(const char* file, unsigned line, const char* advice) {
    // It is never destroyed, since kernels may run while the program exits.
    static auto* const mutex = new std::mutex;
    const std::lock_guard<std::mutex> lock(*mutex);
    std::snprintf(spoiled_report.data(), spoiled_report.size(),
                  "hipThreads FATAL: private_address: %s\n  at %s:%u\n", advice, file, line);
}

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
