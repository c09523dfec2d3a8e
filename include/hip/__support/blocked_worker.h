// A worker whose thread is in an untimed wait: when it should give way, and what it tells the host.
#pragma once

#include <hip/__support/deadlock.h>

namespace hipthreads::detail {

/// The number of workers that run at once. Waits for them to check in, which takes microseconds.
/// Returns 0 if the scheduler never ran.
__device__ HIPTHREADS_OUTLINED inline u32 settled_workers() {
    scheduler_link& link = scheduler();
    const u32 settled = load<order::relaxed, scope::device>(link.settled_workers);
    u32 present = load<order::relaxed, scope::device>(link.checked_in);
    if (settled != 0 || present == 0) return present;
    // The occupancy query over-reports on some cards, and the workers that do not fit never come.
    for (u64 last_arrival = platform::nanoseconds();
         present < link.launched_workers && platform::nanoseconds() - last_arrival < 200 * millisecond;) {
        platform::pause(10 * microsecond);
        const u32 now_present = load<order::relaxed, scope::device>(link.checked_in);
        if (now_present != present) last_arrival = platform::nanoseconds();
        present = now_present;
    }
    store<order::relaxed, scope::device>(link.settled_workers, present);
    return present;
}

/// Giving way is a last resort: the waiter underneath cannot go on until the thread on top has ended. That
/// all workers are counted as blocked is not enough, as one may have been woken and not looked yet. So there
/// is a roll call: each answers once it has seen the full count and then polled in vain.
///
/// roll_call bits | meaning
/// 63..32         | the round, which any worker ends by going on
/// 31             | a worker is looking for a thread to run
/// 30..16         | answers in this round
/// 15..0          | blocked workers
class blocked_worker {
public:
    /// Does nothing if a sibling lane has already counted this worker.
    __device__ void enter(worker_context& worker) {
        if (compare_exchange<order::acquire, scope::wave>(worker.has_blocked_lane, 0, 1) != 0) return;
        worker_ = &worker;
        round_ =
            static_cast<u32>(fetch_add<order::release, scope::device>(scheduler().roll_call, 1) >> 32) - 1;
    }

    __device__ bool has_entered() const { return worker_ != nullptr; }

    __device__ void leave() {
        if (worker_ == nullptr) return;
        // The new round comes last, so that whoever's answer is erased here will answer again.
        fetch_sub<order::relaxed, scope::device>(scheduler().roll_call, 1);
        fetch_and<order::relaxed, scope::device>(scheduler().roll_call, ~answers);
        fetch_add<order::relaxed, scope::device>(scheduler().roll_call, bit(32));
        if (has_notice_) store<order::relaxed, scope::system>(notice().waited_ms, 0);
        store<order::release, scope::wave>(worker_->has_blocked_lane, 0);
        *this = {};
    }

    /// Call after each poll that fails. True if every worker is proven to be blocked.
    __device__ HIPTHREADS_OUTLINED bool answer_roll_call() {
        u64& roll_call = scheduler().roll_call;
        const u64 seen = load<order::relaxed, scope::device>(roll_call);
        const u32 workers = settled_workers();
        if ((seen & blocked) < workers) return false;
        if (static_cast<u32>(seen >> 32) != round_) {
            // The next poll must see all that the others did before they blocked.
            acquire_after<scope::device>(roll_call);
            round_ = static_cast<u32>(seen >> 32);
            has_answered_ = false;
        } else if (!has_answered_) {
            round_ = static_cast<u32>(fetch_add<order::relaxed, scope::device>(roll_call, bit(16)) >> 32);
            has_answered_ = true;
        }
        return (seen & answers) >> 16 >= workers && (seen & looking) == 0;
    }

    /// After a full roll call. One worker gets a thread, and is then no longer blocked.
    __device__ HIPTHREADS_OUTLINED thread_frame* take_queued_thread() {
        if (!may_give_way(*worker_)) return nullptr;
        u64& roll_call = scheduler().roll_call;
        const u64 seen = fetch_or<order::acquire, scope::device>(roll_call, looking);
        if ((seen & looking) != 0) return nullptr;
        const bool is_same_round =
            static_cast<u32>(seen >> 32) == round_ && (seen & blocked) >= settled_workers();
        thread_frame* const thread = is_same_round ? scheduler().take_queued_thread() : nullptr;
        if (thread != nullptr) leave();
        fetch_and<order::release, scope::device>(roll_call, ~looking);
        return thread;
    }

    /// The host decides from these notices whether the program has stalled.
    __device__ HIPTHREADS_OUTLINED void post_notice(const wait_site& site, u64 waited) {
        if (!has_notice_) describe(site);
        has_notice_ = true;
        const u32 busy = busy_workers();
        if ((load<order::relaxed, scope::device>(scheduler().roll_call) & blocked) >= busy) take_census();
        store<order::relaxed, scope::system>(notice().busy_workers, busy);
        store<order::release, scope::system>(notice().waited_ms,
                                             static_cast<u32>(smaller(waited / millisecond, low_bits(32))));
    }

private:
    static constexpr u64 blocked = 0xffff;
    static constexpr u64 answers = 0x7fff'0000;
    static constexpr u64 looking = 0x8000'0000;

    __device__ static wait_notice& notice() { return scheduler().notices[worker_index()]; }

    __device__ void describe(const wait_site& site) const {
        wait_notice& out = notice();
        store<order::relaxed, scope::system>(out.kind, static_cast<u32>(site.kind));
        store<order::relaxed, scope::system>(out.line, site.where.line);
        store<order::relaxed, scope::system>(out.object, reinterpret_cast<u64>(site.object));
        store<order::relaxed, scope::system>(out.threads_beneath, worker_->threads_beneath);
        const char* path = end_of(site.where.file, sizeof out.file - 1);
        for (u32& word : out.file) {
            u32 characters = 0;
            for (u32 shift = 0; shift < 32 && *path != '\0'; shift += 8) {
                characters |= u32{static_cast<unsigned char>(*path++)} << shift;
            }
            store<order::relaxed, scope::system>(word, characters);
            if (characters == 0) break;
        }
    }

    /// Counts the queued threads. It reads the whole queue, so one worker does it, twice a second.
    __device__ static void take_census() {
        scheduler_link& link = scheduler();
        const u64 now = platform::nanoseconds();
        const u64 last = load<order::relaxed, scope::device>(link.last_census);
        if (now < last + 500 * millisecond) return;
        if (compare_exchange<order::relaxed, scope::device>(link.last_census, last, now) != last) return;
        u32 queued = 0;
        for (u32 slab = load<order::relaxed, scope::device>(link.slabs_in_use); slab-- > 0;) {
            queued += static_cast<u32>(__popcll(load<order::relaxed, scope::device>(link.queued[slab])));
        }
        store<order::relaxed, scope::system>(*link.queued_on_device, queued);
    }

    worker_context* worker_ = nullptr;
    u32 round_ = 0;
    bool has_answered_ = false;
    bool has_notice_ = false;
};

}  // namespace hipthreads::detail
