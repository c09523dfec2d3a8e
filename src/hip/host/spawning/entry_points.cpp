#include "entry_points.h"

#include <hip/__host/guards.h>

#include <algorithm>

#include "../life/launch.h"

namespace hipthreads::detail {
namespace {

// Nothing is allocated or destroyed: a library may be closed, and static destructors may spawn.
std::mutex registry_mutex;
host::entry_point* newest_point = nullptr;
unsigned point_count = 0;

std::vector<host::entry_point*> registered_points() {
    const std::lock_guard<std::mutex> lock(registry_mutex);
    std::vector<host::entry_point*> points;
    for (host::entry_point* point = newest_point; point != nullptr; point = point->previous)
        points.push_back(point);
    std::reverse(points.begin(), points.end());
    return points;
}

}  // namespace

unsigned host::register_entry_point(entry_point& point) {
    const std::lock_guard<std::mutex> lock(registry_mutex);
    if (point.number.load(std::memory_order_relaxed) == 0) {
        point.previous = std::exchange(newest_point, &point);
        point.number.store(++point_count, std::memory_order_relaxed);
    }
    return point.number.load(std::memory_order_relaxed);
}

void entry_table::fetch_missing(hipStream_t stream, thread_entry* pinned, std::size_t pinned_count) {
    const std::vector<host::entry_point*> points = registered_points();
    while (entries_.size() < points.size()) {
        const std::size_t count = std::min(pinned_count, points.size() - entries_.size());
        for (std::size_t index = 0; index < count; ++index) {
            launch(points[entries_.size() + index]->fetch_address, dim3(1), dim3(1), 0, stream,
                   pinned + index);
        }
        HIPTHREADS_CHECK(hipStreamSynchronize(stream));
        const std::lock_guard<std::mutex> lock(mutex_);
        entries_.insert(entries_.end(), pinned, pinned + count);
    }
}

thread_entry entry_table::find(host::entry_point& point) {
    unsigned number = point.number.load(std::memory_order_relaxed);
    if (number == 0) number = host::register_entry_point(point);  // This can happen before main.
    const std::lock_guard<std::mutex> lock(mutex_);
    return number <= entries_.size() ? entries_[number - 1] : nullptr;
}

}  // namespace hipthreads::detail
