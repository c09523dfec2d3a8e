// The keeper's watch over threads that get nowhere.
#include "state.h"

namespace hipthreads::detail {
namespace {

/// A thread that the host answers sooner keeps the scheduler up.
constexpr u64 time_to_suspect_host = 5 * millisecond;

/// What has been found since the last progress.
struct standstill {
    enum step : u32 { nothing, host_is_asked, waits_for_device, waits_for_host, is_reported };

    progress at;
    u64 since;
    step state;
    u32 timeouts;
    u64 last_timeout;
    u32 roll_calls;
};

struct stall_watch {
    standstill current;
    u32 only_polls;  ///< What the mailbox says.
    u32 censuses;
    bool is_stall;  ///< Of the census that is due.

    u64 room_mark;
    u64 without_room_since;
    bool is_room_reported;
    u32 room_reports;
};

__device__ u64 stall_time() { return platform::device_state<stall_rule>().nanoseconds; }
__device__ stall_watch& own_watch() { return platform::device_state<stall_watch>(); }

__device__ void watch_for_room(stall_watch& watch, u32 without_worker, u32 present, u64 now) {
    const u64 mark = watch.current.at.activity + run_queue::taken();
    if (replace(watch.room_mark, mark) != mark || without_worker == 0 || watch.without_room_since == 0) {
        watch.without_room_since = without_worker != 0 ? now : 0;
        watch.is_room_reported = false;
    } else if (now >= watch.without_room_since + state().time_for_hip &&
               !replace(watch.is_room_reported, true)) {
        room_report& report = state().box->no_room;
        store<order::relaxed, scope::system>(report.threads, without_worker);
        store<order::relaxed, scope::system>(report.workers, present);
        store<order::release, scope::system>(report.posted, ++watch.room_reports);
    }
}

/// Threads may be waiting for the host in a way that keeps the scheduler up.
__device__ void watch_for_polling(stall_watch& watch, head_count workers, u64 now) {
    standstill& current = watch.current;
    if (load<order::relaxed, scope::device>(scheduler().has_timed_out) != 0) {
        store<order::relaxed, scope::device>(scheduler().has_timed_out, 0);
        current.timeouts = smaller(current.timeouts + 1, 2U);
        current.last_timeout = now;
    }
    const bool cannot_park = current.state == standstill::waits_for_host && !workers.are_all_idle();
    const u32 only_polls =
        cannot_park || (current.timeouts == 2 && now < current.last_timeout + stall_time() / 2);
    if (replace(watch.only_polls, only_polls) != only_polls)
        store<order::relaxed, scope::system>(state().box->only_polls, only_polls);
}

__device__ void begin_roll_call(standstill& current) {
    const u64 number = (load<order::relaxed, scope::device>(scheduler().roll_call) >> 32) + 1;
    exchange<order::relaxed, scope::device>(scheduler().roll_call, number % bit(31) << 32);
    ++current.roll_calls;
}

/// True if each thread that is in no untimed wait has timed out in the second half of the stall time, and
/// again after it.
__device__ bool do_others_only_time_out(standstill& current, u64 now) {
    if (now < current.since + stall_time() / 2) return false;
    if (current.roll_calls == 0) begin_roll_call(current);
    const auto answers = static_cast<u32>(load<order::relaxed, scope::device>(scheduler().roll_call));
    if (now < current.since + stall_time() || answers < current.at.not_blocked()) return false;
    if (current.roll_calls == 2) return true;
    begin_roll_call(current);
    return false;
}

__device__ bool is_census_due(stall_watch& watch, u64 now) {
    standstill& current = watch.current;
    if (!current.at.are_any_blocked() || now < current.since + time_to_suspect_host ||
        current.state >= standstill::waits_for_host ||
        (current.at.not_blocked() != 0 && !do_others_only_time_out(current, now))) {
        return false;
    }
    watch.is_stall = now >= current.since + stall_time();
    const bool suspects_host = current.state == standstill::nothing && current.at.not_blocked() == 0 &&
                               load<order::relaxed, scope::device>(scheduler().waits_for_words) != 0;
    if (!watch.is_stall && !suspects_host && current.state != standstill::host_is_asked) return false;

    const stall_census& census = state().box->stall;
    if (load<order::acquire, scope::system>(census.read) != watch.censuses) return false;
    if (current.state == standstill::host_is_asked) {
        current.state = census.is_for_host ? standstill::waits_for_host : standstill::waits_for_device;
        return false;
    }
    watch.is_stall &= !suspects_host;
    return true;
}

}  // namespace

__device__ void reset_stall_watch() {
    stall_watch& watch = own_watch();
    watch.current = {};
    watch.without_room_since = 0;
    watch.only_polls = watch.censuses = watch.room_reports = 0;
}

__device__ HIPTHREADS_OUTLINED bool watch_for_stall(u32 without_worker, head_count workers, u64 now) {
    stall_watch& watch = own_watch();
    const progress seen = progress::now();
    const bool has_been_woken = load<order::relaxed, scope::device>(scheduler().has_been_woken) != 0;
    if (has_been_woken) store<order::relaxed, scope::device>(scheduler().has_been_woken, 0);
    if (has_been_woken || !seen.is_as(watch.current.at))
        watch.current = {seen, now, standstill::nothing, 0, 0, 0};
    watch_for_room(watch, without_worker, workers.present, now);
    watch_for_polling(watch, workers, now);
    return is_census_due(watch, now);
}

__device__ HIPTHREADS_OUTLINED void post_census() {
    stall_watch& watch = own_watch();
    stall_census& census = state().box->stall;
    if (!take_census(census, &watch.current.at) || !is_first_lane()) return;
    census.is_stall = watch.is_stall;
    census.timing_out = watch.current.at.not_blocked();
    store<order::release, scope::system>(census.posted, ++watch.censuses);
    watch.current.state = watch.is_stall ? standstill::is_reported : standstill::host_is_asked;
}

__device__ bool waits_for_host() {
    const standstill& current = own_watch().current;
    return current.state == standstill::waits_for_host && progress::now().is_as(current.at);
}

}  // namespace hipthreads::detail
