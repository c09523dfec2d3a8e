// The calls that handles make. service.cpp has the service thread.
#include "device_runtime.h"

#include <algorithm>
#include <chrono>
#include <stdexcept>

#include "backend.h"
#include "settings.h"

namespace hipthreads::detail {
namespace {

using std::chrono::steady_clock;
using namespace std::chrono_literals;

u32 count_checked_in(const mailbox& box, u32 workers) {
    const auto is_present = [](const u32& flag) { return __atomic_load_n(&flag, __ATOMIC_RELAXED) != 0; };
    return static_cast<u32>(std::count_if(box.has_checked_in, box.has_checked_in + workers, is_present));
}

bool is_finished(const thread_record& thread) {
    return __atomic_load_n(&thread.state, __ATOMIC_ACQUIRE) == thread_record::finished;
}

error lost_threads(hipError_t code, const char* call) {
    return {code, call, "the scheduler's kernel was stopped, and its threads are lost"};
}

}  // namespace

device_runtime::device_runtime(int device)
    : device_(device),
      resources_(std::make_unique<device_resources>(scheduler_shape::choose())),
      mailbox_address_(&resources_->box()),
      stalls_(resources_->notices.data(), resources_->shape.workers) {
    scope_exit wait_before_release([this] { wait_until_gone(); });
    resources_->prepare();
    context_ = backend::context_of(mailbox_address_);
    service_ = std::thread([this] { serve(); });
    wait_before_release.release();
}

thread_record* device_runtime::reserve(std::size_t task_size) {
    if (has_failed() || was_device_reset()) return nullptr;
    // No user may come after the last one has released the resources.
    std::size_t users = users_.load(std::memory_order_relaxed);
    do {
        if (users == 0) return nullptr;
    } while (!users_.compare_exchange_weak(users, users + 1, std::memory_order_relaxed));
    scope_exit undo([this] { drop_user(); });
    thread_record& record = resources_->records.reserve(task_size);
    record.runtime = this;
    undo.release();
    return &record;
}

void device_runtime::start(thread_record& thread, host::entry_point& entry, long long width,
                           source_location where) {
    scope_exit undo([&] { release(thread); });
    if (width < 1 || width > resources_->shape.wave_size) {
        throw std::length_error("hipThreads: a thread's width is " + std::to_string(width) +
                                ", but must be 1 to " + std::to_string(resources_->shape.wave_size) +
                                " on this device");
    }
    thread.width = static_cast<u32>(width);
    thread.locks_held = 0;
    thread.joiner = nullptr;
    thread.exit_actions = 0;
    const spawn_site& site = resolve(entry, where);
    thread.entry = site.entry;
    thread.made_at = site.pinned;

    lock_type lock(mutex_);
    // Under a seed a thread should find the scheduler as a launch leaves it, not part-way through its idling.
    if (backend::is_seeded() && users_.load(std::memory_order_relaxed) <= 3) {
        changed_.wait_for(lock, 200ms, [this] { return !is_up_.load(std::memory_order_relaxed); });
    }
    if (failure_) throw error(*failure_);
    thread.id = (last_id_ += id_step) % in_ordinary_kernel;
    const bool was_up = is_up_.load(std::memory_order_relaxed);
    if (!backlog_.empty() || !try_post(thread, lock)) backlog_.push_back(&thread);
    if (!was_up) {
        // The ring is empty while the scheduler is down, so the thread was posted and can be taken back.
        scope_exit take_back([&] {
            __atomic_store_n(&resources_->box().latest, posting(nullptr, --posted_, launch_).word(),
                             __ATOMIC_RELEASE);
        });
        bring_up(lock);
        take_back.release();
    }
    undo.release();
}

/// Threads are mostly made in loops, so remembering the last site spares a spawn two locks.
const device_runtime::spawn_site& device_runtime::resolve(host::entry_point& point, source_location where) {
    thread_local spawn_site last{};
    if (last.runtime != this || last.point != &point || last.where.file != where.file ||
        last.where.function != where.function || last.where.line != where.line) {
        last = {this, &point, where, resources_->entry_for(point), resources_->records.pin(where)};
    }
    return last;
}

bool device_runtime::try_post(thread_record& thread, const lock_type& /*lock*/) {
    mailbox& box = resources_->box();
    const u32 slot = posted_ % mailbox::ring_size;
    if (__atomic_load_n(&box.taken[slot], __ATOMIC_ACQUIRE) != posted_ + 1 - mailbox::ring_size) return false;
    const u64 word = posting(&thread, ++posted_, launch_).word();
    __atomic_store_n(&box.ring[slot], word, __ATOMIC_RELEASE);
    __atomic_store_n(&box.latest, word, __ATOMIC_RELEASE);
    return true;
}

void device_runtime::bring_up(const lock_type& /*lock*/) {
    const on_device scope(device_);
    resources_->launch_scheduler(launch_);
    is_up_.store(true, std::memory_order_release);
    changed_.notify_all();
}

void device_runtime::tell_to_leave(const lock_type& /*lock*/) noexcept {
    // First, so that a spawn after a reset, which waited for the kernel to leave, finds it down.
    is_up_.store(false, std::memory_order_release);
    __atomic_store_n(&resources_->box().latest, posting(nullptr, posted_, ++launch_).word(),
                     __ATOMIC_RELEASE);
    changed_.notify_all();
}

bool device_runtime::await(const thread_record& thread, deadline limit) {
    constexpr auto spin_time = 200us;
    constexpr auto query_period = 10ms;
    constexpr int polls_between_clocks = 64;
    if (is_finished(thread) && !has_failed()) return true;
    const steady_clock::time_point start = steady_clock::now();
    for (steady_clock::time_point next_query = start + query_period;;) {
        throw_if_failed();
        const std::chrono::nanoseconds left(smaller(limit.left(), longest_wait));
        for (int poll = 0; poll < polls_between_clocks; ++poll) {
            if (is_finished(thread)) return true;
        }
        const steady_clock::time_point now = steady_clock::now();
        // Also on a timeout, or a loop of short waits would never learn of a fault.
        if (now >= next_query || left == 0ns) {
            check_kernel();
            next_query = now + query_period;
        }
        if (left == 0ns) return false;
        if (now - start > spin_time) {
            std::this_thread::sleep_for(std::min<std::chrono::nanoseconds>({(now - start) / 64, 1ms, left}));
        } else {
            backend::relax();
        }
    }
}

void device_runtime::check_kernel() {
    const hipError_t code = hipStreamQuery(resources_->stream.get());
    if (code == hipSuccess || code == hipErrorNotReady) return;
    static_cast<void>(hipGetLastError());
    fail(lost_threads(code, "hipStreamQuery"), lock_type(mutex_));
    throw_if_failed();
}

unsigned device_runtime::hardware_concurrency() {
    const u32 workers = resources_->shape.workers;
    u32 present = concurrency_.load(std::memory_order_relaxed);
    if (present != 0) return present == workers ? present : count_checked_in(resources_->box(), workers);
    {
        const lock_type lock(mutex_);
        if (failure_) throw error(*failure_);
        if (!is_up_.load(std::memory_order_relaxed)) bring_up(lock);
        ++holds_;
    }
    const scope_exit let_go([this] {
        const lock_type lock(mutex_);
        --holds_;
    });
    // As settled_workers() does on the device.
    for (steady_clock::time_point last_arrival = steady_clock::now();
         present < workers && (present == 0 || steady_clock::now() - last_arrival < 200ms);) {
        std::this_thread::sleep_for(100us);
        check_kernel();
        const u32 now_present = count_checked_in(resources_->box(), workers);
        if (now_present != present) last_arrival = steady_clock::now();
        present = now_present;
    }
    concurrency_.store(present, std::memory_order_relaxed);
    return present;
}

void device_runtime::release(thread_record& record) noexcept {
    resources_->records.release(record);
    drop_user();
}

void device_runtime::detach(thread_record& record) noexcept {
    resources_->records.detach(record);
    drop_user();
}

void device_runtime::throw_if_failed() {
    if (!has_failed()) return;
    const lock_type lock(mutex_);
    if (failure_) throw error(*failure_);
}

void device_runtime::fail(const error& reason, const lock_type& lock) noexcept {
    if (failure_) return;
    failure_ = reason;
    if (is_up_.load(std::memory_order_relaxed)) tell_to_leave(lock);
    has_failed_.store(true, std::memory_order_release);
    changed_.notify_all();
}

/// A reset waits for the scheduler to leave, and then frees all its memory.
bool device_runtime::was_device_reset() {
    if (is_up_.load(std::memory_order_acquire) || backend::context_of(mailbox_address_) == context_)
        return false;
    const lock_type lock(mutex_);
    is_abandoned_ = true;
    fail(error(hipErrorContextIsDestroyed, "a thread's handle", "the device was reset"), lock);
    return true;
}

void device_runtime::drop_user() noexcept {
    if (users_.fetch_sub(1, std::memory_order_acq_rel) == 2 && has_failed()) retire();
}

void device_runtime::retire() noexcept {
    // A reset may have come since the failure.
    if (backend::context_of(mailbox_address_) != context_) is_abandoned_ = true;
    wait_until_gone();
    std::size_t only_this = 1;
    if (!users_.compare_exchange_strong(only_this, 0, std::memory_order_acq_rel) || is_abandoned_) return;
    const on_device scope(device_);
    resources_.reset();
}

void device_runtime::wait_until_gone() noexcept {
    const std::lock_guard<std::mutex> lock(teardown_mutex_);
    if (std::exchange(is_gone_, true)) return;
    if (service_.joinable()) service_.join();
    if (is_abandoned_) return;
    const auto synchronise = [this] { return hipStreamSynchronize(resources_->stream.get()) == hipSuccess; };
    if (synchronise()) return;
    // An error that stays means that the device is lost, and every release would fail too.
    is_abandoned_ = !synchronise();
    static_cast<void>(hipGetLastError());
}

void device_runtime::settle() noexcept {
    if (!has_failed() && !was_device_reset()) {
        const hipError_t code = hipStreamSynchronize(resources_->stream.get());
        if (code != hipSuccess) fail(lost_threads(code, "hipStreamSynchronize"), lock_type(mutex_));
    }
    if (has_failed()) retire();
}

bool device_runtime::leaves_shortly(lock_type& lock) noexcept {
    return changed_.wait_for(lock, 100ms, [this] { return !is_up_.load(std::memory_order_relaxed); });
}

void device_runtime::flush_output() noexcept {
    lock_type lock(mutex_);
    const bool has_left = leaves_shortly(lock);
    lock.unlock();
    if (has_failed() || was_device_reset()) return;
    // The side stream is idle, so a thread that still runs is not waited for.
    static_cast<void>(hipStreamSynchronize((has_left ? resources_->stream : resources_->side_stream).get()));
}

bool device_runtime::shut_down() noexcept {
    lock_type lock(mutex_);
    if (!leaves_shortly(lock)) return false;
    is_ending_ = true;
    changed_.notify_all();
    lock.unlock();
    const std::lock_guard<std::mutex> one_joiner(teardown_mutex_);
    if (service_.joinable()) service_.join();
    return true;
}

static_assert(noexcept(std::declval<device_runtime&>().release(std::declval<thread_record&>())));
static_assert(noexcept(std::declval<device_runtime&>().detach(std::declval<thread_record&>())));
static_assert(noexcept(std::declval<device_runtime&>().retire()));
static_assert(noexcept(std::declval<device_runtime&>().shut_down()));
static_assert(std::is_nothrow_destructible_v<device_resources>);

}  // namespace hipthreads::detail
