// The pool knows which workers there are, and lets a block become a worker and stop being one.
#pragma once

#include "own_worker.h"

namespace hipthreads::detail {

struct head_count {
    __device__ static head_count now() {
        const u64 word = load<order::acquire, scope::device>(scheduler().workers);
        return {static_cast<u32>(word), static_cast<u32>(word >> 32)};
    }

    __device__ bool are_all_idle() const { return idle == present; }

    u32 idle;
    u32 present;
};

/// A slot has one launch at a time, since its stream takes no other until the last block has ended.
struct alignas(128) launch_slot {
    // The keeper sets these flags of `word`. The rest of it counts the launch's workers.
    static constexpr u32 may_end = 1 << 30;  ///< A block ends when it has checked out.
    static constexpr u32 is_over = 1 << 29;  ///< The launch has no worker, and takes none.

    u32 word;
    // These count the blocks of all the launches on the slot's stream.
    u32 started;
    u32 ended;
};

/// Each block stands for one worker's number, and checks in if no other block is that worker already. A block
/// that has checked out either ends, or waits in reserve for the keeper's call.
///
/// Slot 0 has the scheduler's own launch, with the keeper and the resident workers. growth.h decides about
/// the extra launches in the other slots.
class worker_pool {
public:
    __device__ void set_up(u32* is_present) {
        *this = worker_pool();
        is_present_ = is_present;
        launch_ = closed_launch_ = left_launch_ = first_launch - 1;
    }

    __device__ launch_slot& slot_at(u32 index) { return slots_[index]; }

    /// Returns the number of the scheduler's own launch.
    __device__ u32 launch() const { return load<order::relaxed, scope::device>(launch_); }
    __device__ void begin(u32 launch) {
        store<order::relaxed, scope::device>(launch_, launch);
        store<order::relaxed, scope::device>(scheduler().is_open, 1);
    }

    __device__ bool has_left() const { return is_past(left_launch_); }
    __device__ void leave() { store<order::relaxed, scope::device>(left_launch_, own_worker().launch); }

    /// In a closed pool each worker checks out between two threads. Once none is present, none can check in.
    __device__ bool is_closed() const {
        const bool is_left = has_left();  // Both loads are in flight together.
        return is_past(closed_launch_) || is_left;
    }
    __device__ void close() {
        store<order::relaxed, scope::device>(closed_launch_, own_worker().launch);
        platform::full_fence();
    }
    __device__ void reopen() {
        store<order::relaxed, scope::device>(closed_launch_, own_worker().launch - 1);
        call_reserves();
    }

    __device__ void call_reserves() { fetch_add<order::release, scope::device>(calls_, 1); }

    /// While this holds, no worker leaves for want of work.
    __device__ bool keeps_idle_workers() const {
        return load<order::relaxed, scope::device>(keeps_idle_workers_) != 0;
    }
    __device__ void keep_idle_workers(bool is_on) {
        if (is_on != keeps_idle_workers()) store<order::relaxed, scope::device>(keeps_idle_workers_, is_on);
    }

    // A block calls these. They return false if it is to end, and have then counted it as ended.

    __device__ bool arrive() {
        fetch_add<order::relaxed, scope::device>(own_slot().started, 1);
        return wait_for_call(true);
    }

    __device__ bool check_out_until_called() {
        // The worker's number is freed first: a launch that the keeper orders after this one's last `may_end`
        // must get it.
        store<order::release, scope::device>(is_present_[own_worker().index], 0);
        count_out();
        return wait_for_call(own_worker().slot == 0);  // It may have missed the call of `reopen`.
    }

private:
    static constexpr u64 one_present = bit(32);

    __device__ launch_slot& own_slot() { return slots_[own_worker().slot]; }

    __device__ static bool is_past(const u32& launch) {
        return static_cast<int>(load<order::relaxed, scope::device>(launch) - own_worker().launch) >= 0;
    }

    __device__ void count_out() {
        if (own_worker().slot != 0) fetch_sub<order::release, scope::device>(own_slot().word, 1);
        fetch_sub<order::release, scope::device>(scheduler().workers, one_present);
    }

    enum class entry { granted, closed, number_is_taken };

    /// A resident worker has its number to itself. It skips the accesses that claim one, since the first
    /// thread waits for it.
    __device__ entry try_to_check_in() {
        const bool is_resident = own_worker().slot == 0;
        const u32 word = is_resident ? 0 : fetch_add<order::relaxed, scope::device>(own_slot().word, 1);
        fetch_add<order::relaxed, scope::device>(scheduler().workers, one_present);
        platform::full_fence();
        const bool is_open = (word & launch_slot::is_over) == 0 && !is_closed();
        if (is_open &&
            (is_resident || exchange<order::acquire, scope::device>(is_present_[own_worker().index], 1) == 0))
            return entry::granted;
        count_out();
        return is_open ? entry::number_is_taken : entry::closed;
    }

    __device__ HIPTHREADS_OUTLINED bool wait_for_call(bool is_called) {
        // A resident worker waits here only while the keeper asks to leave, and a new thread may end that.
        const u32 rest = own_worker().slot == 0 ? microsecond : 20 * microsecond;
        for (u32 heard = load<order::relaxed, scope::device>(calls_);; platform::pause(rest)) {
            const entry result = is_called ? try_to_check_in() : entry::closed;
            if (result == entry::granted) return true;
            const u32 word = load<order::relaxed, scope::device>(own_slot().word);
            if (result == entry::number_is_taken ||
                (word & (launch_slot::may_end | launch_slot::is_over)) != 0 || has_left())
                break;
            const u32 calls = load<order::relaxed, scope::device>(calls_);
            is_called = replace(heard, calls) != calls;
        }
        fetch_add<order::release, scope::device>(own_slot().ended, 1);
        return false;
    }

    u32* is_present_;
    alignas(128) u32 launch_;
    u32 closed_launch_;
    u32 left_launch_;
    u32 keeps_idle_workers_;
    alignas(128) u32 calls_;
    launch_slot slots_[most_extra_launches + 1];
};

}  // namespace hipthreads::detail
