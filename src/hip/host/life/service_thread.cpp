#include "service_thread.h"

#include <hip/__host/settings.h>

#include <algorithm>
#include <cstdio>
#include <future>

#include "../diagnostics/report_output.h"
#include "../diagnostics/stall_report.h"
#include "../spawning/user_streams.h"

namespace hipthreads::detail {
namespace {

/// A word in host memory that a thread waits for, or null. Then it is no stall: the host may take as long as
/// it likes.
const void* word_of_host(const stall_census& census) {
    const auto is_for_host = [](const waiter_group& group) {
        return may_be_for_host(group.kind) && backend::is_host_memory(group.object);
    };
    const waiter_group* const end = census.groups + census.group_count;
    const waiter_group* const found = std::find_if(census.groups, end, is_for_host);
    if (found != end) return found->object;
    // A group's doorman lets the scheduler pause, but must not hide the others' stall.
    const auto is_doorman = [](const waiter_group& group) { return group.kind == wait_kind::spawns; };
    const bool has_only_doormen = census.group_count != 0 && std::all_of(census.groups, end, is_doorman);
    return has_only_doormen && census.timing_out == 0 ? census.groups[0].object : nullptr;
}

/// Once the host has answered it.
bool is_stall(const stall_census& census) {
    // Beside threads that time out, a join is for one that is alive.
    const auto is_hopeless = [&](const waiter_group& group) {
        return !group.is_timed && group.kind != wait_kind::spawns &&
               (group.kind != wait_kind::join || census.timing_out == 0);
    };
    return census.is_stall && !census.is_for_host &&
           std::any_of(census.groups, census.groups + census.group_count, is_hopeless);
}

}  // namespace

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
    check(result.get(), "hipSetDevice");
}

void service_thread::run(const std::function<bool()>& was_reset) {
    using namespace std::chrono_literals;
    constexpr clock::duration shortest_period = 20us;
    constexpr clock::duration longest_period = 200us;
    clock::time_point holds_since = clock::time_point::max();
    for (clock::duration period = longest_period; dispatcher_.rest(period) && !was_reset();) {
        // A held thread is looked at after an eighth of its time.
        const bool holds = gate_.lines().release_due_unless_tended();
        holds_since = holds ? std::min(holds_since, clock::now()) : clock::time_point::max();
        period = holds ? std::min(shortest_period + (clock::now() - holds_since) / 8, longest_period)
                       : longest_period;
        serve();
    }
}

void service_thread::join() noexcept {
    if (thread_.joinable()) thread_.join();
}

void service_thread::serve() {
    if (!dispatcher_.is_up()) return bring_back();
    deliver_fatal_report();
    answer_census();
    calls_.look_for_crew_orders();
    calls_.look_for_storage_order();
    watch_for_stalls();
    dispatcher_.tend();  // Last, since once the kernel has left a reset may free the mailbox.
}

void service_thread::bring_back() {
    if (word_of_host_ != nullptr && !backend::is_host_memory(word_of_host_)) {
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
    __atomic_store_n(&fatal.printing.answered, 1, __ATOMIC_RELEASE);
}

void service_thread::answer_census() {
    stall_census& census = resources_.box().stall;
    const u32 posted = __atomic_load_n(&census.posted, __ATOMIC_ACQUIRE);
    if (posted == census.read) return;
    const void* const word = word_of_host(census);
    census.is_for_host = word != nullptr;
    word_of_host_ = census.timing_out == 0 ? word : nullptr;  // Only then can the threads be paused.
    if (is_stall(census)) {
        report_stall(
            describe(census, resources_.shape().workers, dispatcher_.made_after(census.taken_from_host)) +
            describe_held_beside(gate_.count_held()));
    }
    __atomic_store_n(&census.read, posted, __ATOMIC_RELEASE);
}

void service_thread::watch_for_stalls() {
    if (clock::now() < next_watch_) return;
    next_watch_ = clock::now() + std::chrono::milliseconds(20);
    const mailbox& box = resources_.box();
    const settings& given = settings::get();
    gate_.watch();

    const u32 room_reports = __atomic_load_n(&box.no_room.posted, __ATOMIC_ACQUIRE);
    if (std::exchange(room_reports_, room_reports) != room_reports) report_stall(describe(box.no_room));

    const u32 launch = dispatcher_.launch();
    const bool is_late = std::exchange(watched_launch_, launch) == launch &&
                         __atomic_load_n(&box.started_launch, __ATOMIC_RELAXED) != launch;
    if (late_launch_.is_confirmed(is_late, given.seconds_for_hip())) report_stall(describe_late_launch());

    const bool holds_up_host = __atomic_load_n(&box.only_polls, __ATOMIC_RELAXED) != 0 &&
                               !dispatcher_.is_exiting() &&
                               (frees.load(std::memory_order_relaxed) != 0 || calls_.probe_driver());
    if (polling_.is_confirmed(holds_up_host, given.stall_seconds)) report_stall(describe_polling());
}

bool service_thread::suspicion::is_confirmed(bool holds, double seconds) {
    if (!holds) {
        *this = suspicion();
        return false;
    }
    if (!since_) since_ = clock::now();
    return clock::now() - *since_ >= std::chrono::duration<double>(seconds) &&
           !std::exchange(is_reported_, true);
}

}  // namespace hipthreads::detail
