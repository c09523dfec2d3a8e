// The pinned records of the threads that the host makes.
#pragma once

#include <hip/__host/guards.h>
#include <hip/__thread/record.h>

#include <array>
#include <map>
#include <mutex>
#include <vector>

#include "../life/reset_witness.h"

namespace hipthreads::detail {

inline bool is_finished(const thread_record& record) {
    return __atomic_load_n(&record.state, __ATOMIC_ACQUIRE) == thread_record::finished;
}

/// Nothing is given back to the system until this is destroyed, because hipHostFree would wait for the
/// scheduler.
class record_pool {
public:
    /// With `task_size` bytes at `task`. Throws std::system_error if thread storage is used up.
    thread_record& reserve(std::size_t task_size);

    void release(thread_record& record) noexcept;
    /// Releases it once the device has marked it finished. With a `reader`, both go when both are marked.
    void detach(thread_record& record, thread_record* reader = nullptr) noexcept;

    /// False if a reset has freed the memory.
    bool is_mapped() noexcept;

    /// A copy of a place in the host's code that the device can read.
    source_location pin(source_location where);

private:
    static constexpr std::size_t size_classes = 32;

    /// Blocks of a record's size times a power of two. A task that is not inline follows its record.
    struct size_class {
        std::vector<thread_record*> free;
        std::size_t made = 0;
    };

    static std::size_t class_of(std::size_t task_size);
    thread_record& reserve(std::size_t task_size, std::unique_lock<std::mutex>& lock);
    void reclaim_detached() noexcept;
    bool grow(std::size_t index, std::unique_lock<std::mutex>& lock);
    const char* pin(const char* text, std::unique_lock<std::mutex>& lock);

    std::mutex mutex_;
    std::array<size_class, size_classes> classes_;
    std::vector<pinned_buffer<thread_record>> chunks_;
    reset_witness first_chunk_;
    std::size_t records_ = 0;
    std::vector<std::array<thread_record*, 2>> detached_;
    std::map<const char*, const char*> pinned_texts_;
};

}  // namespace hipthreads::detail
