// Thread storage: slabs of 64 blocks, for records, results, seats and saved stacks.
#pragma once

#include "../protocol/kernels.h"

namespace hipthreads::detail {

/// A worker claims all the free blocks of one slab at a time, and looks for another when they run out: first
/// among those that are hinted to have room again, then a fresh one. The host adds fresh ones ahead of need.
class slab_pool {
public:
    /// What one allocation can hold.
    static constexpr u32 largest = slab_size - block_size;

    __device__ static u32 size_in_blocks(std::size_t size) {
        return static_cast<u32>((size + block_size - 1) / block_size);
    }

    __device__ static bool has_run(const slab_claim& claim, u32 count) {
        return runs_in(claim.spare, count) != 0;
    }

    /// Takes `count` spare blocks in a row, which there must be, and returns the first.
    __device__ static u32 take_run(slab_claim& claim, u32 count) {
        const u32 first = lowest_bit(runs_in(claim.spare, count));
        claim.spare &= ~(low_bits(count) << first);
        return first;
    }

    __device__ void set_up(const scheduler_setup& setup) {
        *this = slab_pool();
        order_ = &setup.box->storage;
        hints_ = setup.tables.slabs_with_room;
        segments_ = setup.tables.segments;
        most_ = setup.shape.most_slabs;
        learn_of_grants();
    }

    /// Claims the blocks of a slab that are free. Returns them.
    __device__ static u64 claim_free(slab& own) {
        return ~fetch_or<order::acquire, scope::device>(own.used, ~u64{0});
    }

    __device__ void release(slab& own, u64 blocks) {
        const u64 used = fetch_and<order::release, scope::device>(own.used, ~blocks);
        HIPTHREADS_INVARIANT((used & blocks) == blocks);
        const u32 before = count_bits(~used);
        const u32 after = before + count_bits(blocks);
        if (after >= worthwhile && (before < worthwhile || after == blocks_per_slab - 1)) hint(own.number);
    }

    /// A claim on another slab, with `count` spare blocks in a row. It has no home if there is no room. The
    /// search goes on from the slab at `cursor`.
    __device__ slab_claim claim_another(u32 count, u32& cursor) {
        constexpr u32 few = 4;
        slab_claim claim = claim_hinted(count, few, cursor);
        if (claim.home == nullptr) claim = claim_fresh();
        return claim.home != nullptr ? claim : claim_hinted(count, slabs_in_use(), cursor);
    }

    /// What to tell the user when there is no room.
    __device__ const char* advice() const {
        if (load<order::relaxed, scope::device>(has_host_been_silent_) != 0) {
            return "thread storage is used up, and the host could not add to it; a call such as cudaFree "
                   "holds that up, so join the threads before it";
        }
        return load<order::relaxed, scope::system>(order_->is_capped) != 0
                   ? "thread storage is used up; raise HIPTHREADS_THREAD_STORAGE, or join threads before "
                     "making more"
                   : "the device has no memory left for threads; join some before making more";
    }

private:
    /// Free blocks.
    static constexpr u32 worthwhile = 16;

    /// The blocks at which `count` set bits start.
    __device__ static u64 runs_in(u64 bits, u32 count) {
        for (u32 length = 1; length < count;) {
            const u32 step = smaller(length, count - length);
            bits &= bits >> step;
            length += step;
        }
        return bits;
    }

    __device__ u32 granted() const { return load<order::acquire, scope::device>(granted_); }
    __device__ u32 slabs_in_use() const {
        return smaller(load<order::relaxed, scope::device>(next_fresh_), granted());
    }

    __device__ slab& slab_at(u32 number) const {
        const u64 segment = load<order::relaxed, scope::device>(segments_[number / slabs_per_segment]);
        return *reinterpret_cast<slab*>(segment + u64{number % slabs_per_segment} * slab_size);
    }

    __device__ void hint(u32 number) {
        const u64 own = bit(number % 64);
        if ((fetch_or<order::release, scope::device>(hints_[number / 64], own) & own) == 0)
            fetch_add<order::relaxed, scope::device>(hint_count_, 1);
    }

    /// Looks at `tries` hinted slabs at most, and at 64 words of hints for each.
    __device__ slab_claim claim_hinted(u32 count, u32 tries, u32& next) {
        const u32 words = (slabs_in_use() + 63) / 64;
        for (u32 looks = smaller(words + tries, 64 * tries); looks != 0 && tries != 0 && words != 0;
             --looks) {
            if (static_cast<int>(load<order::relaxed, scope::device>(hint_count_)) <= 0) break;
            next %= 64 * words;
            const u64 hinted = load<order::relaxed, scope::device>(hints_[next / 64]) & ~low_bits(next % 64);
            const u32 number = next / 64 * 64 + (hinted != 0 ? lowest_bit(hinted) : 63);
            next = number + 1;
            const u64 own = bit(number % 64);
            if (hinted == 0 ||
                (fetch_and<order::acquire, scope::device>(hints_[number / 64], ~own) & own) == 0)
                continue;
            fetch_sub<order::relaxed, scope::device>(hint_count_, 1);
            slab& found = slab_at(number);
            const u64 spare = claim_free(found);
            if (runs_in(spare, count) != 0) return {&found, spare};
            release(found, spare);
            --tries;
        }
        return {};
    }

    __device__ slab_claim claim_fresh() {
        constexpr u64 patience = 10'000 * millisecond;
        u32 number = fetch_add<order::relaxed, scope::device>(next_fresh_, 1);
        if (number >= most_) {
            fetch_sub<order::relaxed, scope::device>(next_fresh_, 1);
            number = most_;
        }
        if (number + number / 32 >= granted())
            ask_for(smaller(number + number / 16 + slabs_per_segment, most_ + 1));
        for (const u64 start = platform::nanoseconds(); number >= granted();
             platform::pause(20 * microsecond)) {
            const bool is_answered = load<order::acquire, scope::system>(order_->answered) > number;
            const bool is_late = platform::nanoseconds() - start > patience;
            if (is_late) store<order::relaxed, scope::device>(has_host_been_silent_, 1);
            if (learn_of_grants() <= number && (is_answered || is_late)) return {};
            // Stores from two workers may have arrived out of order.
            store<order::relaxed, scope::system>(order_->wanted, load<order::relaxed, scope::device>(asked_));
        }
        slab& fresh = slab_at(number);
        fresh.number = number;
        store<order::relaxed, scope::device>(fresh.queued, 0);
        store<order::relaxed, scope::device>(fresh.listed, 0);
        store<order::release, scope::device>(fresh.used, ~u64{0});
        return {&fresh, ~u64{1}};
    }

    __device__ void ask_for(u32 slabs) {
        if (fetch_max<order::relaxed, scope::device>(asked_, slabs) < slabs)
            store<order::relaxed, scope::system>(order_->wanted, slabs);
        learn_of_grants();
    }

    __device__ HIPTHREADS_OUTLINED u32 learn_of_grants() {
        const u32 known = granted();
        const u32 now_granted = load<order::acquire, scope::system>(order_->granted);
        for (u32 segment = known / slabs_per_segment;
             known < now_granted && segment * slabs_per_segment < now_granted; ++segment) {
            store<order::relaxed, scope::device>(segments_[segment], order_->segments[segment]);
        }
        fetch_max<order::release, scope::device>(granted_, now_granted);
        return now_granted;
    }

    storage_order* order_;
    u64* hints_;
    u64* segments_;
    u32 most_;
    u32 has_host_been_silent_;
    alignas(128) u32 granted_;
    u32 asked_;
    alignas(128) u32 next_fresh_;
    alignas(128) u32 hint_count_;
};

}  // namespace hipthreads::detail
