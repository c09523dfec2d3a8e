// The device's limit on a lane's stack, which the scheduler and the loops share with the user's kernels.
#pragma once

#include <fcntl.h>
#include <hip/__host/guards.h>
#include <hip/__host/queries.h>
#include <hip/__host/settings.h>
#include <sys/file.h>

#include <cerrno>
#include <functional>
#include <mutex>

namespace hipthreads::detail {

/// Each shared library has its own copy of this code, and a file is all that they are sure to share. Without
/// this, one could lower the limit under another's launch.
class limit_lock {
public:
    limit_lock() : own_(mutex()) {
        while (flock(file(), LOCK_EX) != 0 && errno == EINTR) {
        }
    }
    limit_lock(const limit_lock&) = delete;
    limit_lock& operator=(const limit_lock&) = delete;
    ~limit_lock() { flock(file(), LOCK_UN); }

private:
    HIPTHREADS_PER_MODULE static std::mutex& mutex() {
        // It is never destroyed, since static destructors may spawn.
        static auto* const instance = new std::mutex;
        return *instance;
    }
    HIPTHREADS_PER_MODULE static int file() {
        static const int descriptor = open("/proc/self/stat", O_RDONLY | O_CLOEXEC);
        return descriptor;
    }

    std::lock_guard<std::mutex> own_;
};

/// This is the stack limit of the current device. It is never set below what the user chose.
///
/// AMD's runtime gives a queue that much scratch memory for every wave that the device could hold, and lets
/// it keep that, unless the sum is over a second limit. Then each launch gets what its own waves need. On an
/// MI300X the sum is 13 GiB, of 32 that all kernels share, so this also keeps the second limit under it.
class stack_limit {
public:
    stack_limit();
    stack_limit(const stack_limit&) = delete;
    stack_limit& operator=(const stack_limit&) = delete;
    ~stack_limit();

    /// Returns the size of the stack that a fiber gets.
    u32 size() const { return size_; }

    /// Reserves less, where the linker has `proved` that a thread needs no more. `others` is the largest
    /// frame of the user's kernels, since a launch that has to raise the limit waits for the scheduler. False
    /// if that saves nothing.
    bool try_to_shrink(u32 proved, u32 others);

    /// Calls `launch` under a limit of that size. Where the back end allows, it is lowered again at once.
    void raise_for(const std::function<void()>& launch);

private:
    static std::size_t current_limit() {
        std::size_t limit = 0;
        HIPTHREADS_CHECK(hipDeviceGetLimit(&limit, hipLimitStackSize));
        return limit;
    }

    void restore() noexcept;
    void lower_kept_scratch();

    u32 size_ = 0;
    bool has_launched_ = false;
    std::size_t before_ = 0;
    std::size_t raised_to_ = 0;  ///< 0 unless this has raised it.
    std::size_t kept_scratch_before_ = 0;
    std::size_t kept_scratch_ = 0;  ///< 0 unless this has lowered that limit.
};

inline stack_limit::stack_limit() {
    const limit_lock lock;
    const settings::number& given = settings::get().stack_size;
    const std::size_t promised = given.value_or(std::size_t{platform::default_stack_size});
    const std::size_t needed = promised + promised / promise_over_nesting + platform::stack_guard_size;
    size_ = static_cast<u32>(given ? needed : (std::max)(needed, current_limit()));
}

inline bool stack_limit::try_to_shrink(u32 proved, u32 others) {
    // Joins run threads in place in what is over. CUDA reserves 264 MiB for each KiB on an H100.
    const u32 enough = std::max<u32>(proved + 1536, 5120);
    if (enough >= size_) return false;
    const limit_lock lock;
    size_ = (std::max)({enough, others, static_cast<u32>(current_limit())});
    return true;
}

inline stack_limit::~stack_limit() {
    const limit_lock lock;
    restore();
    if (kept_scratch_ != 0 && platform::most_kept_scratch() == kept_scratch_)
        check_release(platform::set_most_kept_scratch(kept_scratch_before_), "hipDeviceSetLimit");
}

inline void stack_limit::raise_for(const std::function<void()>& launch) {
    const limit_lock lock;
    const scope_exit lower([&] {
        if (platform::reads_stack_limit_at_launch && !settings::get().defers_launches) restore();
    });
    // Each time, since the user or another library may have lowered it.
    const std::size_t limit = current_limit();
    // The workers go by the stack of the first launch.
    if (!std::exchange(has_launched_, true)) size_ = (std::max)(size_, static_cast<u32>(limit));
    if (limit < size_) {
        check_call(
            hipDeviceSetLimit(hipLimitStackSize, size_), "hipDeviceSetLimit(hipLimitStackSize)",
            "the device must allow a quarter more than HIPTHREADS_STACK_SIZE, so lower that; ROCm 7 allows "
            "128 KiB on Instinct cards, 256 KiB on gfx10 and gfx11, and 2 MiB on gfx12");
        before_ = limit;
        raised_to_ = current_limit();
    }
    lower_kept_scratch();
    launch();
}

/// Just under our sum, so that the user's kernels with smaller stacks keep their scratch as before. Each
/// time, since another library's shutdown may have raised it.
inline void stack_limit::lower_kept_scratch() {
    constexpr std::size_t waves_for_each_unit = 32;
    const std::size_t most = platform::most_kept_scratch();
    if (most == 0) return;
    const std::size_t sum = std::size_t{size_} * attribute(hipDeviceAttributeWarpSize) * waves_for_each_unit *
                            attribute(hipDeviceAttributeMultiprocessorCount);
    if (most < sum) return;
    check_call(platform::set_most_kept_scratch(sum - 1), "hipDeviceSetLimit(hipExtLimitScratchCurrent)");
    kept_scratch_before_ = most;
    kept_scratch_ = sum - 1;
}

inline void stack_limit::restore() noexcept {
    const std::size_t raised_to = std::exchange(raised_to_, 0);
    std::size_t limit = 0;
    if (raised_to == 0) return;
    check_release(hipDeviceGetLimit(&limit, hipLimitStackSize), "hipDeviceGetLimit");
    if (limit == raised_to) check_release(hipDeviceSetLimit(hipLimitStackSize, before_), "hipDeviceSetLimit");
}

}  // namespace hipthreads::detail
