// This class keeps the memory of pinned_buffers that were released while threads ran.
#pragma once

#include <hip/__host/guards.h>

#include <mutex>
#include <vector>

namespace hipthreads::detail {

/// A helper thread cannot free it later: hipHostFree waits for the user's kernels and lets no launch through
/// meanwhile, and a kernel may be waiting for one. So it is freed by a call of the user's that waits anyway.
class deferred_frees {
public:
    /// Returns false if so much is waiting that the caller must wait for the threads after all.
    bool try_to_add(void* memory, std::size_t bytes) noexcept try {
        // Pinned memory is scarce, so beyond this a release waits instead.
        constexpr std::size_t most_bytes = 256 << 20;
        constexpr std::size_t page = 4096;
        const std::lock_guard<std::mutex> lock(mutex_);
        if (bytes_ >= most_bytes) return false;
        all_.push_back(memory);
        bytes_ += bytes + page;
        return true;
    } catch (const std::bad_alloc&) {
        return false;
    }

    void free_all() noexcept {
        std::unique_lock<std::mutex> lock(mutex_);
        const std::vector<void*> all = std::exchange(all_, {});
        bytes_ = 0;
        lock.unlock();
        for (void* memory : all) pinned_memory()(memory);
    }

private:
    std::mutex mutex_;
    std::vector<void*> all_;
    std::size_t bytes_ = 0;
};

}  // namespace hipthreads::detail
