#include "stall_watch.h"

#include <hip/__host/settings.h>

#include <algorithm>

#include "report_output.h"
#include "stall_report.h"

namespace hipthreads::detail {
namespace {

/// No thread has got anywhere for the stall time, and none works. Returns false if that may change by itself.
bool is_hopeless(const thread_listing& listing) {
    if (static_cast<double>(listing.longest_timeout) > settings::get().stall_seconds * 1e9 / 2) return false;
    // Beside threads that time out, a join may be for one of them.
    const auto waits_in_vain = [&](const waiter_group& group) {
        return !group.is_timed && group.kind != wait_kind::none &&
               (group.kind != wait_kind::join || listing.untimed == listing.started);
    };
    return std::any_of(listing.groups, listing.groups + listing.group_count, waits_in_vain);
}

}  // namespace

void stall_watch::look() {
    constexpr std::chrono::milliseconds look_period{20};
    if (clock::now() < next_look_) return;
    next_look_ = clock::now() + look_period;
    scheduler_status status{};
    for_each_word(status, resources_.box().status,
                  [](u32& to, const u32& from) { to = __atomic_load_n(&from, __ATOMIC_RELAXED); });
    gate_.watch();
    watch_waiters(status);
    watch_room(status);
    watch_polling(status);
    last_ = status;
}

void stall_watch::watch_waiters(const scheduler_status& status) {
    // The others may be waiting for a server, and the host may leave that idle for as long as it likes.
    const bool is_suspect =
        status.waiting_for_host != 0 ? waits_.is_host_stuck() : status.waiting_for_device != 0;
    if (!is_suspect || status.progress != at_standstill_.progress) {
        at_standstill_ = status;
        listing_ = 0;
        is_stall_reported_ = false;
    }
    if (is_stall_reported_ ||
        status.milliseconds - at_standstill_.milliseconds < settings::get().stall_seconds * 1000)
        return;

    const bool do_any_work =
        status.working_rounds - at_standstill_.working_rounds > (status.rounds - at_standstill_.rounds) / 2;
    if (!do_any_work) {
        if (listing_ == 0) listing_ = port_.ask_for_listing();
        const auto listing = port_.listing_since(listing_);
        if (listing == nullptr) return;
        is_stall_reported_ = is_hopeless(*listing);
        if (is_stall_reported_) {
            report_stall(describe_stall(*listing, resources_.shape().workers,
                                        dispatcher_.made_after(listing->taken_from_host)) +
                         describe_held_beside(gate_.count_held()) +
                         describe_stuck_host(status.waiting_for_host != 0));
        }
    }
    at_standstill_ = status;
    listing_ = 0;
}

void stall_watch::watch_room(const scheduler_status& status) {
    const double seconds = settings::get().seconds_for_hip();
    const u32 launch = dispatcher_.launch();
    const bool is_late = std::exchange(last_launch_, launch) == launch && status.launch != launch;
    if (late_launch_.is_confirmed(is_late, seconds)) report_stall(describe_late_launch());

    const bool is_short = status.launch == launch && status.without_worker != 0 &&
                          status.progress == last_.progress && status.taken_items == last_.taken_items;
    if (no_room_.is_confirmed(is_short, seconds)) report_stall(describe_no_room(status));
}

/// Threads may be waiting for the host in a way that keeps the scheduler up.
void stall_watch::watch_polling(const scheduler_status& status) {
    const double seconds = settings::get().stall_seconds;
    if (status.polls != last_.polls) last_poll_ = clock::now();
    const bool polls = clock::now() - last_poll_ < std::chrono::duration<double>(seconds / 2);
    const bool cannot_park = status.waiting_for_host != 0 && status.idle_workers != status.present_workers &&
                             status.working_rounds == last_.working_rounds;
    const bool holds_up_host = (polls || cannot_park) && status.progress == last_.progress &&
                               status.launch == last_.launch && !dispatcher_.is_exiting() &&
                               (waits_.frees.load(std::memory_order_relaxed) != 0 || calls_.probe_driver());
    if (polling_.is_confirmed(holds_up_host, seconds)) report_stall(describe_polling());
}

bool stall_watch::suspicion::is_confirmed(bool holds, double seconds) {
    if (!holds) {
        *this = suspicion();
        return false;
    }
    if (!since_) since_ = clock::now();
    return clock::now() - *since_ >= std::chrono::duration<double>(seconds) &&
           !std::exchange(is_reported_, true);
}

}  // namespace hipthreads::detail
