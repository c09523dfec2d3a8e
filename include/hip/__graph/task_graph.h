// Users get these names from <hip/task_graph>.
#pragma once

#include <hip/__graph/accesses.h>
#include <hip/__graph/dot.h>
#include <hip/__graph/graph_plan.h>

#include <list>

namespace hipthreads {
namespace detail {

/// Never 0. Each shared library counts for itself, from a start that its address decides.
HIPTHREADS_PER_MODULE inline u64 new_graph_number() {
    static std::atomic<u64> made{0};
    return (reinterpret_cast<u64>(&made) * scatter + made.fetch_add(1, std::memory_order_relaxed)) | bit(63);
}

}  // namespace detail

/// Names a task of one task_graph. Only the host may use it.
class task_id {
public:
    /// Makes an id that names no task.
    task_id() = default;

    /// \{
    /// Compares two ids. They are equal if they name the same task of the same graph, or none.
    friend bool operator==(task_id a, task_id b) { return a.graph_ == b.graph_ && a.index_ == b.index_; }
    friend bool operator!=(task_id a, task_id b) { return !(a == b); }
    /// \}

private:
    template <class> friend class task_graph;

    task_id(detail::u64 graph, detail::u32 index) : graph_(graph), index_(index) {}

    detail::u64 graph_ = 0;
    detail::u32 index_ = 0;
};

/// Tasks for whole blocks, each of which runs after some that were added earlier.
///
/// A `Task` is a trivially copyable value that says what to do. Only the host may use a graph, from one
/// thread at a time. The graph must outlive its runs and their replays. Its destructor waits for the runs
/// that were not captured.
template <class Task> class task_graph {
    static_assert(std::is_trivially_copyable_v<Task> && alignof(Task) <= 128,
                  "the tasks of a hip::task_graph are trivially copyable, and aligned to at most 128 bytes");
    using u32 = detail::u32;

public:
    /// Makes a graph with no tasks.
    task_graph() = default;

    /// \{
    /// Takes over the tasks of `other`, which is left empty. Their ids go with them.
    task_graph(task_graph&& other) noexcept { swap(other); }
    task_graph& operator=(task_graph&& other) noexcept {
        task_graph(std::move(other)).swap(*this);
        return *this;
    }
    /// \}

    /// Returns the number of tasks.
    std::size_t size() const noexcept { return tasks_.size(); }

    /// \{
    /// Adds a task that runs after those tasks, and returns its id. Throws `std::invalid_argument` if an id
    /// is not of this graph.
    task_id add(const Task& task, std::initializer_list<task_id> after = {}) {
        return add_after(task, after);
    }
    task_id add(const Task& task, const std::vector<task_id>& after) { return add_after(task, after); }
    /// \}

    /// \{
    /// Adds a task with the lists from reads() and writes(), and returns its id.
    ///
    /// The tasks with such lists give the same result as if they ran in the order added. So this one runs
    /// after the last that wrote what it reads or writes, and after those that have since read what it
    /// writes.
    template <std::size_t Reads, std::size_t Writes = 0>
    task_id add(const Task& task, const detail::address_list<false, Reads>& read,
                const detail::address_list<true, Writes>& written = {}) {
        new_edges_.clear();
        accesses_.find_edges(read, written, new_edges_);
        const task_id added = add_with_new_edges(task);
        accesses_.add(added.index_, read, written);
        return added;
    }
    template <std::size_t Writes>
    task_id add(const Task& task, const detail::address_list<true, Writes>& written) {
        return add(task, hipthreads::reads(), written);
    }
    /// \}

    /// Puts one kernel on the stream of `place`, in which all lanes of a block call `fn(task)` for each task.
    ///
    /// A task sees what those before it wrote, and must never wait for another task. The call can be
    /// captured, and then keeps the tasks that the graph has now.
    ///
    /// It throws `std::length_error` if the device does not allow that many lanes or that much shared memory,
    /// or if the workspace is too small. It throws hip::error if a HIP call fails.
    template <unsigned Lanes, class Fn>
    void run(const block_place<Lanes>& place, const Fn& fn,
             detail::source_location where = detail::source_location::current()) {
        using kernel = detail::graph_kernel<Lanes, Task, Fn>;
        detail::stream_call call(place, "hip::task_graph::run", where);
        call.use_blocks<kernel>();
        if (tasks_.empty()) return;
        const u32 blocks = detail::smaller(call.resident_blocks<kernel>(), before_.size());
        plan_for(blocks).template run<kernel>(call, fn);
    }

    /// \{
    /// Writes the graph for Graphviz. Each task is labelled with its number, from 0, or with the text that
    /// `label(task)` returns.
    void write_dot(std::ostream& out) const {
        detail::write_dot(out, before_, [](u32 task) { return std::to_string(task); });
    }
    template <class Label> void write_dot(std::ostream& out, Label label) const {
        detail::write_dot(out, before_, [&](u32 task) { return label(tasks_[task]); });
    }
    /// \}

private:
    using plan = detail::graph_plan<Task>;

    void swap(task_graph& other) noexcept {
        std::swap(number_, other.number_);
        std::swap(tasks_, other.tasks_);
        std::swap(before_, other.before_);
        std::swap(accesses_, other.accesses_);
        std::swap(plans_, other.plans_);
    }

    template <class Ids> task_id add_after(const Task& task, const Ids& after) {
        new_edges_.clear();
        for (const task_id earlier : after) {
            if (earlier.graph_ != number_)
                throw std::invalid_argument(
                    "hipThreads: task_graph::add was given an id that is not of this graph");
            new_edges_.push_back(earlier.index_);
        }
        return add_with_new_edges(task);
    }

    /// If it throws, the graph is as it was.
    task_id add_with_new_edges(const Task& task) {
        if (tasks_.size() == ~u32{0})
            throw std::length_error("hipThreads: a task_graph has fewer than 2^32 tasks");
        std::sort(new_edges_.begin(), new_edges_.end());
        new_edges_.erase(std::unique(new_edges_.begin(), new_edges_.end()), new_edges_.end());
        detail::make_room(before_.tasks, new_edges_.size());
        detail::make_room(before_.ends, 1);
        tasks_.push_back(task);
        before_.tasks.insert(before_.tasks.end(), new_edges_.begin(), new_edges_.end());
        before_.ends.push_back(before_.tasks.size());
        return {number_, before_.size() - 1};
    }

    plan& plan_for(u32 blocks) {
        for (plan& made : plans_) {
            if (made.suits(size(), blocks)) return made;
        }
        plans_.remove_if([](plan& old) { return !old.may_be_in_use(); });
        return plans_.emplace_front(tasks_, before_, blocks);
    }

    detail::u64 number_ = detail::new_graph_number();
    std::vector<Task> tasks_;
    detail::task_lists before_;
    detail::access_history accesses_;
    /// It holds the edges of the task that is being added, and is a member so that its memory is reused.
    std::vector<u32> new_edges_;
    std::list<plan> plans_;
};

}  // namespace hipthreads
