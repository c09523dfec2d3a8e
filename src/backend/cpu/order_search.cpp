#include "order_search.h"

#include <algorithm>
#include <stdexcept>

namespace hipthreads::cpu {

std::size_t order_search::choose(std::size_t count, std::size_t usual) {
    if (made_ == choices_.size()) choices_.push_back({count, 0});
    const choice& next = choices_[made_++];
    has_strayed_ |= next.count != count;
    return (usual + next.offset) % count;
}

bool order_search::begin_next_run() {
    if (has_strayed_ || made_ != choices_.size()) {
        throw std::logic_error(
            "hipThreads: for_each_order ran its function twice with the same choices, and the runs differed; "
            "have it start from the same data, make no threads, and wait for each kernel before it launches "
            "the next");
    }
    made_ = 0;
    auto detours = static_cast<std::size_t>(
        std::count_if(choices_.begin(), choices_.end(), [](choice each) { return each.offset != 0; }));
    for (; !choices_.empty(); choices_.pop_back()) {
        choice& last = choices_.back();
        if (last.offset != 0) --detours;
        if (detours < most_detours_ && ++last.offset < last.count) return true;
    }
    return false;
}

}  // namespace hipthreads::cpu
