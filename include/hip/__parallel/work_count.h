#pragma once

#include <hip/__wait/waiter.h>

namespace hipthreads::detail {

/// How many threads of a group or a loop have yet to end. All-zero bytes count none.
class work_count {
public:
    /// Before the thread can start.
    __device__ void add() {
        const lane_group group(this);
        if (group.rank() == 0) fetch_add<order::relaxed, scope::device>(word_, one * group.size());
        if (!group.is_alone()) group.sync();
    }

    /// This may be gone afterwards.
    __device__ void finish() {
        if (fetch_sub<order::release, scope::device>(word_, one) == one + has_parked) unpark(this);
    }

    __device__ u64 current() const { return load<order::relaxed, scope::device>(word_) / one; }

    __device__ HIPTHREADS_OUTLINED void wait(source_location where) {
        wait_until({wait_kind::join, this, where}, deadline::never(),
                   {this, watch::equals(word_, 0, ~has_parked)},
                   [this] { fetch_or<order::relaxed, scope::device>(word_, has_parked); });
        acquire_after<scope::device>(word_);
    }

private:
    static constexpr u64 has_parked = 1;
    static constexpr u64 one = 2;

    u64 word_ = 0;
};

}  // namespace hipthreads::detail
