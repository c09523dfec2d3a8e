// The worklist, for a kernel's waves and for a team of threads.
#pragma once

#include <hip/__algorithm/bands.h>
#include <hip/__algorithm/range.h>

namespace hipthreads::detail {

/// The waves of a loop or a worklist share this state. All-zero bytes are a new one.
struct range_state {
    alignas(128) u64 next;
    alignas(128) u64 settled;
    alignas(128) u32 is_cancelled;
};

/// One wave's part in a worklist.
///
/// The wave works in rounds, in which each lane runs one of the newest items of its pile, or else one of the
/// range. So memory follows the depth of a search. While the wave has items for more than a round and others
/// are idle, it deals its items among itself and some of those: that divides the work under the items too.
///
/// Each item of the range and each gift is a debt. A wave that runs out of work settles all that it has taken
/// on, and the one that settles the last knows that no wave has any work.
///
/// A `Sharing` is a `kernel_sharing`, or has the same members for threads. If the items are for whole blocks
/// of `Lanes`, this is the part of a block's first wave, and a round has one item.
template <class Start, form Form, class Sharing, u32 Lanes = by_lane> class worklist {
    using item = item_of<Start>;
    static_assert(std::is_trivially_copyable_v<item> && sizeof(item) <= 1024 && alignof(item) <= 128,
                  "the items of a hip::feeder are trivially copyable, and of at most 1,024 bytes");

    static constexpr bool has_priorities = Form == form::with_priorities;

    /// Added to a gift, which is the address of a detached pile.
    static constexpr u64 is_unsorted = 2;

public:
    /// The gift that has a wave look in the range.
    static constexpr u64 from_range = 0;

    using entry = std::conditional_t<has_priorities, prioritized<item>, item>;
    using feeder_type = std::conditional_t<has_priorities, priority_feeder<item>, feeder<item>>;

    /// `order` is null without priorities.
    __device__ worklist(const Sharing& sharing, range_state& shared, bands* order, wave_piles& own,
                        const Start& first, u64 count)
        : sharing_(sharing), shared_(shared), bands_(order), own_(own), first_(first), count_(count) {}

    /// Any lane of the block may call this, while no lane adds. The feeder lasts for one round.
    __device__ feeder_type make_feeder() const { return {shared_.is_cancelled, own_, Lanes != by_lane}; }

    __device__ static item& item_of_entry(entry& whole) { return const_cast<item&>(detail::item_in(whole)); }

    // The rest is for the whole wave.

    __device__ __forceinline__ void start(u64 gift) {
        if (threadIdx.x == 0) {
            own_.supply = {sharing_.pool(), 0, 0, {}};
            own_.near_items.set_up(own_.supply);
            own_.far_items = own_.later = own_.near_items;
            own_.highest = own_.inverted_lowest = 0;
        }
        sync_wave<Lanes>();
        gift_ = gift;
    }

    /// Gives the first lanes an entry each, and returns how many. After 0, the wave has no more to do.
    __device__ __forceinline__ u32 next_round(item_bytes<entry>& own) {
        for (; gift_ != kernel_sharing::over; gift_ = next_gift()) {
            if (gift_ != is_received) receive(detail::replace(gift_, u64{is_received}));
            if (const u32 taken = fill_round(own)) return taken;
        }
        return 0;
    }

    /// After that, unless the chunks go with the workspace.
    __device__ static void release_chunks(const Sharing& sharing, wave_piles& own) {
        piles::drop(sharing, own.near_items);
        if (threadIdx.x == 0) own.supply.release_spares(sharing, pile_writer<entry>::chunk_size);
    }

    /// When a block's task has ended: its calls of `add_after` take effect, with one release for all.
    __device__ __forceinline__ void count_down_deferred() {
        if constexpr (!has_priorities) {
            if (own_.later.size == 0) return;
            platform::release_fence();
            item_bytes<deferred<item>> call{};
            while (const u32 taken = piles_of<deferred<item>, Lanes>::pop(sharing_, own_.later,
                                                                          wave_width<Lanes>(), call)) {
                pile_writer<item> to_near(own_.near_items);
                sync_wave<Lanes>();
                if (threadIdx.x < taken && take_last(*call.get().missing, call.get().where))
                    to_near.push(call.get().item);
                sync_wave<Lanes>();
            }
        }
    }

private:
    using piles = piles_of<entry, Lanes>;

    /// This value takes the place of a gift that has been received.
    static constexpr u64 is_received = 4;

    __device__ static u32 round_size() { return Lanes == by_lane ? platform::wave_size() : 1; }

    __device__ __forceinline__ void receive(u64 gift) {
        has_range_ = gift == from_range;
        if (has_range_) return;
        ++debt_;
        if constexpr (has_priorities) {
            learn_of_band();
            if ((gift & is_unsorted) != 0) return sort(reinterpret_cast<chunk*>(gift - is_unsorted));
        }
        piles::drop(sharing_, own_.near_items);
        if (threadIdx.x == 0) own_.near_items.attach(reinterpret_cast<chunk*>(gift));
        sync_wave<Lanes>();
    }

    /// As `next_round`, but with the work that the wave has.
    __device__ __forceinline__ u32 fill_round(item_bytes<entry>& own) {
        // It is looked at last, so that the wave need not wait for this load.
        const u32 is_cancelled = load<order::relaxed, scope::device>(shared_.is_cancelled);
        while (own_.near_items.size > round_size() && give_shares()) {
        }
        u32 taken = piles::pop(sharing_, own_.near_items, round_size(), own);
        if (taken < round_size() && has_range_) taken += take_from_range(taken, own);
        tally_.ran += taken;
        if (lanes_where<Lanes>(is_cancelled != 0) == 0) return taken;
        drop_all();
        return 0;
    }

    /// Gives items to the lanes from `first_lane` on, and returns how many lanes got one.
    __device__ __forceinline__ u32 take_from_range(u32 first_lane, item_bytes<entry>& own) {
        if (next_ == end_) claim_batch(batch_size(count_, sharing_.size(), round_size()));
        const auto taken = static_cast<u32>(smaller<u64>(end_ - next_, round_size() - first_lane));
        if (threadIdx.x - first_lane < taken) {
            detail::with_item(first_, next_ + (threadIdx.x - first_lane), [&](const item& found) {
                if constexpr (has_priorities) {
                    ::new (static_cast<void*>(own.bytes)) entry{found, 0};
                } else {
                    ::new (static_cast<void*>(own.bytes)) entry(found);
                }
            });
        }
        next_ += taken;
        sync_wave<Lanes>();
        return taken;
    }

    __device__ void claim_batch(u64 size) {
        next_ = smaller(count_, from_lane_0<Lanes>([&] {
                            // Most waves of a small worklist find nothing, and need not queue for that.
                            if (load<order::relaxed, scope::device>(shared_.next) >= count_) return count_;
                            return fetch_add<order::relaxed, scope::device>(shared_.next, size);
                        }));
        end_ = smaller(next_ + size, count_);
        debt_ += end_ - next_;
        has_range_ = next_ != end_;
        if constexpr (Sharing::starts_alone) {
            if (threadIdx.x < 2 && end_ + threadIdx.x * size < count_ && sharing_.claim_taker())
                sharing_.give(from_range);
            sync_fibers(whole_wave<Lanes>());
        }
    }

    /// Returns false if no wave is idle. A gift takes as long as several rounds, so work that grows from a
    /// few items should reach all waves in few steps. After that a wave gives half, since small shares would
    /// only keep the waves busy with gifts.
    __device__ __forceinline__ bool give_shares() {
        if (is_spreading_) is_spreading_ = from_lane_0<Lanes>([&] { return sharing_.is_spreading(); }) != 0;
        const u32 most = is_spreading_ ? smaller(own_.near_items.size - 1, u32{wave_piles::most_gifts}) : 1;
        const bool gives = threadIdx.x < most && sharing_.claim_taker(threadIdx.x);
        const lane_mask givers = lanes_where<Lanes>(gives);
        if (givers == 0) return false;
        pile& gift = own_.gifts[gives ? rank_in(givers) : 0];
        if (gives) gift.set_up(own_.supply);
        piles::deal(sharing_, piles::detach(own_.near_items), own_.supply,
                    [this, takers = count_bits(givers)](const entry& /*dealt*/, u32 index) -> pile& {
                        const u32 share = index % (takers + 1);
                        return share == 0 ? own_.near_items : own_.gifts[share - 1];
                    });
        if (gives) give(reinterpret_cast<u64>(gift.detach()));
        sync_fibers(whole_wave<Lanes>());
        return true;
    }

    /// Any set of lanes may call this.
    __device__ void give(u64 gift) {
        // Relaxed is enough: the gift releases this, so it comes before the taker's settling.
        fetch_sub<order::relaxed, scope::device>(shared_.settled, 1);
        sharing_.give(gift);
    }

    /// The far items too, so after a cancellation the next band is the last.
    __device__ void drop_all() {
        piles::drop(sharing_, own_.near_items);
        piles::drop(sharing_, own_.far_items);
        if (has_range_) claim_batch(count_);
        next_ = end_;
    }

    /// Settles the wave's debt.
    __device__ __forceinline__ u64 next_gift() {
        if (debt_ == 0) return sharing_.template next_gift<Lanes>();
        if constexpr (has_priorities) put_far_items_away();
        const u64 debt = detail::take(debt_);
        constexpr order settling = has_priorities ? order::acq_rel : order::relaxed;
        if (from_lane_0<Lanes>([&] { return fetch_add<settling, scope::device>(shared_.settled, debt); }) +
                debt !=
            count_)
            return sharing_.template next_gift<Lanes>();
        if constexpr (has_priorities) {
            if (const u64 own_bin = open_next_band()) return own_bin;
        }
        sharing_.template end<Lanes>();
        return kernel_sharing::over;
    }

    // The rest is for priorities.

    __device__ void learn_of_band() {
        if (threadIdx.x == 0) own_.highest = bands_->highest();
        sync_wave<Lanes>();
    }

    __device__ void sort(chunk* unsorted) {
        const u32 near_before = own_.near_items.size;
        tally_.sorted += unsorted->pile_size;
        piles::deal(sharing_, unsorted, own_.supply, [this](const entry& dealt, u32 /*index*/) -> pile& {
            if (dealt.priority <= own_.highest) return own_.near_items;
            fetch_max<order::relaxed, scope::block>(own_.inverted_lowest, ~dealt.priority);
            return own_.far_items;
        });
        tally_.entered += own_.near_items.size - near_before;
    }

    /// A bin holds one pile, so that few chunks are partly filled. The smaller of two is dealt onto the
    /// larger.
    __device__ void put_far_items_away() {
        if (threadIdx.x == 0) bands_->add(tally_);
        tally_ = {};
        if (own_.far_items.size == 0) return;
        u64& bin = *reinterpret_cast<u64*>(from_lane_0<Lanes>([&] {
            return reinterpret_cast<u64>(
                &bands_->choose_bin(detail::take(own_.inverted_lowest), sharing_.size()));
        }));
        for (;;) {
            auto* const lesser = reinterpret_cast<chunk*>(from_lane_0<Lanes>([&] {
                chunk* const mine = own_.far_items.detach();
                chunk* const theirs = leave_or_pair(bin, mine);
                if (theirs == nullptr) return u64{0};
                const bool is_mine_larger = mine->pile_size > theirs->pile_size;
                own_.far_items.attach(is_mine_larger ? mine : theirs);
                return reinterpret_cast<u64>(is_mine_larger ? theirs : mine);
            }));
            if (lesser == nullptr) return;
            piles::deal(sharing_, lesser, own_.supply,
                        [this](const entry& /*dealt*/, u32 /*index*/) -> pile& { return own_.far_items; });
        }
    }

    /// Hands out the bins, and sorts those that find no taker. Returns one as a gift to the caller, or 0 if
    /// there are none.
    __device__ u64 open_next_band() {
        const auto filled = static_cast<u32>(
            from_lane_0<Lanes>([&] { return bands_->open_next(sharing_.size(), round_size()); }));
        if (filled == 0) return 0;
        // This debt keeps the band open meanwhile.
        if (threadIdx.x == 0) fetch_sub<order::relaxed, scope::device>(shared_.settled, 1);
        u64* const bins = bands_->bins_to_sort();
        learn_of_band();
        const u64 own_bin = from_lane_0<Lanes>([&] { return detail::take(bins[0]); });
        for (u32 done = 1; done < filled; done += wave_width<Lanes>()) {
            u64 bin = done + threadIdx.x < filled ? detail::take(bins[done + threadIdx.x]) : 0;
            if (bin != 0 && sharing_.claim_taker()) give(detail::take(bin) + is_unsorted);
            sync_fibers(whole_wave<Lanes>());
            for (lane_mask left = lanes_where<Lanes>(bin != 0); left != 0; left &= left - 1)
                sort(reinterpret_cast<chunk*>(
                    platform::broadcast(whole_wave<Lanes>(), bin, lowest_bit(left))));
        }
        return own_bin + is_unsorted;
    }

    const Sharing& sharing_;
    range_state& shared_;
    bands* bands_;
    wave_piles& own_;
    const Start& first_;
    u64 count_;

    u64 gift_ = from_range;
    u64 debt_ = 0;
    bool has_range_ = false;
    bool is_spreading_ = true;
    u64 next_ = 0;  ///< The wave's batch of the range, up to `end_`.
    u64 end_ = 0;

    bands::tally tally_{};
};

/// The whole wave calls this, to run its part of a worklist whose items are for a lane each.
template <class List, class Fn, class Sum>
__device__ __forceinline__ void run_by_lane(List list, u64 gift, const Fn& fn, Sum& sum) {
    list.start(gift);
    for (;;) {
        item_bytes<typename List::entry> own{};
        const u32 taken = list.next_round(own);
        if (taken == 0) return;
        auto more = list.make_feeder();
        sync_wave();
        if (threadIdx.x < taken) sum.add_call(fn, List::item_of_entry(own.get()), more);
        sync_fibers(whole_wave());
    }
}

}  // namespace hipthreads::detail
