// A runtime hands out this pinned memory for the host's threads, futures, stop requests and channels.
#pragma once

#include <hip/__base/source_location.h>
#include <hip/__host/guards.h>

#include <array>
#include <map>
#include <mutex>
#include <vector>

#include "../life/reset_witness.h"

namespace hipthreads::detail {

/// Nothing is given back to the system until this is destroyed, because hipHostFree would wait for the
/// scheduler.
class pinned_pool {
public:
    /// Says from a block's content whether the device is done with it.
    using is_left = bool (*)(const void* block);

    /// The block is aligned to 256 bytes. Throws std::system_error if thread storage is used up.
    void* allocate(std::size_t size);
    void deallocate(void* block, std::size_t size) noexcept;
    /// Works like `deallocate`, for a block that the device may still use.
    void deallocate_when(void* block, std::size_t size, is_left is_free) noexcept;

    /// Returns false if a reset has freed the memory.
    bool is_mapped() noexcept;

    /// Returns a copy of a place in the host's code that the device can read.
    source_location pin(source_location where);

private:
    static constexpr std::size_t smallest_block = 256;

    /// The blocks of a class have the smallest size times a power of two.
    struct size_class {
        std::vector<void*> free;
        std::size_t made = 0;
    };

    struct lent_block {
        void* block;
        std::size_t size;
        is_left is_free;
    };

    static std::size_t class_of(std::size_t size);
    void* allocate(std::size_t size, std::unique_lock<std::mutex>& lock);
    void reclaim_lent() noexcept;
    bool grow(std::size_t index, std::unique_lock<std::mutex>& lock);
    const char* pin(const char* text, std::unique_lock<std::mutex>& lock);

    std::mutex mutex_;
    std::array<size_class, 32> classes_;
    std::vector<buffer<char, pinned_memory>> chunks_;
    reset_witness first_chunk_;
    std::size_t blocks_ = 0;
    std::vector<lent_block> lent_;
    std::size_t lent_at_last_search_ = 0;
    std::map<const char*, const char*> pinned_texts_;
};

}  // namespace hipthreads::detail
