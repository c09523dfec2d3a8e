// The host's thread_group.
//
// A kernel cannot launch the scheduler, so it only queues its threads. Once a group has given out a spawner,
// it has a thread that waits for the host, its doorman. The scheduler then pauses when idle, and comes back
// now and then.
#include <hip/__parallel/thread_group.h>
#include <hip/__sync/atomic_wait.h>

#include <algorithm>
#include <mutex>
#include <vector>

#include "../diagnostics/report_output.h"
#include "../life/module.h"
#include "../life/runtime.h"
#include "user_streams.h"

namespace hipthreads::detail {

struct doorman {
    __device__ void operator()() const {
        const wake_condition closed{is_closed, watch::differs(*is_closed, 0)};
        wait_for_word({wait_kind::spawns, is_closed, this_worker_thread().made_at}, deadline::never(),
                      closed);
    }

    const u32* is_closed;  ///< In pinned memory.
};

struct group_waiter {
    __device__ void operator()() const {
        if (live != nullptr) live->wait(this_worker_thread().made_at);
        if (is_closed == nullptr) return;
        store<order::relaxed, scope::system>(*is_closed, 1);
        unpark(is_closed);
    }

    work_count* live;
    u32* is_closed;
};

class host::group {
public:
    group() = default;
    group(const group&) = delete;
    group& operator=(const group&) = delete;

    /// Threads are left only after a failure.
    ~group() {
        for (thread_record* thread : threads_) detach(*thread);
        if (doorman_ == nullptr) return;
        // Those that go on still count themselves out.
        if (!is_finished(*doorman_) && !has_failed(*doorman_))
            static_cast<void>(new (std::nothrow) device_buffer<char>(std::move(live_)));
        __atomic_store_n(is_closed(), 1, __ATOMIC_RELAXED);
        device_runtime& runtime = device_runtime::of(*door_);
        runtime.count_group(-1);
        door_->state = thread_record::finished;
        runtime.detach(*door_.release(), doorman_);
    }

    void add(thread_record& thread) {
        scope_exit wait_instead([&] { join_quietly(thread); });
        const std::lock_guard<std::mutex> lock(mutex_);
        if (threads_.size() == threads_.capacity()) release_finished();
        threads_.push_back(&thread);
        wait_instead.release();
    }

    group_link link_for_spawner(source_location where) {
        const std::lock_guard<std::mutex> lock(mutex_);
        if (doorman_ == nullptr) {
            door_.reset(&reserve(sizeof(u32)));
            *is_closed() = 0;
            live_ = device_buffer<char>(sizeof(work_count));
            device_runtime::of(*door_).zero(live_.data(), live_.size());
            doorman_ = spawn<false>({unordered, door_.get()}, plain_role{}, {1, where}, doorman{is_closed()});
            device_runtime::of(*door_).count_group(1);
        }
        return {reinterpret_cast<work_count*>(live_.data()), first_id_of_module()};
    }

    void wait(bool closes, source_location where) {
        const std::lock_guard<std::mutex> one_waiter(waiting_);
        wait_for_default_stream(where);
        while (thread_record* const thread = take_thread()) join(*thread);
        std::unique_lock<std::mutex> lock(mutex_);
        if (doorman_ == nullptr) return;
        const group_waiter waiter{reinterpret_cast<work_count*>(live_.data()),
                                  closes ? is_closed() : nullptr};
        lock.unlock();
        join(*spawn<false>({unordered, door_.get()}, plain_role{}, {1, where}, waiter));
        if (closes) await(*doorman_, deadline::never());
    }

private:
    u32* is_closed() const { return static_cast<u32*>(door_->task); }

    void wait_for_default_stream(source_location where) {
        std::unique_lock<std::mutex> lock(mutex_);
        const thread_record* const beside = door_.get();
        lock.unlock();
        int device = 0;
        HIPTHREADS_CHECK(hipGetDevice(&device));
        const on_device scope(beside != nullptr ? device_runtime::of(*beside).device() : device);
        // To synchronise would break the capture, and a thread knows another way.
        if (is_captured(nullptr))
            return join(*spawn<false>({{}, beside}, plain_role{}, {1, where}, group_waiter{}));
        const relaxed_capture capture;
        HIPTHREADS_CHECK(hipStreamSynchronize(nullptr));
    }

    thread_record* take_thread() {
        const std::lock_guard<std::mutex> lock(mutex_);
        if (threads_.empty()) return nullptr;
        thread_record* const thread = threads_.back();
        threads_.pop_back();
        return thread;
    }

    /// So that a group that is never waited for does not keep a record for each thread that it ever had.
    void release_finished() {
        const auto is_released = [](thread_record* thread) {
            return is_finished(*thread) && (release(*thread), true);
        };
        threads_.erase(std::remove_if(threads_.begin(), threads_.end(), is_released), threads_.end());
        threads_.reserve(2 * threads_.size());
    }

    std::mutex waiting_;
    std::mutex mutex_;
    std::vector<thread_record*> threads_;
    device_buffer<char> live_;
    held_record door_;  ///< Its task is the word that the doorman waits for.
    thread_record* doorman_ = nullptr;
};

host::group* host::open_group() { return new group; }
void host::add(group* threads, thread_record& thread) { threads->add(thread); }
group_link host::link_for_spawner(group* threads, source_location where) {
    return threads->link_for_spawner(where);
}
void host::wait(group* threads, source_location where) {
    if (!is_forked_child()) threads->wait(false, where);
}

void host::close(group* threads, source_location where) noexcept {
    if (is_forked_child()) return;
    const std::unique_ptr<group> owned(threads);
    try {
        owned->wait(true, where);
    } catch (const std::exception& failure) {
        print_failure(failure);
    }
}

}  // namespace hipthreads::detail
