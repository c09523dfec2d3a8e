// Thread storage is made of slabs of 64 blocks, which hold records, results, seats and saved stacks.
#pragma once

#include "../protocol/kernels.h"
#include "host_port.h"
#include "slab_set.h"

namespace hipthreads::detail {

/// A worker claims all the free blocks of one slab at a time, and looks for another when they run out: first
/// among those that are hinted to have room again, then a fresh one. The host adds fresh ones ahead of need.
class slab_pool {
public:
    /// One allocation can hold this many bytes.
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

    __device__ void set_up(const scheduler_setup& setup, host_port& port) {
        *this = slab_pool();
        box_ = setup.box;
        port_ = &port;
        with_room_.set_up(setup.tables.slabs_with_room);
        segments_ = setup.tables.segments;
        most_ = setup.shape.most_slabs;
        patience_ = larger(setup.time_for_hip, 10'000 * millisecond);
        accept({setup.shape.first_slabs, 0, 0});
    }

    __device__ u32 slabs_in_use() const {
        return smaller(load<order::relaxed, scope::device>(next_fresh_), granted());
    }

    __device__ slab& slab_at(u32 number) const {
        const u64 segment = load<order::relaxed, scope::device>(segments_[number / slabs_per_segment]);
        return *reinterpret_cast<slab*>(segment + u64{number % slabs_per_segment} * slab_size);
    }

    /// Claims the blocks of a slab that are free, and returns them.
    __device__ static u64 claim_free(slab& own) {
        return ~fetch_or<order::acquire, scope::device>(own.used, ~u64{0});
    }

    __device__ void release(slab& own, u64 blocks) {
        const u64 used = fetch_and<order::release, scope::device>(own.used, ~blocks);
        HIPTHREADS_INVARIANT((used & blocks) == blocks);
        const u32 before = count_bits(~used);
        const u32 after = before + count_bits(blocks);
        if (after >= worthwhile && (before < worthwhile || after == blocks_per_slab - 1))
            with_room_.add(own.number);
    }

    /// Returns a claim on another slab, with `count` spare blocks in a row. Its `home` is null if there is no
    /// room. The search goes on from the slab at `cursor`.
    __device__ slab_claim claim_another(u32 count, u32& cursor) {
        constexpr u32 few = 4;
        slab_claim claim = claim_hinted(count, few, cursor);
        if (claim.home == nullptr) claim = claim_fresh();
        return claim.home != nullptr ? claim : claim_hinted(count, slabs_in_use(), cursor);
    }

    /// Returns what to tell the user when there is no room.
    __device__ const char* advice() const {
        if (load<order::relaxed, scope::device>(has_host_been_silent_) != 0) {
            return "thread storage is used up, and the host could not add to it; a call such as cudaFree "
                   "holds that up, so join the threads before it";
        }
        return load<order::relaxed, scope::device>(is_capped_) != 0
                   ? "thread storage is used up; raise HIPTHREADS_THREAD_STORAGE, or join threads before "
                     "making more"
                   : "the device has no memory left for threads; join some before making more";
    }

private:
    /// A slab is hinted to have room once it has this many free blocks.
    static constexpr u32 worthwhile = 16;

    /// Returns the positions at which `count` set bits in a row start.
    __device__ static u64 runs_in(u64 bits, u32 count) {
        for (u32 length = 1; length < count;) {
            const u32 step = smaller(length, count - length);
            bits &= bits >> step;
            length += step;
        }
        return bits;
    }

    __device__ u32 granted() const { return load<order::acquire, scope::device>(granted_); }

    /// Looks at `tries` slabs at most, and at 64 words of the set for each.
    __device__ slab_claim claim_hinted(u32 count, u32 tries, u32& cursor) {
        const u32 end = slabs_in_use();
        for (u32 looks = smaller((end + 63) / 64 + tries, 64 * tries); tries != 0; --tries) {
            const u32 number = with_room_.take(end, cursor, looks);
            if (number == slab_set::none) break;
            slab& found = slab_at(number);
            const u64 spare = claim_free(found);
            if (runs_in(spare, count) != 0) return {&found, spare};
            release(found, spare);
        }
        return {};
    }

    __device__ slab_claim claim_fresh() {
        u32 number = fetch_add<order::relaxed, scope::device>(next_fresh_, 1);
        if (number >= most_) {
            fetch_sub<order::relaxed, scope::device>(next_fresh_, 1);
            number = most_;
        }
        // Small storage grows by half. Large storage grows by a sixteenth, since all of the step may go
        // unused.
        const u32 step = larger(number / 16, smaller(number / 2, 2 * slabs_per_segment));
        if (number + step / 2 >= granted() && !wait_for_slab(number, step)) return {};
        slab& fresh = slab_at(number);
        fresh.number = number;
        store<order::relaxed, scope::device>(fresh.queued, 0);
        store<order::relaxed, scope::device>(fresh.listed, 0);
        store<order::relaxed, scope::device>(fresh.used, ~u64{0});
        return {&fresh, ~u64{1}};
    }

    /// Asks for more slabs ahead of need. Returns false if the host cannot add the slab of that number.
    __device__ HIPTHREADS_OUTLINED bool wait_for_slab(u32 number, u32 step) {
        // An earlier refusal does not count, since the user may have freed memory in the meantime.
        const u32 needed =
            number < granted() ? 0 : larger(number, load<order::relaxed, scope::device>(answered_)) + 1;
        for (const u64 start = platform::nanoseconds();; platform::pause(20 * microsecond)) {
            const u64 now = platform::nanoseconds();
            // Of the thousands that may wait here, one looks at the port every 16 microseconds.
            if (fetch_max<order::relaxed, scope::device>(last_look_, now >> 14) < now >> 14)
                look_at_port(number, step, needed);
            const bool is_answered = load<order::acquire, scope::device>(answered_) >= needed;
            if (number < granted()) return true;
            if (is_answered) return false;
            if (now - start > patience_) break;
        }
        store<order::relaxed, scope::device>(has_host_been_silent_, 1);
        return false;
    }

    __device__ HIPTHREADS_OUTLINED void look_at_port(u32 number, u32 step, u32 needed) {
        port_->ask([&](device_request& request) {
            const bool needs_more =
                request.slabs < needed || request.slabs <= smaller(number + step / 2, most_);
            if (needs_more) request.slabs = larger(smaller(number + step, most_) + 1, needed);
            return needs_more;
        });
        port_view view{};
        port_->tend(view);
        accept(view.answer.storage);
    }

    __device__ void accept(storage_grant grant) {
        const u32 known = granted();
        for (u32 segment = known / slabs_per_segment;
             known < grant.slabs && segment * slabs_per_segment < grant.slabs; ++segment)
            store<order::relaxed, scope::device>(segments_[segment],
                                                 platform::peek(&box_->segments[segment]));
        fetch_max<order::release, scope::device>(granted_, grant.slabs);
        fetch_max<order::relaxed, scope::device>(is_capped_, grant.is_capped);
        fetch_max<order::release, scope::device>(answered_, grant.answered);
    }

    const mailbox* box_;
    host_port* port_;
    u64* segments_;
    u64 patience_;
    u32 most_;
    u32 is_capped_;
    u32 has_host_been_silent_;
    alignas(128) u32 granted_;
    u32 answered_;
    alignas(128) u64 last_look_;
    alignas(128) u32 next_fresh_;
    slab_set with_room_;
};

}  // namespace hipthreads::detail
