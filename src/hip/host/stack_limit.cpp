#include "stack_limit.h"

#include <fcntl.h>
#include <hip/__host/guards.h>
#include <sys/file.h>

#include <algorithm>
#include <cerrno>
#include <mutex>

#include "../../backend/host_interface.h"
#include "../protocol/kernels.h"
#include "settings.h"
#include "shape.h"

namespace hipthreads::detail {
namespace {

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
    static std::mutex& mutex() {
        static auto* const instance = new std::mutex;  // Never destroyed: static destructors may spawn.
        return *instance;
    }
    static int file() {
        static const int descriptor = open("/proc/self/stat", O_RDONLY | O_CLOEXEC);
        return descriptor;
    }

    std::lock_guard<std::mutex> own_;
};

std::size_t current_limit() {
    std::size_t limit = 0;
    HIPTHREADS_CHECK(hipDeviceGetLimit(&limit, hipLimitStackSize));
    return limit;
}

}  // namespace

stack_limit::stack_limit() {
    const limit_lock lock;
    const settings::number& given = settings::get().stack_size;
    const std::size_t promised = given.value_or(std::size_t{platform::default_stack_size});
    const std::size_t needed = promised + promised / promise_over_nesting + platform::stack_guard_size;
    size_ = static_cast<u32>(given ? needed : std::max(needed, current_limit()));
}

stack_limit::~stack_limit() {
    const limit_lock lock;
    restore();
    if (kept_scratch_ != 0 && backend::most_kept_scratch() == kept_scratch_)
        check_release(backend::set_most_kept_scratch(kept_scratch_before_), "hipDeviceSetLimit");
}

void stack_limit::raise_for(const std::function<void()>& launch) {
    const limit_lock lock;
    const scope_exit lower([&] {
        if (backend::reads_stack_limit_at_launch()) restore();
    });
    // Each time, since the user or another library may have lowered it.
    const std::size_t limit = current_limit();
    // The workers go by the stack of the first launch.
    if (!std::exchange(has_launched_, true)) size_ = std::max(size_, static_cast<u32>(limit));
    if (limit < size_) {
        check(hipDeviceSetLimit(hipLimitStackSize, size_), "hipDeviceSetLimit(hipLimitStackSize)",
              "the device must allow a quarter more than HIPTHREADS_STACK_SIZE, so lower that; ROCm 7 allows "
              "128 "
              "KiB on Instinct cards, 256 KiB on gfx10 and gfx11, and 2 MiB on gfx12");
        before_ = limit;
        raised_to_ = current_limit();
    }
    lower_kept_scratch();
    launch();
}

/// Just under our sum, so that the user's kernels with smaller stacks keep their scratch as before. Each
/// time, since another library's shutdown may have raised it.
void stack_limit::lower_kept_scratch() {
    constexpr std::size_t waves_for_each_unit = 32;
    const std::size_t most = backend::most_kept_scratch();
    if (most == 0) return;
    const std::size_t sum = std::size_t{size_} * attribute(hipDeviceAttributeWarpSize) * waves_for_each_unit *
                            attribute(hipDeviceAttributeMultiprocessorCount);
    if (most < sum) return;
    check(backend::set_most_kept_scratch(sum - 1), "hipDeviceSetLimit(hipExtLimitScratchCurrent)");
    kept_scratch_before_ = most;
    kept_scratch_ = sum - 1;
}

void stack_limit::restore() noexcept {
    const std::size_t raised_to = std::exchange(raised_to_, 0);
    std::size_t limit = 0;
    if (raised_to == 0) return;
    check_release(hipDeviceGetLimit(&limit, hipLimitStackSize), "hipDeviceGetLimit");
    if (limit == raised_to) check_release(hipDeviceSetLimit(hipLimitStackSize, before_), "hipDeviceSetLimit");
}

}  // namespace hipthreads::detail
