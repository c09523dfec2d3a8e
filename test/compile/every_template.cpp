// Instantiates the templates under strict warnings, on a type for which argument-dependent lookup is an
// error.
#include <hip/condition_variable>
#include <hip/coordination>
#include <hip/fibers>
#include <hip/future>
#include <hip/guards>
#include <hip/parallel>
#include <hip/pseudo_mutex>
#include <hip/shared_mutex>
#include <hip/task_graph>

struct incomplete;
template <class T> struct holder {
    T member;
};
using fragile = holder<incomplete>*;

struct identity {
    __host__ __device__ fragile operator()(fragile given) const { return given; }
};

struct nothing {
    __host__ __device__ void operator()() const {}
};

__device__ void use_threads(fragile value) {
    hip::wthread(identity(), value).join();
    hip::jthread(2, [value](const hip::stop_token&) { identity()(value); }).join();
    hip::async(identity(), value).share().get();
    hip::packaged_task task{identity()};
    task.make_ready_at_thread_exit(value);
    task.reset();
    hip::promise<fragile> promise;
    promise = hip::promise<fragile>();
    promise.set_value(value);
    promise.get_future().wait_until(hip::steady_clock::now());
    const hip::stop_callback callback(hip::stop_token(), [value] { identity()(value); });
    hip::fibers::exclusive_scan(value, value, [](fragile first, fragile) { return first; });
}

__device__ void use_locks(fragile value, hip::timed_mutex& mutex, hip::shared_timed_mutex& shared) {
    const std::chrono::milliseconds time(1);
    hip::once_flag once;
    hip::call_once(once, identity(), value);
    hip::with_lock(mutex, [value] { return value; });
    hip::atomically(mutex, hip::shared(shared), [value] { return value; });
    {
        const hip::lock_guard guard(mutex);
    }
    {
        const hip::scoped_lock both(mutex, shared);
    }
    const hip::shared_lock reading(shared, time);
    hip::unique_lock lock(mutex);
    hip::condition_variable().wait_until(lock, hip::steady_clock::now(),
                                         [value] { return value != nullptr; });
    hip::barrier(1, nothing()).arrive_and_wait();
    hip::binary_semaphore permit(1);
    if (permit.try_acquire_for(time)) permit.release();
}

void use_on_host(fragile value) {
    const hip::scope_exit at_end(nothing{});
    hip::async(identity(), value).wait_until(std::chrono::steady_clock::now());
}

#ifdef __NVCC__
// The code that nvcc makes to launch a kernel looks names up by its arguments.
using item_type = int*;
#else
using item_type = fragile;
#endif

struct algorithms {
    __device__ int operator()(item_type item, hip::priority_feeder<item_type>& more) const {
        more.for_each(0, 2, [item](int, hip::priority_feeder<item_type>& own) { own.add(item, 1); });
        return 1;
    }
    __device__ item_type operator()(item_type problem, hip::parts<item_type>& parts) const {
        parts.add(problem);
        return problem;
    }
    __device__ item_type operator()(item_type first, item_type /*second*/, item_type /*third*/) const {
        return first;
    }
    __device__ void operator()(int /*index*/, hip::loop& loop) const { loop.cancel(); }
};

struct dependencies {
    __device__ void operator()(item_type item, hip::feeder<item_type>& more) const {
        more.add_after(**hip::dynamic_shared<unsigned*>(), item);
    }
};

struct rounds {
    __device__ int operator()(std::uint64_t /*round*/, int /*item*/ = 0) const { return 0; }
};

void use_algorithms(item_type* items, int* sum) {
    hip::parallel_for(0, 1, algorithms());
    hip::parallel_reduce(hip::on(nullptr), items, items + 1, 0, algorithms(), std::plus<>(), sum);
    hip::parallel_recurse(hip::on(nullptr), *items, algorithms(), algorithms(), items);
    hip::parallel_while(rounds(), rounds());
    hip::parallel_for_each(hip::on(nullptr).blocks<64>(), items, items + 1, dependencies());
    hip::task_graph<std::uint64_t> graph;
    graph.add(1, {graph.add(0, hip::reads(*items), hip::writes(items))});
    graph.run(hip::on(nullptr).blocks<64>(), rounds());
}

struct takes_pointer {
    __device__ void operator()(const unsigned long long* /*item*/) const {}
};

// The library has a name like this one, for another type.
using u64 = unsigned long long;

void use_own_alias(u64* pointer, u64** pointers) {
    hip::wthread(takes_pointer(), pointer).join();
    hip::parallel_for_each(hip::on(nullptr), pointers, pointers + 1, takes_pointer());
}

#ifdef __cpp_impl_three_way_comparison
// Programs written for hipThreads call these by their qualified names.
static_assert(std::is_eq(hip::operator<=>(hip::wthread::id(), hip::wthread::id())));
static_assert(std::is_eq(hipthreads::operator<=>(hip::wthread::id(), hip::wthread::id())));
#endif
