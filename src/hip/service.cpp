// The service thread: it lets the scheduler leave, delivers reports and watches for stalls.
#include <chrono>
#include <cstdio>
#include <cstdlib>

#include "device_runtime.h"
#include "report_output.h"
#include "settings.h"

namespace hipthreads::detail {

void device_runtime::serve() {
    using namespace std::chrono_literals;
    constexpr auto period = 200us;
    constexpr auto stall_period = 50ms;
    auto next_stall_watch = std::chrono::steady_clock::now();
    for (lock_type lock(mutex_);;) {
        changed_.wait(lock,
                      [this] { return is_up_.load(std::memory_order_relaxed) || is_ending_ || failure_; });
        if (is_ending_ || failure_) return;
        if (std::chrono::steady_clock::now() >= next_stall_watch) {
            watch_for_stall(lock);
            next_stall_watch = std::chrono::steady_clock::now() + stall_period;
        }
        serve_once(lock);
        if (is_up_.load(std::memory_order_relaxed)) changed_.wait_for(lock, period);
    }
}

void device_runtime::serve_once(const lock_type& lock) {
    const mailbox& box = resources_->box();
    if (__atomic_load_n(&box.fatal.posted, __ATOMIC_ACQUIRE) != 0) return deliver_fatal_report(lock);
    while (!backlog_.empty() && try_post(*backlog_.front(), lock)) backlog_.pop_front();
    const bool is_idle =
        __atomic_load_n(&box.wish_to_leave, __ATOMIC_ACQUIRE) == leave_request(launch_, posted_);
    if (is_idle && backlog_.empty() && holds_ == 0) tell_to_leave(lock);
}

void device_runtime::deliver_fatal_report(const lock_type& lock) {
    fatal_mailbox& fatal = resources_->box().fatal;
    const report_record& report = fatal.report;
    // The trap may abort the process, and take buffered output with it.
    std::fflush(stdout);
    print_report("FATAL", describe(report));
    fail(error(hipErrorLaunchFailure, "a thread",
               std::string("it was stopped for misuse, ") + to_string(report.kind) + " at " + report.file +
                   ":" + std::to_string(report.line)),
         lock);
    __atomic_store_n(&fatal.printed, 1, __ATOMIC_RELEASE);
}

void device_runtime::watch_for_stall(const lock_type& /*lock*/) {
    if (!stalls_.finds_new_stall()) return;
    const mailbox& box = resources_->box();
    u64 queued = backlog_.size() + __atomic_load_n(&box.queued_on_device, __ATOMIC_RELAXED);
    for (u32 count = posted_; count != posted_ - mailbox::ring_size; --count) {
        if (__atomic_load_n(&box.taken[(count - 1) % mailbox::ring_size], __ATOMIC_RELAXED) != count)
            ++queued;
    }
    print_report("STALL", stalls_.describe(queued));
    if (!settings::get().is_stall_fatal) return;
    // Not exit, whose handlers would wait for the stalled kernel.
    std::fflush(nullptr);
    std::_Exit(EXIT_FAILURE);
}

}  // namespace hipthreads::detail
