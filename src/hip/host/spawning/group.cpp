// This is the host's side of thread_group.
//
// A kernel cannot launch the scheduler, so it only queues its threads. Once a group has given out a spawner,
// the dispatcher counts it. The scheduler then pauses when it is idle, and comes back now and then.
#include <hip/__parallel/thread_group.h>

#include <algorithm>
#include <mutex>
#include <vector>

#include "../diagnostics/report_output.h"
#include "../life/module.h"
#include "../life/program_end.h"
#include "records.h"
#include "user_streams.h"

namespace hipthreads::detail {

/// The host cannot wait for a count on the device, so it joins this thread. With no count it ends at once.
struct group_waiter {
    __device__ void operator()() const {
        if (live != nullptr) live->wait(this_worker_thread().made_at);
    }

    work_count* live;
};

class host::group {
public:
    group() = default;
    group(const group&) = delete;
    group& operator=(const group&) = delete;

    /// Threads are left only after a failure.
    ~group() {
        for (thread_record* thread : threads_) detach(*thread);
        if (runtime_ == nullptr) return;
        // The threads that go on still count themselves out, so their count is leaked.
        if (!is_drained_ && !runtime_->dispatch().has_failed())
            static_cast<void>(new (std::nothrow) device_buffer<char>(std::move(live_)));
        runtime_->dispatch().count_group(-1);
    }

    void add(thread_record& thread) {
        scope_exit wait_instead([&] { join_quietly(thread); });
        const std::lock_guard<std::mutex> lock(mutex_);
        if (threads_.size() == threads_.capacity()) release_finished();
        threads_.push_back(&thread);
        wait_instead.release();
    }

    group_link link_for_spawner() {
        const std::lock_guard<std::mutex> lock(mutex_);
        if (runtime_ == nullptr) {
            runtime_user runtime = use_runtime();
            live_ = device_buffer<char>(sizeof(work_count));
            runtime->zero(live_.data(), live_.size());
            runtime->dispatch().hold();
            runtime->dispatch().count_group(1);
            runtime->dispatch().let_go();
            runtime_ = std::move(runtime);
            watch_main_thread();
        }
        return {reinterpret_cast<work_count*>(live_.data()), first_id_of_module()};
    }

    void wait(source_location where) {
        const std::lock_guard<std::mutex> one_waiter(waiting_);
        is_drained_ = false;
        wait_for_default_stream(where);
        while (thread_record* const thread = take_thread()) join(*thread);
        if (device_runtime* const runtime = runtime_of_spawners())
            join(*spawn<false>({unordered, runtime}, plain_role{}, {1, where},
                               group_waiter{reinterpret_cast<work_count*>(live_.data())}));
        is_drained_ = true;
    }

private:
    device_runtime* runtime_of_spawners() {
        const std::lock_guard<std::mutex> lock(mutex_);
        return runtime_.get();
    }

    void wait_for_default_stream(source_location where) {
        device_runtime* const runtime = runtime_of_spawners();
        int device = 0;
        HIPTHREADS_CHECK(hipGetDevice(&device));
        const on_device scope(runtime != nullptr ? runtime->device() : device);
        // To synchronise would break the capture, so this joins a thread that is ordered after the stream.
        if (is_captured(nullptr))
            return join(*spawn<false>({{}, runtime}, plain_role{}, {1, where}, group_waiter{}));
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

    /// Without this a group that is never waited for would keep a record for each thread that it ever had.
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
    runtime_user runtime_;  ///< It is null until the group has given out a spawner.
    bool is_drained_ = false;
};

host::group* host::open_group() { return new group; }
void host::add(group* threads, thread_record& thread) { threads->add(thread); }
group_link host::link_for_spawner(group* threads) { return threads->link_for_spawner(); }
void host::wait(group* threads, source_location where) {
    if (!is_forked_child()) threads->wait(where);
}

void host::close(group* threads, source_location where) noexcept {
    if (is_forked_child()) return;
    const std::unique_ptr<group> owned(threads);
    try {
        owned->wait(where);
    } catch (const std::exception& failure) {
        print_failure(failure);
    }
}

}  // namespace hipthreads::detail
