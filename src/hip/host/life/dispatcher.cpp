#include "dispatcher.h"

#include <algorithm>

namespace hipthreads::detail {

void dispatcher::post(thread_record& thread) {
    const lock_type lock(mutex_);
    throw_if_over(lock);
    post_or_queue(thread, lock);
    if (is_up()) return;
    // The device had seen all of the ring when it left, so the thread can be taken back.
    scope_exit take_back([&] {
        if (!backlog_.empty()) return backlog_.pop_back();
        __atomic_store_n(&resources_->box().latest, posting(nullptr, --posted_, launch()).word(),
                         __ATOMIC_RELEASE);
    });
    bring_up(lock);
    take_back.release();
}

void dispatcher::post_held(const std::vector<thread_record*>& threads) {
    const lock_type lock(mutex_);
    throw_if_over(lock);
    for (thread_record* thread : threads) post_or_queue(*thread, lock);
}

void dispatcher::post_or_queue(thread_record& thread, const lock_type& lock) {
    if (!backlog_.empty() || !try_post(thread, lock)) backlog_.push_back(&thread);
}

bool dispatcher::try_post(thread_record& thread, const lock_type& /*lock*/) {
    mailbox& box = resources_->box();
    const u32 slot = posted_ % mailbox::ring_size;
    if (__atomic_load_n(&box.taken[slot], __ATOMIC_ACQUIRE) != posted_ + 1 - mailbox::ring_size) return false;
    const u64 word = posting(&thread, ++posted_, launch()).word();
    __atomic_store_n(&box.ring[slot], word, __ATOMIC_RELEASE);
    __atomic_store_n(&box.latest, word, __ATOMIC_RELEASE);
    return true;
}

void dispatcher::bring_up(const lock_type& /*lock*/) {
    const on_device scope(device_);
    resources_->launch_residents(launch());
    is_up_.store(true, std::memory_order_release);
    changed_.notify_all();
}

void dispatcher::tell_to_leave(const lock_type& /*lock*/) noexcept {
    // First, so that a spawn after a reset, which waited for the kernel to leave, finds it down.
    is_up_.store(false, std::memory_order_release);
    launch_.store(std::max(launch() + 1, first_launch), std::memory_order_relaxed);
    __atomic_store_n(&resources_->box().latest, posting(nullptr, posted_, launch()).word(), __ATOMIC_RELEASE);
    changed_.notify_all();
}

void dispatcher::publish_requests(const lock_type& /*lock*/) noexcept {
    const u32 requests = listings_ * mailbox::one_listing | (wants_count_ ? mailbox::wants_count : 0) |
                         (pauses_ && holds_ == 0 ? mailbox::wants_pause : 0);
    __atomic_store_n(&resources_->box().requests, requests, __ATOMIC_RELEASE);
}

void dispatcher::start_if_down() {
    if (is_up()) return;
    hold();
    let_go();
}

void dispatcher::hold() {
    const lock_type lock(mutex_);
    throw_if_over(lock);
    if (!is_up()) bring_up(lock);
    if (holds_++ == 0 && pauses_) publish_requests(lock);
}

void dispatcher::let_go() noexcept {
    const lock_type lock(mutex_);
    if (--holds_ == 0 && pauses_ && !reason_) publish_requests(lock);
}

void dispatcher::count_stream_join() {
    const lock_type lock(mutex_);
    if (reason_) return;
    __atomic_store_n(&resources_->box().stream_joins, resources_->box().stream_joins + 1, __ATOMIC_RELAXED);
}

bool dispatcher::begins_to_need_full_pool(hipStream_t stream) {
    // One queue is for the launch of the workers, and one for a blocked stream that we do not know of.
    constexpr std::size_t spare_queues = 2;
    const std::optional<u32> queues = backend::queues_shared_with_user();
    const lock_type lock(mutex_);
    if (!queues || reason_ || resources_->shape().crews == 0) return false;
    mailbox& box = resources_->box();
    const u32 ended = __atomic_load_n(&box.ended_stream_joins, __ATOMIC_RELAXED);
    // A join's kernel can end before it is counted.
    const auto open = static_cast<std::size_t>(std::max(static_cast<int>(box.stream_joins - ended), 0));
    if (open == 0) joined_streams_.clear();
    if (joined_streams_.size() < *queues) joined_streams_.insert(stream);
    if (std::min(joined_streams_.size(), open + 1) + spare_queues < *queues) return false;
    const bool was_kept = static_cast<int>(box.full_pool_until - ended) > 0;
    __atomic_store_n(&box.full_pool_until, box.stream_joins + 1, __ATOMIC_RELAXED);
    return !was_kept;
}

void dispatcher::ask_for_count() {
    const lock_type lock(mutex_);
    throw_if_over(lock);
    wants_count_ = true;
    publish_requests(lock);
}

u32 dispatcher::ask_for_listing() {
    const lock_type lock(mutex_);
    throw_if_over(lock);
    listings_ = (listings_ + 1) % (~0U / mailbox::one_listing);
    publish_requests(lock);
    return listings_;
}

bool dispatcher::has_threads() {
    const lock_type lock(mutex_);
    return is_up() || is_paused_;
}

bool dispatcher::leaves_within(u32 number, std::chrono::milliseconds time) noexcept {
    lock_type lock(mutex_);
    return changed_.wait_for(lock, time, [&] { return !is_up() || launch() != number; });
}

void dispatcher::set_over(const error& reason, bool is_failure, const lock_type& /*lock*/) noexcept {
    reason_ = reason;
    is_up_.store(false, std::memory_order_release);
    has_failed_.store(is_failure, std::memory_order_release);
    is_over_.store(true, std::memory_order_release);
    changed_.notify_all();
}

void dispatcher::fail(const error& reason) noexcept {
    const lock_type lock(mutex_);
    if (reason_) return;
    if (is_up()) tell_to_leave(lock);
    // The mailbox first: once the failure is known, it may be released.
    __atomic_store_n(&resources_->box().requests, mailbox::has_failed, __ATOMIC_RELEASE);
    set_over(reason, true, lock);
}

void dispatcher::abandon(const error& reason) noexcept {
    const lock_type lock(mutex_);
    if (!reason_) set_over(reason, true, lock);
}

bool dispatcher::try_to_close(bool drops_paused_threads, std::chrono::milliseconds time) noexcept {
    lock_type lock(mutex_);
    if (!drops_paused_threads && !reason_ && is_exiting_.exchange(false, std::memory_order_relaxed)) {
        // A static destructor waits for the threads.
        pauses_ = false;
        publish_requests(lock);
        changed_.notify_all();
    }
    const auto can_close = [&] { return reason_ || (!is_up() && (drops_paused_threads || !is_paused_)); };
    if (!changed_.wait_for(lock, time, can_close)) return false;
    if (!reason_) {
        set_over(error(hipErrorContextIsDestroyed, "a spawn",
                       "another host thread shut the scheduler down meanwhile"),
                 false, lock);
    }
    return true;
}

void dispatcher::throw_if_over(const lock_type& /*lock*/) const {
    if (reason_) throw error(*reason_);
}

void dispatcher::throw_if_failed() {
    if (has_failed()) throw_if_over();
}

void dispatcher::throw_if_over() {
    if (!is_over()) return;
    const lock_type lock(mutex_);
    throw_if_over(lock);
}

void dispatcher::begin_exit(bool pauses) noexcept {
    const lock_type lock(mutex_);
    is_exiting_.store(true, std::memory_order_relaxed);
    pauses_ |= pauses;
    if (pauses && !reason_) publish_requests(lock);
}

bool dispatcher::rest(std::chrono::nanoseconds period) {
    lock_type lock(mutex_);
    if (is_up()) changed_.wait_for(lock, period);
    while (!is_up() && !is_ending_ && !reason_) {
        if (!is_paused_ || is_exiting()) {
            changed_.wait(lock);
        } else if (changed_.wait_until(lock, next_look_) == std::cv_status::timeout && !is_exiting()) {
            break;
        }
    }
    return !is_ending_ && !reason_;
}

void dispatcher::look_at_paused() {
    const lock_type lock(mutex_);
    if (reason_ || is_up() || !is_paused_) return;
    bring_up(lock);
    last_look_ = clock::now();
}

void dispatcher::tend() {
    using namespace std::chrono_literals;
    const lock_type lock(mutex_);
    if (reason_ || !is_up()) return;
    mailbox& box = resources_->box();
    while (!backlog_.empty() && try_post(*backlog_.front(), lock)) backlog_.pop_front();
    const bool may_leave = backlog_.empty() && holds_ == 0;
    if (may_leave &&
        __atomic_load_n(&box.wish_to_leave, __ATOMIC_ACQUIRE) == leave_request(launch(), posted_)) {
        is_paused_ = false;
        return tell_to_leave(lock);
    }

    const u64 wish = __atomic_load_n(&box.wish_to_pause, __ATOMIC_ACQUIRE);
    const auto number = static_cast<u32>(wish >> 32);
    if (std::exchange(answered_pause_, number) == number) return;
    if (may_leave && wish == leave_request(number, posted_ + box.stream_joins)) {
        // As on the device, a wait is looked at after an eighth of its age. A look that took long has woken
        // one.
        const clock::time_point now = clock::now();
        if (!std::exchange(is_paused_, true) || now - last_look_ > 4ms) first_pause_ = now;
        next_look_ = now + std::clamp<clock::duration>((now - first_pause_) / 8, 500us, 10ms);
        return tell_to_leave(lock);
    }
    __atomic_store_n(&box.refused_pause, number, __ATOMIC_RELEASE);
}

u64 dispatcher::made_after(u32 count) {
    const lock_type lock(mutex_);
    return backlog_.size() + (posted_ - count);
}

void dispatcher::end() noexcept {
    const lock_type lock(mutex_);
    is_ending_ = true;
    changed_.notify_all();
}

}  // namespace hipthreads::detail
