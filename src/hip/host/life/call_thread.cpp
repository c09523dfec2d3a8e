#include "call_thread.h"

#include "../diagnostics/watchdog.h"

namespace hipthreads::detail {

void call_thread::start(int device) {
    thread_ = std::thread([this, device] {
        std::unique_lock<std::mutex> lock(mutex_);
        for (;;) {
            changed_.wait(lock, [this] { return is_called_ || is_ending_; });
            if (is_ending_) return;
            is_called_ = false;
            is_busy_ = true;
            lock.unlock();
            try {
                HIPTHREADS_CHECK(hipSetDevice(device));
                make_calls();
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

void call_thread::make_calls() {
    // Another module may reset the device once the scheduler has left. An open order waits for its return.
    if (!dispatcher_.is_up()) return seen_orders_.store(~0U, std::memory_order_relaxed);
    const u64 refreshes = refreshes_.load(std::memory_order_acquire);
    if (std::exchange(launched_refreshes_, refreshes) != refreshes) {
        const watched_call call;
        resources_.launch_opening({refreshing_gate, refreshes}, resources_.side_stream());
    }
    for (u32 crew = 1; crew <= resources_.shape().crews; ++crew) {
        const u32 ordered = __atomic_load_n(&resources_.box().crews.blocks[crew], __ATOMIC_ACQUIRE);
        const u32 blocks = ordered - std::exchange(launched_[crew], ordered);
        if (blocks != 0) resources_.launch_crew(crew, blocks);
    }
    if (resources_.storage().has_order()) {
        const watched_call call;
        resources_.storage().answer_order();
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

void call_thread::look_for_crew_orders() noexcept {
    const u32 orders = __atomic_load_n(&resources_.box().crews.count, __ATOMIC_ACQUIRE);
    if (orders != seen_orders_.load(std::memory_order_relaxed) &&
        seen_orders_.exchange(orders, std::memory_order_relaxed) != orders) {
        call();
    }
}

void call_thread::look_for_storage_order() noexcept {
    if (resources_.storage().has_order()) call();
}

gate_pass call_thread::ask_for_refresh() noexcept {
    const gate_pass pass(refreshing_gate, refreshes_.fetch_add(1, std::memory_order_release) + 1);
    call();
    return pass;
}

bool call_thread::probe_driver() noexcept {
    const bool was_probing = is_probing_.exchange(true, std::memory_order_relaxed);
    call();
    return was_probing;
}

}  // namespace hipthreads::detail
