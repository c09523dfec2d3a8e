// A task graph as the device has it.
#pragma once

#include <hip/__graph/edges.h>
#include <hip/__graph/graph_kernel.h>
#include <hip/__graph/run_count.h>

#include <chrono>
#include <thread>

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
        copy(tasks_, planned);
        copy(before_, planned_before);
        HIPTHREADS_CHECK(hipStreamSynchronize(runs_->stream()));
    }
    graph_plan(const graph_plan&) = delete;
    graph_plan& operator=(const graph_plan&) = delete;

    ~graph_plan() {
        const relaxed_capture capture;
        const on_device owner(device_);
        try {
            while (!runs_->have_all_ended()) std::this_thread::sleep_for(std::chrono::microseconds(50));
        } catch (const error& failure) {
            check_release(failure.code(), "the wait for a task graph");
        }
        // These are released here, while their device is current.
        runs_.reset();
        tasks_ = {};
        before_ = {};
    }

    bool suits(std::size_t tasks, u32 blocks) const {
        return tasks == tasks_.size() && blocks == blocks_ && device_ == current_device();
    }

    template <class Kernel, class Fn> void run(stream_call& call, const Fn& fn) {
        const plan_view<Task> view{tasks_.data(), before_.data(), static_cast<u32>(tasks_.size())};
        const bool is_for_graph = is_captured(call.stream());
        is_in_graph_ |= is_for_graph;
        Kernel::enqueue(call, blocks_, view, fn);
        if (!is_for_graph) runs_->add(call.stream());
    }

    /// Nothing tells when the last replay of a captured run has been.
    bool may_be_in_use() {
        const on_device owner(device_);
        return is_in_graph_ || !runs_->have_all_ended();
    }

private:
    template <class T> void copy(const device_buffer<T>& to, const std::vector<T>& from) const {
        if (from.empty()) return;
        HIPTHREADS_CHECK(hipMemcpyAsync(to.data(), from.data(), from.size() * sizeof(T),
                                        hipMemcpyHostToDevice, runs_->stream()));
    }

    int device_ = current_device();
    u32 blocks_;
    device_buffer<planned_task<Task>> tasks_;
    device_buffer<u32> before_;
    std::unique_ptr<run_count> runs_ = std::make_unique<run_count>();
    bool is_in_graph_ = false;
};

}  // namespace hipthreads::detail
