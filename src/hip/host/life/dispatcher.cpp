#include "dispatcher.h"

#include <algorithm>
#include <cassert>

#include "poll_pace.h"

namespace hipthreads::detail {

void dispatcher::enter(phase next, const lock_type& /*lock*/) noexcept {
    const phase last = phase_.exchange(next, std::memory_order_release);
    const bool leaves = next == phase::down || next == phase::paused;
    const bool is_in_table = last < phase::closed && (next == phase::failed || (last == phase::up) == leaves);
    // HIPTHREADS_INVARIANT traps a kernel, so host code cannot use it.
    assert(is_in_table);
    static_cast<void>(is_in_table);
    changed_.notify_all();
}

void dispatcher::post(thread_record& thread) { post(thread, lock_type(mutex_)); }

bool dispatcher::try_to_post_with_launch(thread_record& thread) {
    const lock_type lock(mutex_);
    if (is_up()) return false;
    post(thread, lock);
    return true;
}

void dispatcher::post(thread_record& thread, const lock_type& lock) {
    throw_if_over(lock);
    post_or_queue(thread, lock);
    if (is_up()) return;
    // The device had seen all of the ring when it left, so the thread can be taken back.
    scope_exit take_back([&] {
        if (!backlog_.empty()) return backlog_.pop_back();
        // This word can dismiss an older launch, so it releases as `tell_to_leave` does. No test sees that,
        // since it needs a failed launch while the older one has yet to look, and then a reset.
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
    if (__atomic_load_n(&box.taken[slot], __ATOMIC_RELAXED) != posted_ + 1 - mailbox::ring_size) return false;
    const u64 word = posting(&thread, ++posted_, launch()).word();
    __atomic_store_n(&box.ring[slot], word, __ATOMIC_RELEASE);
    __atomic_store_n(&box.latest, word, __ATOMIC_RELEASE);
    return true;
}

u64 dispatcher::made_after(u32 count) {
    const lock_type lock(mutex_);
    return backlog_.size() + (posted_ - count);
}

void dispatcher::bring_up(const lock_type& lock) {
    const on_device scope(device_);
    resources_->launch_residents(launch());
    last_due_ = launched_at_ = clock::now();
    enter(phase::up, lock);
}

void dispatcher::tell_to_leave(phase next, const lock_type& lock) noexcept {
    // The phase comes first, so that a spawn after a reset, which waited for the kernel to leave, finds it
    // down.
    enter(next, lock);
    launch_.store(std::max(launch() + 1, first_launch), std::memory_order_relaxed);
    __atomic_store_n(&resources_->box().latest, posting(nullptr, posted_, launch()).word(), __ATOMIC_RELEASE);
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
    ++holds_;
}

void dispatcher::let_go() noexcept {
    const lock_type lock(mutex_);
    --holds_;
}

void dispatcher::count_stream_join() {
    const lock_type lock(mutex_);
    ++stream_joins_;
}

bool dispatcher::begins_to_need_full_pool(hipStream_t stream) {
    // One queue is for the launch of the workers, and one for a blocked stream that we do not know of.
    constexpr std::size_t spare_queues = 2;
    const std::optional<u32> queues = backend::queues_shared_with_user();
    const lock_type lock(mutex_);
    if (!queues || reason_ || resources_->shape().extra_launches == 0) return false;
    const u32 ended = __atomic_load_n(&resources_->box().status.ended_stream_joins, __ATOMIC_RELAXED);
    // A join's kernel can end before it is counted.
    const auto open = static_cast<std::size_t>(std::max(static_cast<int>(stream_joins_ - ended), 0));
    if (open == 0) joined_streams_.clear();
    if (joined_streams_.size() < *queues) joined_streams_.insert(stream);
    if (std::min(joined_streams_.size(), open + 1) + spare_queues < *queues) return false;
    return static_cast<int>(std::exchange(full_pool_until_, stream_joins_ + 1) - ended) <= 0;
}

bool dispatcher::leaves_within(u32 number, std::chrono::milliseconds time) noexcept {
    lock_type lock(mutex_);
    return changed_.wait_for(lock, time, [&] { return !is_up() || launch() != number; });
}

void dispatcher::fail(const error& reason) noexcept {
    const lock_type lock(mutex_);
    if (is_over()) return;
    if (is_up()) tell_to_leave(phase::down, lock);
    // The mailbox comes first, since it may be released once the failure is known.
    __atomic_store_n(&resources_->box().has_failed, 1, __ATOMIC_RELAXED);
    reason_ = reason;
    enter(phase::failed, lock);
}

void dispatcher::abandon(const error& reason) noexcept {
    const lock_type lock(mutex_);
    if (is_over()) return;
    reason_ = reason;
    enter(phase::failed, lock);
}

bool dispatcher::try_to_close(bool drops_paused_threads, std::chrono::milliseconds time) noexcept {
    lock_type lock(mutex_);
    if (!drops_paused_threads) {
        // If the program is ending, a static destructor waits for the threads, so they must run again.
        exit_.store(exit_mode::not_begun, std::memory_order_relaxed);
        changed_.notify_all();
    }
    const auto can_close = [&] { return !is_up() && (drops_paused_threads || now() != phase::paused); };
    if (!changed_.wait_for(lock, time, can_close)) return false;
    if (is_over()) return true;
    reason_ =
        error(hipErrorContextIsDestroyed, "a spawn", "another host thread shut the scheduler down meanwhile");
    enter(phase::closed, lock);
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
    exit_.store(pauses ? exit_mode::threads_are_paused : exit_mode::threads_run_on,
                std::memory_order_relaxed);
}

void dispatcher::fill_in(host_answer& answer) { fill_in(answer, lock_type(mutex_)); }

void dispatcher::fill_in(host_answer& answer, const lock_type& /*lock*/) const {
    answer.stream_joins = stream_joins_;
    answer.full_pool_until = full_pool_until_;
    answer.has_groups = has_groups() ? 1 : 0;
    answer.is_held = holds_ != 0 || !backlog_.empty() ? 1 : 0;
    answer.is_ending = exit_.load(std::memory_order_relaxed) == exit_mode::threads_are_paused ? 1 : 0;
    answer.due_launch = due_launch_.load(std::memory_order_relaxed);
}

bool dispatcher::try_to_dismiss(const leave_request& request, host_answer given,
                                const std::function<void(const host_answer&)>& answer) {
    constexpr std::chrono::milliseconds longest_idle_launch{4};
    constexpr std::chrono::microseconds shortest_pause{100};
    constexpr std::chrono::milliseconds longest_pause{10};
    const lock_type lock(mutex_);
    fill_in(given, lock);
    const bool has_threads = request.what == leave_request::with_threads;
    if (!is_up() || given.is_held != 0 || request.seen_threads != posted_ ||
        (has_threads && request.ended_stream_joins != stream_joins_)) {
        return false;
    }
    // As on the device, a wait is looked at less often as it ages. A launch that took long has woken a
    // thread, so the age starts again.
    const clock::time_point time = clock::now();
    if (time - launched_at_ > longest_idle_launch) first_pause_ = time;
    next_look_ = time + back_off(time - first_pause_, shortest_pause, longest_pause);
    given.dismissed_launch = launch();
    answer(given);
    tell_to_leave(has_threads || has_groups() ? phase::paused : phase::down, lock);
    return true;
}

bool dispatcher::rest(std::chrono::nanoseconds period) {
    lock_type lock(mutex_);
    if (is_up()) changed_.wait_for(lock, period);
    while (!is_up() && !is_service_ending_ && !is_over()) {
        if (now() == phase::down || is_exiting()) {
            changed_.wait(lock);
        } else if (changed_.wait_until(lock, next_look_) == std::cv_status::timeout && !is_exiting()) {
            break;
        }
    }
    return !is_service_ending_ && !is_over();
}

void dispatcher::look_at_paused() {
    const lock_type lock(mutex_);
    if (now() == phase::paused) bring_up(lock);
}

void dispatcher::tend() {
    constexpr std::chrono::milliseconds shortest_period{10};
    constexpr std::chrono::milliseconds longest_period{250};
    const lock_type lock(mutex_);
    if (!is_up()) return;
    while (!backlog_.empty() && try_post(*backlog_.front(), lock)) backlog_.pop_front();
    // A spawn waits a moment for a launch that is due. So one that cannot leave is made due less and less
    // often.
    const clock::time_point time = clock::now();
    if (time < last_due_ + back_off(last_due_ - launched_at_, shortest_period, longest_period, 1)) return;
    last_due_ = time;
    if (!backend::follows_seed()) make_due();
}

void dispatcher::end() noexcept {
    const lock_type lock(mutex_);
    is_service_ending_ = true;
    changed_.notify_all();
}

}  // namespace hipthreads::detail
