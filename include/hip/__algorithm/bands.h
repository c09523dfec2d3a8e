// The order of a worklist with priorities.
#pragma once

#include <hip/__algorithm/pile.h>

namespace hipthreads::detail {

/// The priorities are cut into bands, and one band runs at a time, as a worklist with no order. What is added
/// beyond it is far, and waits in a bin. When no near item is left, one wave opens the next band at the
/// lowest far priority, and has the bins sorted.
///
/// The user's priorities may have any scale, so the width follows the work. A band in which items mostly come
/// from each other has run far ahead, and much of that may be in vain: the next is narrower. One that did
/// neither that nor kept the device busy is followed by a wider one, and so is one that did little beside the
/// sorting. All-zero bytes are a new one.
class bands {
public:
    static constexpr u32 most_bins = 256;

    /// A tally counts the items that a wave has dealt with since it last had no work.
    struct tally {
        u64 ran;
        u64 sorted;
        u64 entered;  ///< This many of the sorted items were near.
    };

    /// The highest priority that is near.
    __device__ u32 highest() const { return highest_; }

    // The next two are for one lane, before its wave tells that it has no work.

    __device__ void add(const tally& done) {
        fetch_add<order::relaxed, scope::device>(sum_.ran, done.ran);
        if (done.sorted == 0) return;
        fetch_add<order::relaxed, scope::device>(sum_.sorted, done.sorted);
        fetch_add<order::relaxed, scope::device>(sum_.entered, done.entered);
    }

    /// Returns the bin in which to leave far items, given the lowest of their priorities.
    __device__ u64& choose_bin(u32 inverted_lowest, u32 waves) {
        fetch_max<order::relaxed, scope::device>(inverted_lowest_, inverted_lowest);
        return bins_[parity_]
                    [fetch_add<order::relaxed, scope::device>(deposits_, 1) % smaller(waves, u32{most_bins})];
    }

    /// One lane calls this, while no wave has work. It returns how many bins are to be sorted, or 0 if all is
    /// done.
    __device__ u32 open_next(u32 waves, u32 round_size) {
        const auto filled =
            static_cast<u32>(smaller<u64>(detail::take(deposits_), smaller(waves, u32{most_bins})));
        const tally last = detail::take(sum_);
        const bool was_mostly_sorting = last.ran < last.sorted / 8;
        if (last.ran > 5 * last.entered && !was_mostly_sorting) {
            width_ -= width_ / 3 + (width_ != 0 ? 1 : 0);
        } else if (was_mostly_sorting ||
                   (last.ran < 3 * last.entered && last.ran < u64{waves} * round_size)) {
            width_ = static_cast<u32>(smaller<u64>(2 * u64{width_} + 1, ~u32{0}));
        }
        highest_ = static_cast<u32>(smaller<u64>(u64{~detail::take(inverted_lowest_)} + width_, ~u32{0}));
        parity_ ^= 1;
        return filled;
    }

    /// Returns the bins of the band before. Waves that are done with the new band meanwhile fill the other
    /// set.
    __device__ u64* bins_to_sort() { return bins_[parity_ ^ 1]; }

private:
    alignas(128) u32 highest_;
    u32 width_;  ///< One less than the number of priorities in a band.
    u32 parity_;

    alignas(128) tally sum_;
    u64 deposits_;
    u32 inverted_lowest_;

    alignas(128) u64 bins_[2][most_bins];  ///< Each has a detached pile, or 0.
};

}  // namespace hipthreads::detail
