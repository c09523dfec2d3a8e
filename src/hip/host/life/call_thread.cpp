#include "call_thread.h"

#include <algorithm>

#include "../diagnostics/watchdog.h"

namespace hipthreads::detail {

void call_thread::start(int device) {
    thread_ = std::thread([this, device] {
        std::unique_lock<std::mutex> lock(mutex_);
        for (;;) {
            changed_.wait(lock, [this] { return is_called_ || is_ending_; });
            if (is_ending_) return;
            is_called_ = false;
            // Another module may reset the device once the scheduler has left.
            has_left_orders_ = !dispatcher_.is_up();
            is_busy_ = !has_left_orders_;
            if (!is_busy_) {
                changed_.notify_all();
                continue;
            }
            const device_request ordered = ordered_;
            lock.unlock();
            try {
                HIPTHREADS_CHECK(hipSetDevice(device));
                make_calls(ordered);
            } catch (const error& failure) {
                // At exit HIP may have shut down, and the workers that there are can finish the threads.
                if (!dispatcher_.is_exiting()) dispatcher_.fail(failure);
            }
            lock.lock();
            is_busy_ = false;
            changed_.notify_all();
        }
    });
}

void call_thread::make_calls(const device_request& ordered) {
    // Relaxed is enough: the copies were done before the count rose, and the launch reads nothing of theirs.
    const u64 refreshes = refreshes_.load(std::memory_order_relaxed);
    if (std::exchange(launched_refreshes_, refreshes) != refreshes) {
        const watched_call call;
        resources_.launch_opening({refreshing_gate, refreshes}, resources_.side_stream());
    }
    for (u32 slot = 1; slot <= resources_.shape().extra_launches; ++slot) {
        const u32 blocks = ordered.blocks[slot] - std::exchange(launched_[slot], ordered.blocks[slot]);
        if (blocks != 0) resources_.launch_workers(slot, blocks);
    }
    if (ordered.slabs > resources_.storage().grant().answered) {
        const watched_call call;
        resources_.storage().grow_to(ordered.slabs);
    }
    if (is_probing_.load(std::memory_order_relaxed)) {
        const relaxed_capture capture;
        std::size_t unused = 0;
        HIPTHREADS_CHECK(hipDeviceGetLimit(&unused, hipLimitStackSize));
        is_probing_.store(false, std::memory_order_relaxed);
    }
}

void call_thread::join() noexcept {
    {
        const std::lock_guard<std::mutex> lock(mutex_);
        is_ending_ = true;
    }
    changed_.notify_all();
    if (thread_.joinable()) thread_.join();
}

void call_thread::wait_until_idle(std::chrono::duration<double> time) noexcept {
    std::unique_lock<std::mutex> lock(mutex_);
    changed_.wait_for(lock, time, [this] { return !is_busy_ && (!is_called_ || is_ending_); });
}

void call_thread::call() noexcept {
    {
        const std::lock_guard<std::mutex> lock(mutex_);
        is_called_ = true;
    }
    changed_.notify_all();
}

void call_thread::order(const device_request& request) {
    std::unique_lock<std::mutex> lock(mutex_);
    const bool is_new =
        request.slabs != ordered_.slabs ||
        !std::equal(std::begin(request.blocks), std::end(request.blocks), std::begin(ordered_.blocks));
    ordered_ = request;
    lock.unlock();
    if (is_new) call();
}

void call_thread::resume_orders() noexcept {
    std::unique_lock<std::mutex> lock(mutex_);
    const bool has_orders = std::exchange(has_left_orders_, false);
    lock.unlock();
    if (has_orders) call();
}

gate_pass call_thread::ask_for_refresh() noexcept {
    const gate_pass pass(refreshing_gate, refreshes_.fetch_add(1, std::memory_order_relaxed) + 1);
    call();
    return pass;
}

bool call_thread::probe_driver() noexcept {
    const bool was_probing = is_probing_.exchange(true, std::memory_order_relaxed);
    call();
    return was_probing;
}

}  // namespace hipthreads::detail
