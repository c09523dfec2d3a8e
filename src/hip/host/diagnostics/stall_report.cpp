#include "stall_report.h"

#include <hip/__host/plain_stream.h>
#include <hip/__host/settings.h>
#include <hip/__wait/wording.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "../../../backend/host_interface.h"

namespace hipthreads::detail {
namespace {

constexpr std::size_t most_lines = 16;

std::string count_of(u64 count, const std::string& noun) {
    return std::to_string(count) + ' ' + noun + (count == 1 ? "" : "s");
}

std::string for_time(double seconds) {
    std::ostringstream out = plain_stream();
    out << "for " << seconds << " s";
    return out.str();
}

std::string for_stall_time() { return for_time(settings::get().stall_seconds); }

std::string causes_of_no_room() {
    return std::string("\n  if a kernel of yours fills the GPU and waits for threads, launch fewer blocks") +
           "\n  if streams are blocked behind such a kernel, they may hold all the hardware queues;"
           " make the threads first, or raise " +
           backend::traits.queue_setting;
}

std::string cure_for_blocked_queues() {
    return std::string(
               "\n  other streams that wait, in join_on or behind a kernel, may hold all the hardware queues;"
               " if they wait for a held thread, use fewer streams, or raise ") +
           backend::traits.queue_setting;
}

/// Merges the groups of one line, since the device tells files apart by the address of their name, and each
/// translation unit has its own.
std::vector<waiter_group> merged_groups(const thread_listing& counted) {
    std::vector<waiter_group> groups;
    for (u32 index = 0; index < counted.group_count; ++index) {
        const waiter_group& next = counted.groups[index];
        const auto same = std::find_if(groups.begin(), groups.end(), [&](const waiter_group& group) {
            return group.line == next.line && group.kind == next.kind && group.is_timed == next.is_timed &&
                   std::strcmp(group.file, next.file) == 0;
        });
        if (same == groups.end()) {
            groups.push_back(next);
            continue;
        }
        same->threads += next.threads;
        same->keeping_workers += next.keeping_workers;
        same->has_other_objects |= next.has_other_objects | u32{next.object != same->object};
        for (u32 name = 0; name < next.named && same->named + name < waiter_group::most_names; ++name)
            same->names[same->named + name] = next.names[name];
        same->named += next.named;
    }
    std::sort(groups.begin(), groups.end(), [](const waiter_group& a, const waiter_group& b) {
        return a.threads != b.threads ? a.threads > b.threads : a.line < b.line;
    });
    return groups;
}

void print_names(std::ostream& out, const waiter_group& group) {
    const u32 shown = std::min(group.named, u32{waiter_group::most_names});
    for (u32 index = 0; index < shown; ++index)
        out << (index == 0 ? ": \"" : ", \"") << group.names[index].text << '"';
    if (shown != 0 && shown < group.threads) out << " and " << group.threads - shown << " more";
}

void print_line(std::ostream& out, const waiter_group& group) {
    const char* const singular = group.threads == 1 ? "s" : "";
    out << "\n  " << count_of(group.threads, "thread");
    if (group.kind == wait_kind::none) {
        out << " run" << singular << ", made";
    } else if (group.kind == wait_kind::sleep) {
        out << " sleep" << singular;
    } else {
        out << " wait" << singular << (group.is_timed ? " with a timeout " : " ")
            << wording_of(group.kind).waits_for << " (" << group.object
            << (group.has_other_objects != 0 ? " and others" : "") << ')';
    }
    out << " at " << group.file << ':' << group.line;
    print_names(out, group);
}

void print_hints(std::ostream& out, const waiter_group& group) {
    const char* const hint = wording_of(group.kind).hint;
    if (*hint != '\0') out << "\n    " << hint;
    if (group.kind != wait_kind::atomic && group.kind != wait_kind::channel &&
        backend::is_host_memory(group.object))
        out << "\n    it is in pinned or managed memory, where an AMD card's atomics may do nothing";
    if (group.keeping_workers != 0) {
        out << "\n    " << group.keeping_workers
            << " of them cannot park, as other fibers are in __syncthreads, a warp intrinsic or a loop of "
               "their own; use hip::fibers::sync()";
    }
}

}  // namespace

std::string describe_stall(const thread_listing& listing, u32 workers, u64 on_host) {
    std::ostringstream out = plain_stream();
    out << "every started thread has been waiting " << for_stall_time() << " ("
        << count_of(listing.started, "thread") << " on " << count_of(workers, "worker") << "; "
        << listing.queued + on_host << " queued)";
    std::size_t lines = 0;
    u64 unlisted = listing.untimed;
    for (const waiter_group& group : merged_groups(listing)) {
        if (group.is_timed || group.kind == wait_kind::none || lines++ >= most_lines) continue;
        print_line(out, group);
        print_hints(out, group);
        unlisted -= group.threads;
    }
    if (unlisted != 0) out << "\n  and " << count_of(unlisted, "thread") << " at other lines";
    if (listing.started > listing.untimed)
        out << "\n  and " << count_of(listing.started - listing.untimed, "thread")
            << " only slept or timed out, again and again";
    return out.str();
}

std::string describe_no_threads() { return "there are none"; }

std::string describe_threads(const thread_listing& listing, u32 workers, u64 on_host, u64 held) {
    const u64 runnable = listing.queued + on_host;
    if (listing.started + runnable + held == 0) return describe_no_threads();
    std::ostringstream out = plain_stream();
    out << count_of(listing.started, "thread") << " started, on " << count_of(workers, "worker") << "; "
        << runnable << " ready to run; " << held << " held for a stream";
    u64 unlisted = listing.threads;
    for (const waiter_group& group : merged_groups(listing)) {
        print_line(out, group);
        unlisted -= group.threads;
    }
    if (unlisted != 0) out << "\n  and " << count_of(unlisted, "thread") << " at other lines";
    return out.str();
}

std::string describe_no_room(const scheduler_status& status) {
    return "the pool has had no room to grow " + for_time(settings::get().seconds_for_hip()) + " (" +
           count_of(status.without_worker, "thread") + " ready, and " +
           count_of(status.present_workers, "worker") + " busy)" + causes_of_no_room();
}

std::string describe_late_launch() {
    return "the scheduler's kernel has had no room to start " + for_time(settings::get().seconds_for_hip()) +
           causes_of_no_room();
}

std::string describe_held_beside(u64 held) {
    if (held == 0) return "";
    return "\n  and " + count_of(held, "thread") + " held for a stream" + cure_for_blocked_queues();
}

std::string describe_stuck_host(bool do_any_wait_for_host) {
    if (!do_any_wait_for_host) return "";
    return "\n  a thread waits for the host, and the host waits for a thread to end;"
           " close the channel, or write the word, before the join";
}

std::string describe_held_thread(source_location made_at, bool is_by_default) {
    return std::string("the thread made at ") + made_at.file + ':' + std::to_string(made_at.line) +
           " has been held " + for_stall_time() + " by earlier work on " +
           (is_by_default ? "the default stream or a blocking one"
                          : "the stream or event in its hip::after") +
           "\n  if a kernel there waits for this thread, make the thread with hip::unordered" +
           cure_for_blocked_queues();
}

std::string describe_blocked_call() {
    return "a HIP call that threads need has not returned " + for_time(settings::get().seconds_for_hip()) +
           "\n  the first spawn may wait for running kernels; if one of them waits for a thread,"
           " call hip::wthread::hardware_concurrency() before you launch it"
           "\n  a later one may wait for another host thread's cudaFree or first launch of a kernel;"
           " use hip::free, and launch that kernel once before you make threads";
}

std::string describe_polling() {
    return "the host has been waiting for the scheduler to leave " + for_stall_time() +
           ", and the threads only sleep or poll"
           "\n  it is in hipFree, hipHostFree, a kernel's first launch"
           " or the making of a stream"
           "\n  if a thread polls for the host, use hip::atomic_wait on pinned memory,"
           " with all of its fibers in the library: the scheduler then leaves";
}

std::string describe_fault(hipError_t code) {
    std::string advice = "it was stopped, and its threads are lost";
    if (code == hipErrorLaunchTimeOut)
        return advice + "; this GPU drives a display, and limits how long a kernel may run, so use another";
    if (code != hipErrorIllegalAddress) return advice;
    return advice +
           "; a stack that is overrun faults in this way too, so if a thread recurses deeply or has large "
           "locals or arguments, raise HIPTHREADS_STACK_SIZE; and a thread cannot use extern __shared__";
}

std::string describe_endless_exit() {
    return "the program's end has been waiting for a thread " + for_stall_time() +
           ", and is now cut short"
           "\n  the thread never waits or yields, or a stream waits for it; join it before the end";
}

}  // namespace hipthreads::detail
