// Kernels whose AMD code isa_test.cpp reads.
#include <hip/condition_variable>
#include <hip/coordination>
#include <hip/mutex>
#include <hip/parallel>
#include <hip/task_graph>

#include "../../src/backend/amd/context.cpp"  // NOLINT(bugprone-suspicious-include)

struct increment {
    __device__ void operator()(int* data) const { data[threadIdx.x] += 1; }
};

template __global__ void hipthreads_kernels::run_graph<256, int*, increment>(unsigned*,
                                                                             hip::detail::plan_view<int*>,
                                                                             std::uint64_t*, unsigned*,
                                                                             hip::detail::carried<increment>);

struct halve {
    __device__ void operator()(unsigned item, hip::feeder<unsigned>& more) const {
        more.add_after(missing[item], item / 2);
    }

    unsigned* missing;
};

void name_worklists(unsigned* items) {
    hip::parallel_for_each(hip::on(nullptr), items, items + 1, halve{items});
    hip::parallel_for_each(hip::on(nullptr).blocks<256>(), items, items + 1, halve{items});
}

extern "C" {

__global__ void lock_and_read(hip::mutex* mutex, int* data) HIPTHREADS_UNANALYSED {
    mutex->lock();
    data[threadIdx.x] += 1;
}

__global__ void write_and_unlock(hip::mutex* mutex, int* data) HIPTHREADS_UNANALYSED {
    data[threadIdx.x] = 1;
    mutex->unlock();
}

__global__ void write_and_count_down(hip::latch* latch, int* data) {
    data[threadIdx.x] = 1;
    latch->count_down();
}

__global__ void wait_at_latch(const hip::latch* latch) { latch->wait(); }
__global__ void wait_at_barrier(hip::barrier<>* barrier) { barrier->arrive_and_wait(); }

__global__ void wait_for_condition(hip::condition_variable* condition, hip::mutex* mutex) {
    condition->wait(*mutex);
}

// The halves of the scheduler's kernel, with none of the threads that make it need many registers anyway.

__global__ void prepare_switch(unsigned* can_switch) { hip::detail::context::prepare(can_switch); }
__global__ void enter_worker(unsigned launch) { hip::detail::context::enter(launch); }

// Two planted faults, which the test must find.

__global__ void write_and_unlock_without_release(unsigned* word, int* data) {
    using namespace hip::detail;
    data[threadIdx.x] = 1;
    store<order::relaxed, scope::device>(*word, 0);
}

__global__ void poll_with_acquire(const unsigned* word) {
    using namespace hip::detail;
    while (load<order::acquire, scope::device>(*word) == 0) platform::pause(0);
}
}
