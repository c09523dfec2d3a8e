// The keeper orders more workers here, and the host turns each order into an extra launch.
#pragma once

#include "state.h"

namespace hipthreads::detail {

/// One long thread keeps its launch's slot busy, and there are only so many. So the pool must never be short
/// with no slot free. The last free one gets a block for every worker, and until another is free again, no
/// block ends unless its whole launch does.
///
/// On AMD a launch holds the stacks of all its blocks until the last has ended, and two launches of a whole
/// pool would take twice the memory. So there only one launch at a time is large, and while that lasts the
/// same rule keeps every block.
class growth {
public:
    /// Orders workers for the `waiting` threads that have none.
    __device__ void grow(u32 waiting, u32 present, u64 now) {
        constexpr u64 patience = 2 * millisecond;  // A launch may be stuck behind the user's work.
        constexpr u32 headroom = 4;
        constexpr u32 largest_step = 48;  // A pool from many launches is spread unevenly over the GPU.
        const scheduler_shape& shape = state().shape;
        state().workers.call_reserves();
        last_demand_ = now;
        const u32 free = static_cast<u32>(low_bits(shape.extra_launches + 1)) & ~1U & ~alive_;
        if (free == 0 || (now < last_order_ + patience && !has_arrived(newest_))) return;

        const u32 wanted = headroom * (present + smaller(waiting, shape.workers));
        const bool is_last = count_bits(free) == 1;
        const bool wants_all = is_last || wanted > smaller(shape.workers, largest_step);
        // A large launch lacks only the workers' numbers that small ones held when it came.
        const u32 size = !wants_all ? wanted : large_ != 0 ? largest_step : shape.workers;
        if (shape.launches_hold_stacks && size > largest_step) large_ = lowest_bit(free);
        if (is_last || large_ != 0) {
            keeps_blocks_ = true;
            // The acquire lets the new launch find the numbers free whose blocks have ended.
            for_each_alive([](launch_slot& each) {
                fetch_and<order::acquire, scope::device>(each.word, ~launch_slot::may_end);
            });
        }
        newest_ = lowest_bit(free);
        alive_ |= static_cast<u32>(bit(newest_));
        last_order_ = now;
        ordered_[newest_] += launch_size_for(size - smaller(size, shape.resident_workers));
        store<order::relaxed, scope::device>(slot_at(newest_).word,
                                             is_last || large_ != 0 ? 0 : launch_slot::may_end);
        state().port.ask([this](device_request& request) {
            request.blocks[newest_] = ordered_[newest_];
            return true;
        });
    }

    /// Each launch of the scheduler calls this. Some blocks of a large launch may have ended with the
    /// scheduler's last launch, so it no longer has one for every worker.
    __device__ void dismiss_large_launch() {
        if (large_ != 0)
            fetch_or<order::relaxed, scope::device>(slot_at(take(large_)).word, launch_slot::is_over);
    }

    /// Notes the launches that have ended, and lets the others go as far as the rule allows.
    __device__ void shrink(u64 now) {
        u32 lasting = 0;
        for (u32 left = alive_; left != 0; left &= left - 1) {
            const u32 index = lowest_bit(left);
            launch_slot& each = slot_at(index);
            const u32 word = load<order::relaxed, scope::device>(each.word);
            if (load<order::acquire, scope::device>(each.ended) == ordered_[index]) {
                alive_ &= ~static_cast<u32>(bit(index));
                if (index == large_) large_ = 0;
            } else if ((word & launch_slot::is_over) == 0) {
                ++lasting;
                if ((word & ~launch_slot::may_end) == 0 && now >= last_demand_ + idle_time)
                    compare_exchange<order::relaxed, scope::device>(each.word, word,
                                                                    word | launch_slot::is_over);
            }
        }
        const bool keeps_blocks = lasting == state().shape.extra_launches || large_ != 0;
        if (replace(keeps_blocks_, keeps_blocks) && !keeps_blocks)
            for_each_alive([](launch_slot& each) {
                fetch_or<order::relaxed, scope::device>(each.word, launch_slot::may_end);
            });
    }

private:
    __device__ static launch_slot& slot_at(u32 index) { return state().workers.slot_at(index); }

    __device__ bool has_arrived(u32 index) const {
        return index == 0 || load<order::relaxed, scope::device>(slot_at(index).started) == ordered_[index];
    }

    template <class Change> __device__ void for_each_alive(Change change) {
        for (u32 left = alive_; left != 0; left &= left - 1) change(slot_at(lowest_bit(left)));
    }

    u32 ordered_[most_extra_launches + 1];
    u32 alive_;  ///< It has a bit for each slot.
    u32 newest_;
    u32 large_;  ///< This is the slot of the large launch where there may be only one, or else 0.
    bool keeps_blocks_;
    u64 last_order_;
    u64 last_demand_;
};

}  // namespace hipthreads::detail
