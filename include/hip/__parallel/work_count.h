#pragma once

#include <hip/__wait/wait_word.h>

namespace hipthreads::detail {

/// How many threads of a group or a loop have yet to end. All-zero bytes count none.
class work_count {
public:
    /// Before the thread can start.
    __device__ void add() {
        const lane_group group(this);
        if (group.rank() == 0) word_.add<order::relaxed>(one * group.size());
        if (!group.is_alone()) group.sync();
    }

    /// No other lane may know of this count yet.
    __device__ void begin_with(u32 threads) { word_.bits() = one * threads; }

    /// This may be gone afterwards.
    __device__ void finish(u32 threads = 1) {
        const u64 before = word_.add<order::release>(0 - one * threads);
        if (before / one == threads) count_word::wake(before, this);
    }

    __device__ u64 current() const { return word_.load() / one; }

    /// `awaited` may point to the id of one of the threads. Returns false if the wait was skipped as misuse.
    __device__ HIPTHREADS_OUTLINED bool wait(source_location where, const lane_id* awaited = nullptr) {
        const bool is_over = word_.wait({wait_kind::join, this, where, awaited}, deadline::never(),
                                        {this, watch::equals(word_.bits(), 0, ~count_word::mark)});
        word_.acquire();
        return is_over;
    }

private:
    using count_word = wait_word<u64>;

    static constexpr u64 one = 2;

    count_word word_;
};

}  // namespace hipthreads::detail
