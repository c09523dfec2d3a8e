// The kernel of a task graph.
#pragma once

#include <hip/__algorithm/stream_call.h>

namespace hipthreads::detail {

template <class Task> struct planned_task {
    u64 first_before;  ///< It is an index into the plan's `before`.
    u32 before_count;
    bool is_awaited;
    Task task;
};

/// The tasks are in the order in which they start, and are numbered so.
template <class Task> struct plan_view {
    const planned_task<Task>* tasks;
    const u32* before;
    u32 count;
};

/// A block's first wave calls this. It polls with no fence, and acquires once.
template <u32 Lanes> __device__ void await_tasks(const u32* numbers, u32 count, const u32* has_ended) {
    for (u32 done = 0; done < count; done += wave_width<Lanes>()) {
        const u32& own = has_ended[numbers[smaller(done + threadIdx.x, count - 1)]];
        // Each block polls other words, so a short rest is enough.
        while (lanes_where<Lanes>(load<order::relaxed, scope::device>(own) == 0) != 0) platform::pause(50);
        acquire_after<scope::device>(own);
    }
}

}  // namespace hipthreads::detail

namespace hipthreads_kernels {

/// A block draws the next task in the plan's order, waits until those before it have ended, and runs it. So
/// there is no queue, and an edge costs one store and one load.
///
/// A task waits only for tasks that were drawn earlier, by blocks that are running. So no block waits for one
/// that is not resident.
template <detail::u32 Lanes, class Task, class Fn>
HIPTHREADS_PER_MODULE __global__ void __launch_bounds__(Lanes)
    run_graph(detail::u32* /*probe*/, const detail::plan_view<Task> plan, detail::u64* drawn,
              detail::u32* has_ended, const detail::carried<Fn> fn) {
    detail::platform::assume_kernel();
    __shared__ detail::u64 for_block;
    for (;;) {
        if (threadIdx.x < detail::wave_width<Lanes>()) {
            const detail::u64 next = detail::from_lane_0<Lanes>([&] {
                return for_block =
                           detail::fetch_add<detail::order::relaxed, detail::scope::device>(*drawn, 1);
            });
            if (next < plan.count)
                detail::await_tasks<Lanes>(plan.before + plan.tasks[next].first_before,
                                           plan.tasks[next].before_count, has_ended);
        }
        __syncthreads();
        const detail::u64 own = for_block;
        if (own >= plan.count) return;
        const bool is_awaited = plan.tasks[own].is_awaited;
        static_cast<void>(fn.get()(plan.tasks[own].task));
        __syncthreads();
        if (threadIdx.x == 0 && is_awaited)
            detail::store<detail::order::release, detail::scope::device>(has_ended[own], 1);
        detail::platform::reconverge();
    }
}

}  // namespace hipthreads_kernels

namespace hipthreads::detail {

template <u32 Lanes, class Task, class Fn> struct HIPTHREADS_PER_MODULE graph_kernel {
    static_assert(is_kernel_function<Fn>,
                  "task_graph::run takes a trivially copyable __device__ lambda or function "
                  "object" HIPTHREADS_CURE_FOR_CALLABLE);

    using type = void (*)(u32*, plan_view<Task>, u64*, u32*, carried<Fn>);

    static type get() { return hipthreads_kernels::run_graph<Lanes, Task, Fn>; }

    static void enqueue(stream_call& call, u32 blocks, const plan_view<Task>& plan, const Fn& fn) {
        auto fn_argument = carried<Fn>::of(fn);
        u64* drawn = nullptr;
        u32* has_ended = nullptr;
        call.set_up_workspace([&](carver& parts) {
            // The counter has a line to itself, away from the words that are polled.
            drawn = parts.take_zeroed<u64>(16);
            has_ended = parts.take_zeroed<u32>(plan.count);
            fn_argument.take_room(parts);
        });
        call.upload(fn_argument, fn);
        call.launch<graph_kernel>(blocks, plan, drawn, has_ended, fn_argument);
    }

    static inline kernel_facts facts;
};

}  // namespace hipthreads::detail
