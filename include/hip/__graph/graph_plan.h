// A task graph as the device has it.
#pragma once

#include <hip/__graph/edges.h>
#include <hip/__graph/graph_kernel.h>

#include <deque>

namespace hipthreads::detail {

/// A copy on the current device of the tasks that a graph had at one time, and the runs that read it.
template <class Task> class graph_plan {
public:
    /// It waits for none of the user's work, and breaks no capture.
    graph_plan(const std::vector<Task>& tasks, const task_lists& before, u32 blocks)
        : blocks_(blocks), tasks_(tasks.size()), before_(before.tasks.size()) {
        const task_lists after = before.reversed();
        const std::vector<u32> order = starting_order(before, after, blocks);
        std::vector<u32> places(order.size());
        std::vector<planned_task<Task>> planned;
        std::vector<u32> planned_before;
        planned.reserve(order.size());
        planned_before.reserve(before.tasks.size());
        for (const u32 task : order) {
            places[task] = static_cast<u32>(planned.size());
            planned.push_back(
                {planned_before.size(), before.of(task).size(), after.of(task).size() != 0, tasks[task]});
            for (const u32 earlier : before.of(task)) planned_before.push_back(places[earlier]);
        }
        const unique_stream stream(hipStreamNonBlocking);
        copy(tasks_, planned, stream.get());
        copy(before_, planned_before, stream.get());
        HIPTHREADS_CHECK(hipStreamSynchronize(stream.get()));
    }
    graph_plan(const graph_plan&) = delete;
    graph_plan& operator=(const graph_plan&) = delete;

    ~graph_plan() {
        const relaxed_capture capture;
        const on_device owner(device_);
        for (const unique_event& end : ends_)
            check_release(hipEventSynchronize(end.get()), "hipEventSynchronize");
        tasks_ = {};
        before_ = {};
    }

    bool suits(std::size_t tasks, u32 blocks) const {
        return tasks == tasks_.size() && blocks == blocks_ && device_ == current_device();
    }

    template <class Kernel, class Fn> void run(stream_call& call, const Fn& fn) {
        const plan_view<Task> view{tasks_.data(), before_.data(), static_cast<u32>(tasks_.size())};
        if (is_captured(call.stream())) {
            is_in_graph_ = true;
            return Kernel::enqueue(call, blocks_, view, fn);
        }
        forget_ended_runs();
        const unique_event& end = ends_.emplace_back(hipEventDisableTiming);
        Kernel::enqueue(call, blocks_, view, fn);
        HIPTHREADS_CHECK(hipEventRecord(end.get(), call.stream()));
    }

    /// Nothing tells when the last replay of a captured run has been.
    bool may_be_in_use() {
        forget_ended_runs();
        return is_in_graph_ || !ends_.empty();
    }

private:
    template <class T>
    static void copy(const device_buffer<T>& to, const std::vector<T>& from, hipStream_t stream) {
        if (from.empty()) return;
        HIPTHREADS_CHECK(
            hipMemcpyAsync(to.data(), from.data(), from.size() * sizeof(T), hipMemcpyHostToDevice, stream));
    }

    void forget_ended_runs() {
        while (!ends_.empty() && is_ready(hipEventQuery(ends_.front().get()), "hipEventQuery"))
            ends_.pop_front();
    }

    int device_ = current_device();
    u32 blocks_;
    device_buffer<planned_task<Task>> tasks_;
    device_buffer<u32> before_;
    std::deque<unique_event> ends_;
    bool is_in_graph_ = false;
};

}  // namespace hipthreads::detail
