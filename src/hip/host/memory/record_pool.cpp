#include "record_pool.h"

#include <hip/__host/settings.h>

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <system_error>
#include <thread>

#include "../diagnostics/watchdog.h"

namespace hipthreads::detail {
namespace {

constexpr std::size_t smallest_chunk = 64 << 10;
constexpr std::size_t largest_chunk = 8 << 20;

/// How long a spawn waits for detached threads to make room.
constexpr std::chrono::seconds longest_wait_for_room{2};

/// The device's accesses have taken a free record out of the host's cache.
constexpr std::size_t prefetch_distance = 4;

/// Pinned memory cannot be paged out, so a runaway program must not get all of it.
std::size_t quarter_of_memory() {
    return static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) / 4 * getpagesize());
}

void prefetch(const thread_record* record) {
    for (std::size_t offset = 0; offset < sizeof *record; offset += 64) {
        __builtin_prefetch(reinterpret_cast<const char*>(record) + offset, 1);
    }
}

}  // namespace

std::size_t record_pool::class_of(std::size_t task_size) {
    std::size_t index = 0;
    if (task_size <= thread_record::inline_capacity) return index;
    while ((sizeof(thread_record) << index) < sizeof(thread_record) + task_size) ++index;
    return index;
}

thread_record& record_pool::reserve(std::size_t task_size) {
    std::unique_lock<std::mutex> lock(mutex_);
    return reserve(task_size, lock);
}

thread_record& record_pool::reserve(std::size_t task_size, std::unique_lock<std::mutex>& lock) {
    const std::size_t index = class_of(task_size);
    std::vector<thread_record*>& free = classes_.at(index).free;
    for (std::chrono::milliseconds waited{0}; free.empty();) {
        reclaim_detached();
        // Growing while little is free keeps the search through the detached ones from becoming quadratic.
        if (free.size() <= detached_.size() / 4 && grow(index, lock)) continue;
        if (!free.empty()) break;
        if (detached_.empty() || waited++ > longest_wait_for_room) {
            throw std::system_error(std::make_error_code(std::errc::resource_unavailable_try_again),
                                    "hipThreads: out_of_resources: thread storage is used up; raise "
                                    "HIPTHREADS_THREAD_STORAGE, or join threads before making more");
        }
        lock.unlock();
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
        lock.lock();
    }
    thread_record& record = *::new (free.back()) thread_record;
    free.pop_back();
    if (free.size() >= prefetch_distance) prefetch(free[free.size() - prefetch_distance]);
    record.task = index == 0 ? record.inline_task : static_cast<void*>(&record + 1);
    record.task_size = static_cast<u32>(task_size);
    record.state = 0;
    return record;
}

bool record_pool::grow(std::size_t index, std::unique_lock<std::mutex>& lock) {
    const std::size_t stride = std::size_t{1} << index;
    const std::size_t piece_size = stride * sizeof(thread_record);
    size_class& blocks = classes_[index];
    // The limit is for each size, since one size's blocks can never serve another.
    const std::size_t limit = settings::get().thread_storage.value_or(quarter_of_memory());
    const std::size_t room = limit - std::min(blocks.made * piece_size, limit);
    const std::size_t wanted =
        std::max(std::clamp(blocks.made * piece_size, smallest_chunk, largest_chunk), piece_size);
    const std::size_t count = std::min(wanted, room) / piece_size;
    if (count == 0) return false;

    // Another host thread can hold up the allocation, and joins must go on meanwhile.
    lock.unlock();
    pinned_buffer<thread_record> chunk = [&] {
        const watched_call call;
        return pinned_buffer<thread_record>(count * stride);
    }();
    lock.lock();
    // Room is made now, so that release and detach cannot fail.
    blocks.free.reserve(blocks.made + count);
    detached_.reserve(records_ + count);
    if (chunks_.empty()) first_chunk_ = reset_witness(chunk.data());
    chunks_.push_back(std::move(chunk));
    for (std::size_t block = count; block-- > 0;)
        blocks.free.push_back(chunks_.back().data() + block * stride);
    blocks.made += count;
    records_ += count;
    return true;
}

void record_pool::reclaim_detached() noexcept {
    const auto is_in_use = [](const thread_record* record) {
        return record != nullptr && !is_finished(*record);
    };
    const auto reclaim = [&](const std::array<thread_record*, 2>& records) {
        if (std::any_of(records.begin(), records.end(), is_in_use)) return false;
        for (thread_record* record : records) {
            if (record != nullptr) classes_[class_of(record->task_size)].free.push_back(record);
        }
        return true;
    };
    detached_.erase(std::remove_if(detached_.begin(), detached_.end(), reclaim), detached_.end());
}

void record_pool::release(thread_record& record) noexcept {
    const std::lock_guard<std::mutex> lock(mutex_);
    classes_[class_of(record.task_size)].free.push_back(&record);
}

void record_pool::detach(thread_record& record, thread_record* reader) noexcept {
    const std::lock_guard<std::mutex> lock(mutex_);
    detached_.push_back({&record, reader});
}

bool record_pool::is_mapped() noexcept {
    const std::lock_guard<std::mutex> lock(mutex_);
    return !first_chunk_.is_freed();
}

source_location record_pool::pin(source_location where) {
    std::unique_lock<std::mutex> lock(mutex_);
    return {pin(where.file, lock), pin(where.function, lock), where.line};
}

const char* record_pool::pin(const char* text, std::unique_lock<std::mutex>& lock) {
    const auto known = pinned_texts_.find(text);
    if (known != pinned_texts_.end()) return known->second;
    const std::size_t size = std::strlen(text) + 1;
    return pinned_texts_[text] = static_cast<const char*>(std::memcpy(reserve(size, lock).task, text, size));
}

}  // namespace hipthreads::detail
