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

    /// This may be gone afterwards.
    __device__ void finish() {
        const u64 before = word_.add<order::release>(0 - one);
        if (before / one == 1) count_word::wake(before, this);
    }

    __device__ u64 current() const { return word_.load() / one; }

    __device__ HIPTHREADS_OUTLINED void wait(source_location where) {
        word_.wait({wait_kind::join, this, where}, deadline::never(),
                   {this, watch::equals(word_.bits(), 0, ~count_word::mark)});
        word_.acquire();
    }

private:
    using count_word = wait_word<u64>;

    static constexpr u64 one = 2;

    count_word word_;
};

}  // namespace hipthreads::detail
