// This header records which tasks of a graph wait for which, and finds the order in which they start.
#pragma once

#include <hip/__platform/platform.h>

#include <algorithm>
#include <numeric>
#include <queue>
#include <vector>

namespace hipthreads::detail {

/// A list of tasks for each task, all in one array.
struct task_lists {
    struct list {
        const u32* begin() const { return first; }
        const u32* end() const { return last; }
        u32 size() const { return static_cast<u32>(last - first); }

        const u32* first;
        const u32* last;
    };

    u32 size() const { return static_cast<u32>(ends.size()); }
    u64 start_of(u32 task) const { return task != 0 ? ends[task - 1] : 0; }
    list of(u32 task) const { return {tasks.data() + start_of(task), tasks.data() + ends[task]}; }

    /// Returns the lists with each edge the other way round.
    task_lists reversed() const {
        task_lists result{std::vector<u64>(ends.size()), std::vector<u32>(tasks.size())};
        for (const u32 task : tasks) ++result.ends[task];
        std::exclusive_scan(result.ends.begin(), result.ends.end(), result.ends.begin(), u64{0});
        for (u32 task = 0; task < size(); ++task) {
            for (const u32 other : of(task)) result.tasks[result.ends[other]++] = task;
        }
        return result;
    }

    std::vector<u64> ends;
    std::vector<u32> tasks;
};

/// The order in which `blocks` would start the tasks if each took the same time, and of those that are ready
/// the one with the longest remaining path went first. Each task comes after all that it waits for.
///
/// Sorting by that path alone would put off all other work until it is urgent, and leave blocks idle at
/// first.
inline std::vector<u32> starting_order(const task_lists& before, const task_lists& after, u32 blocks) {
    // A key has the remaining path above the inverted number, so that of equal tasks the earlier goes first.
    std::vector<u64> keys(before.size());
    std::vector<u32> missing(before.size());
    std::vector<u64> ready_at_first;
    for (u32 task = before.size(); task-- != 0;) {
        u64 longest = 0;
        for (const u32 later : after.of(task)) longest = (std::max)(longest, (keys[later] >> 32) + 1);
        keys[task] = longest << 32 | ~task;
        missing[task] = before.of(task).size();
        if (missing[task] == 0) ready_at_first.push_back(keys[task]);
    }
    std::priority_queue<u64> candidates({}, std::move(ready_at_first));
    std::vector<u32> order;
    order.reserve(before.size());
    for (std::size_t ended = 0; !candidates.empty();) {
        for (; !candidates.empty() && order.size() - ended < blocks; candidates.pop())
            order.push_back(~static_cast<u32>(candidates.top()));
        for (; ended < order.size(); ++ended) {
            for (const u32 later : after.of(order[ended])) {
                if (--missing[later] == 0) candidates.push(keys[later]);
            }
        }
    }
    return order;
}

}  // namespace hipthreads::detail
