#include "pinned_pool.h"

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

/// A spawn waits this long for detached threads to make room.
constexpr std::chrono::seconds longest_wait_for_room{2};

/// The pool prefetches this far ahead, as the device's accesses take a block out of the host's cache.
constexpr std::size_t prefetch_distance = 4;

/// Pinned memory cannot be paged out, so a runaway program must not get all of it.
std::size_t quarter_of_memory() {
    return static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) / 4 * getpagesize());
}

/// Reserving exactly what is needed would copy the vector at each growth.
template <class T> void make_room(std::vector<T>& items, std::size_t count) {
    if (items.capacity() < count) items.reserve(2 * count);
}

}  // namespace

std::size_t pinned_pool::class_of(std::size_t size) {
    std::size_t index = 0;
    while ((smallest_block << index) < size) ++index;
    return index;
}

void* pinned_pool::allocate(std::size_t size) {
    std::unique_lock<std::mutex> lock(mutex_);
    return allocate(size, lock);
}

void* pinned_pool::allocate(std::size_t size, std::unique_lock<std::mutex>& lock) {
    const std::size_t index = class_of(size);
    std::vector<void*>& free = classes_.at(index).free;
    for (std::chrono::milliseconds waited{0}; free.empty();) {
        // A search goes through all the lent blocks. To search only when they have doubled keeps the time
        // linear.
        if (lent_.size() >= 2 * lent_at_last_search_) reclaim_lent();
        if (!free.empty() || grow(index, lock)) continue;
        reclaim_lent();
        if (!free.empty()) break;
        if (lent_.empty() || waited++ > longest_wait_for_room) {
            throw std::system_error(std::make_error_code(std::errc::resource_unavailable_try_again),
                                    "hipThreads: out_of_resources: thread storage is used up; raise "
                                    "HIPTHREADS_THREAD_STORAGE, or join threads before making more");
        }
        lock.unlock();
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
        lock.lock();
    }
    void* const block = free.back();
    free.pop_back();
    for (std::size_t offset = 0; free.size() >= prefetch_distance && offset < smallest_block; offset += 64)
        __builtin_prefetch(static_cast<char*>(free[free.size() - prefetch_distance]) + offset, 1);
    return block;
}

bool pinned_pool::grow(std::size_t index, std::unique_lock<std::mutex>& lock) {
    const std::size_t piece_size = smallest_block << index;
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
    auto chunk = [&] {
        const watched_call call;
        return buffer<char, pinned_memory>(count * piece_size);
    }();
    lock.lock();
    // Room is made now, so that giving a block back cannot fail.
    make_room(blocks.free, blocks.made + count);
    make_room(lent_, blocks_ + count);
    if (chunks_.empty()) first_chunk_ = reset_witness(chunk.data());
    chunks_.push_back(std::move(chunk));
    for (std::size_t block = count; block-- > 0;)
        blocks.free.push_back(chunks_.back().data() + block * piece_size);
    blocks.made += count;
    blocks_ += count;
    return true;
}

void pinned_pool::reclaim_lent() noexcept {
    const auto reclaim = [&](const lent_block& each) {
        if (!each.is_free(each.block)) return false;
        classes_[class_of(each.size)].free.push_back(each.block);
        return true;
    };
    lent_.erase(std::remove_if(lent_.begin(), lent_.end(), reclaim), lent_.end());
    lent_at_last_search_ = lent_.size();
}

void pinned_pool::deallocate(void* block, std::size_t size) noexcept {
    const std::lock_guard<std::mutex> lock(mutex_);
    classes_[class_of(size)].free.push_back(block);
}

void pinned_pool::deallocate_when(void* block, std::size_t size, is_left is_free) noexcept {
    const std::lock_guard<std::mutex> lock(mutex_);
    lent_.push_back({block, size, is_free});
}

bool pinned_pool::is_mapped() noexcept {
    const std::lock_guard<std::mutex> lock(mutex_);
    return !first_chunk_.is_freed();
}

source_location pinned_pool::pin(source_location where) {
    std::unique_lock<std::mutex> lock(mutex_);
    return {pin(where.file, lock), pin(where.function, lock), where.line};
}

const char* pinned_pool::pin(const char* text, std::unique_lock<std::mutex>& lock) {
    const auto known = pinned_texts_.find(text);
    if (known != pinned_texts_.end()) return known->second;
    const std::size_t size = std::strlen(text) + 1;
    return pinned_texts_[text] = static_cast<const char*>(std::memcpy(allocate(size, lock), text, size));
}

}  // namespace hipthreads::detail
