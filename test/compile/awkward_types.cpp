// Instantiates the templates on types whose operators the library must not call.
#include <hip/channel>
#include <hip/condition_variable>
#include <hip/coordination>
#include <hip/fibers>
#include <hip/future>
#include <hip/guards>
#include <hip/parallel>
#include <hip/shared_mutex>
#include <hip/task_graph>

namespace awkward {

// These also catch a class of the library's that has one of the types below as a template argument.
template <class T> void operator&(T&&) = delete;
template <class A, class B> void operator,(A&&, B&&) = delete;

struct no_allocation {
    static void* operator new(std::size_t) = delete;
    static void* operator new(std::size_t, void*) = delete;
    static void operator delete(void*) = delete;
};

template <std::size_t Words> struct [[nodiscard]] sized_value : no_allocation {
    int* words[Words];
};

// The library has other ways for a value that is small, and for one that is large.
using small_value = sized_value<1>;
using large_value = sized_value<40>;

/// A predicate's result, which can only be tested.
struct verdict {
    __device__ explicit operator bool() const { return true; }
    void operator!() const = delete;
};
template <class T> void operator&&(T, verdict) = delete;
template <class T> void operator||(T, verdict) = delete;

struct predicate : no_allocation {
    __device__ verdict operator()() const { return {}; }
};

struct action : no_allocation {
    __host__ __device__ void operator()() const noexcept {}
};

/// Returns a Value, whatever it is given.
template <class Value, class... Args> struct function : no_allocation {
    __host__ __device__ Value operator()(Args... /*unused*/) const { return {}; }
};

template <class Value> struct iterator : no_allocation {
    using iterator_category = std::random_access_iterator_tag;
    using value_type = Value;
    using difference_type = std::ptrdiff_t;
    using pointer = Value*;
    using reference = Value&;

    __host__ __device__ Value& operator*() const { return *at; }
    __host__ __device__ iterator operator+(std::ptrdiff_t step) const { return {{}, at + step}; }
    __host__ __device__ std::ptrdiff_t operator-(iterator other) const { return at - other.at; }

    Value* at;
};

struct clock {
    using duration = std::chrono::nanoseconds;
    using rep = duration::rep;
    using period = duration::period;
    using time_point = std::chrono::time_point<clock>;

    __host__ __device__ static time_point now() { return {}; }
};

struct lockable : no_allocation {
    __device__ void lock() {}
    __device__ bool try_lock() { return true; }
    __device__ void unlock() {}
    __device__ void lock_shared() {}
    __device__ void unlock_shared() {}
};

struct derived_mutex : hip::timed_mutex, no_allocation {};

template <class Value> struct feeds : no_allocation {
    __device__ Value operator()(Value item, hip::feeder<Value>& more) const {
        more.add(item);
        more.add_after(**hip::dynamic_shared<unsigned*>(), item);
        more.for_each(0, 2, function<Value, int, hip::feeder<Value>&>());
        return item;
    }
};

template <class Value> struct feeds_in_order : no_allocation {
    __device__ Value operator()(Value item, hip::priority_feeder<Value>& more) const {
        more.add(item, 1);
        return item;
    }
};

template <class Value> struct divides : no_allocation {
    __device__ Value operator()(Value problem, hip::parts<Value>& parts) const {
        parts.add(problem);
        return problem;
    }
};

}  // namespace awkward

template <class Value> struct awkward_uses {
    using unary = awkward::function<Value, Value>;
    using binary = awkward::function<Value, Value, Value>;
    using by_index = awkward::function<Value, int>;
    using nullary = awkward::function<Value>;

    __device__ static void use_threads(Value value, hip::spawner spawner) {
        hip::wthread(unary(), value).join();
        hip::jthread(2, awkward::function<Value, hip::stop_token, Value>(), value).join();
        hip::thread_group().run(unary(), value);
        spawner.run(2, unary(), value);
        value = hip::async(2, unary(), value).share().get();
        hip::packaged_task<Value(Value)> task{unary()};
        task(value);
        hip::promise<Value> promise;
        promise.set_value_at_thread_exit(value);
        promise.get_future().wait_until(awkward::clock::now());
        hip::promise<Value&> reference;
        reference.set_value(value);
        value = reference.get_future().get();
        const hip::stop_callback callback(hip::stop_token{}, nullary());
        value = hip::fibers::exclusive_scan(value, value, binary());
        hip::this_thread::sleep_until(awkward::clock::now());
    }

    __device__ static void use_locks(Value value, awkward::lockable& foreign, awkward::derived_mutex& mutex) {
        hip::once_flag once;
        hip::call_once(once, unary(), value);
        value = hip::with_lock(foreign, nullary());
        value = hip::with_lock(mutex, nullary());
        value = hip::atomically(mutex, mutex, nullary());
        {
            const hip::scoped_lock both(foreign, mutex);
        }
        {
            const hip::shared_lock reading(foreign);
        }
        hip::unique_lock lock(foreign);
        hip::condition_variable_any changed;
        changed.wait(lock, awkward::predicate());
        changed.wait_until(foreign, hip::stop_token(), awkward::clock::now(), awkward::predicate());
        hip::barrier(1, awkward::action()).arrive_and_wait();
    }

    __device__ static void use_port(Value value, hip::channel_port<Value> port) {
        if (port.send(value) && port.try_send(value) && port.receive(value) && port.try_receive(value))
            static_cast<void>(port.receive_for(value, std::chrono::seconds(1)));
        hip::channel<Value> own(1);
        Value batch[2] = {};
        if (own.send_n(batch, 2) == own.receive_n(batch, 2))
            static_cast<void>(hip::select(port.sending(value), own.port().receiving(value)));
    }

    __host__ __device__ static void use_loops(awkward::iterator<Value> items) {
        hip::parallel_for(0, 1, by_index());
        hip::parallel_for_each(items, items + 1, awkward::feeds<Value>());
        *items = hip::parallel_reduce(items, items + 1, *items, awkward::feeds_in_order<Value>(), binary());
    }

    static void use_on_host(awkward::iterator<Value> items) {
        Value value = hip::async(unary(), *items).get();
        const hip::scope_exit at_end(awkward::action{});
        const hip::pinned_buffer<Value> pinned(1);
        const hip::device_buffer<Value> on_device(1);
        hip::channel<Value> channel(1, hip::flow::to_host);
        if (!channel.send(value) || !channel.receive(value)) return;

        hip::parallel_reduce(hip::on(nullptr), 0, 1, value, by_index(), binary(), items.at);
        hip::parallel_for_each(hip::on(nullptr).blocks<64>(), items, items + 1, awkward::feeds<Value>());
        value = hip::parallel_recurse(value, awkward::divides<Value>(),
                                      awkward::function<Value, Value, Value, Value>());
        hip::parallel_while(awkward::function<int, std::uint64_t>(),
                            awkward::function<Value, std::uint64_t, int>());
        hip::task_graph<Value> graph;
        graph.add(value, hip::reads(items.at));
        graph.run(hip::on(nullptr).blocks<64>(), unary());
    }
};

template struct awkward_uses<awkward::small_value>;
// Those ways are the same on each back end, and a GPU's compiler takes long over a large value.
#ifdef HIPTHREADS_CPU_RUNTIME
template struct awkward_uses<awkward::large_value>;
#endif
