#include "service_thread.h"

#include <chrono>
#include <cstdio>
#include <future>

#include "../diagnostics/report_output.h"
#include "poll_pace.h"

namespace hipthreads::detail {

void service_thread::start(int device, std::function<bool()> was_reset) {
    // Choosing a device may block too, so the first spawn waits for that.
    std::promise<hipError_t> chosen;
    std::future<hipError_t> result = chosen.get_future();
    thread_ =
        std::thread([this, device, was_reset = std::move(was_reset), chosen = std::move(chosen)]() mutable {
            chosen.set_value(hipSetDevice(device));
            try {
                run(was_reset);
            } catch (const error& failure) {
                dispatcher_.fail(failure);
            }
        });
    check_call(result.get(), "hipSetDevice");
}

void service_thread::run(const std::function<bool()>& was_reset) {
    using clock = std::chrono::steady_clock;
    // The thread rests longer as the last news ages, so that a quiet launch costs the host little.
    constexpr std::chrono::microseconds shortest_rest{20};
    constexpr std::chrono::microseconds longest_rest{200};
    clock::time_point last_news;
    bool held = false;
    while (dispatcher_.rest(back_off(clock::now() - last_news, shortest_rest, longest_rest)) &&
           !was_reset()) {
        const bool holds = gate_.lines().release_due_unless_tended();
        const bool begins_to_hold = holds && !held;
        held = holds;
        if (serve() || begins_to_hold) last_news = clock::now();
    }
}

void service_thread::join() noexcept {
    if (thread_.joinable()) thread_.join();
}

bool service_thread::serve() {
    if (!dispatcher_.is_up()) return bring_back(), false;
    deliver_fatal_report();
    stalls_.look();
    dispatcher_.tend();
    calls_.resume_orders();
    return port_.serve();  // This comes last, since a reset may free the mailbox once the kernel has left.
}

void service_thread::bring_back() {
    const void* const word = port_.word_of_paused();
    if (dispatcher_.now() == phase::paused && word != nullptr && !backend::is_host_memory(word)) {
        // After a fault ROCm 7 knows of no memory at all.
        is_ready(backend::look_for_fault(resources_.stream()), "a kernel");
        throw error(hipErrorInvalidValue, "hip::atomic_wait",
                    "the pinned memory that a thread waited for was freed; join the thread first");
    }
    dispatcher_.look_at_paused();
}

void service_thread::deliver_fatal_report() {
    fatal_mailbox& fatal = resources_.box().fatal;
    if (__atomic_load_n(&fatal.printing.asked, __ATOMIC_ACQUIRE) == 0) return;
    const report_record& report = fatal.report;
    // The trap may abort the process, and take buffered output with it.
    std::fflush(stdout);
    print_fatal(report);
    dispatcher_.fail(error(hipErrorLaunchFailure, "a thread",
                           std::string("it was stopped for misuse, ") + to_string(report.kind) + " at " +
                               report.file + ":" + std::to_string(report.line) + ": " + report.what));
    __atomic_store_n(&fatal.printing.answered, 1, __ATOMIC_RELAXED);
}

}  // namespace hipthreads::detail
