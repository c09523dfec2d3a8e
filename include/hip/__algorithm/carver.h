#pragma once

#include <hip/__platform/platform.h>

namespace hipthreads::detail {

/// Hands out the parts of a workspace in turn.
class carver {
public:
    explicit carver(void* memory) : next_(reinterpret_cast<u64>(memory)) {}

    template <class T> T* take(std::size_t count = 1, std::size_t alignment = alignof(T)) {
        next_ = (next_ + alignment - 1) / alignment * alignment + count * sizeof(T);
        return reinterpret_cast<T*>(next_ - count * sizeof(T));
    }

    /// These come first. They are zero when the kernel starts, in each replay of a graph too.
    template <class T> T* take_zeroed(std::size_t count = 1) {
        T* const taken = take<T>(count);
        end_of_zeroed_ = next_;
        return taken;
    }

    u64 end() const { return next_; }
    u64 end_of_zeroed() const { return end_of_zeroed_; }

private:
    u64 next_;
    u64 end_of_zeroed_ = 0;
};

}  // namespace hipthreads::detail
