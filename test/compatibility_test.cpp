// What programs written for AMD's hipThreads do.
#include <hip/condition_variable>
#include <hip/mutex>
#include <hip/pseudo_condition_variable>
#include <hip/pseudo_mutex>
#include <hip/thread>
#include <hip/thread_config>

#include "support/device_test.h"
#include "support/threads.h"

static_assert(std::is_same_v<cuda::wthread, hip::wthread>);
static_assert(std::is_same_v<hip::thread, hipthreads::wthread>);
static_assert(hip::wthread::max_width() == 32);
static_assert(HIPTHREADS_DEFAULT_VCORES_PER_WGP >= 1);
static_assert(std::is_base_of_v<std::runtime_error, hip::error>);

struct shape {
    __device__ virtual int corners() const = 0;
    __device__ virtual ~shape() {
    }  // NOLINT(modernize-use-equals-default): nvcc ignores __device__ on a default
};

struct square : shape {
    __device__ int corners() const override { return 4; }
};

struct add_one {
    __device__ void operator()(int* count) const { atomicAdd(count, 1); }
};

template <class Mutex, class Condition> struct handover : guarded<Mutex> {
    Condition changed;
};

__device__ hip::spin_mutex global_mutex;

namespace {

__host__ __device__ void spawn_on_either_side(int* count) { hip::wthread(add_one(), count).join(); }

__device__ hip::pseudo_mutex& static_mutex() {
    static hip::pseudo_mutex mutex;
    return mutex;
}

}  // namespace

TEST_CASE("a vector of hardware_concurrency() threads meets at a spin barrier", "[compatibility]") {
    const watch device;
    on_device<signal_word> arrived;
    std::vector<hip::wthread> threads(hip::wthread::hardware_concurrency());
    const auto count = static_cast<unsigned>(threads.size());
    for (hip::wthread& thread : threads) {
        thread = hip::wthread([all = arrived.get(), count] __device__ {
            DEVICE_CHECK(hip::wthread::hardware_concurrency() == count);
            all->add();
            all->spin_until(count);
        });
    }
    for (hip::wthread& thread : threads) thread.join();
    threads.clear();
    HIPTHREADS_CHECK(hipDeviceSynchronize());
    CHECK(arrived->get() == count);
}

TEST_CASE("a thread spawns four times hardware_concurrency(), with the handles on the heap",
          "[compatibility]") {
    const watch device;
    on_device<int> count;
    hip::wthread([total = count.get()] __device__ {
        const unsigned children = 4 * hip::wthread::hardware_concurrency();
        auto* const handles = new hip::wthread[children];
        for (unsigned index = 0; index < children; ++index) handles[index] = hip::wthread(add_one(), total);
        for (unsigned index = 0; index < children; ++index) handles[index].join();
        delete[] handles;
    }).join();
    CHECK(*count == static_cast<int>(4 * hip::wthread::hardware_concurrency()));
}

TEST_CASE("wide threads use __shared__ and __syncthreads, and meet at their own barrier", "[compatibility]") {
    const watch device;
    const unsigned count = std::min(128U, hip::wthread::hardware_concurrency());
    for (const unsigned width : {32U, wave_size()}) {
        const on_device<signal_word> arrived;
        const auto work = [all = arrived.get(), count, width] __device__(unsigned index) {
            __shared__ unsigned values[64];
            values[threadIdx.x] = index + threadIdx.x;
            __syncthreads();
            if (threadIdx.x == 0) {
                all->add();
                all->spin_until(count);
            }
            __syncthreads();
            DEVICE_CHECK(values[width - 1 - threadIdx.x] == index + width - 1 - threadIdx.x);
        };
        in_threads(count, work, width);
    }
}

TEST_CASE("threads use new, virtual calls and printf", "[compatibility]") {
    const watch device;
    on_device<int> corners;
    in_thread([out = corners.get()] __device__ {
        const shape* volatile made = new square;
        *out = made->corners();
        delete made;
        printf("a thread found %d corners\n", *out);
    });
    CHECK(*corners == 4);
}

TEST_CASE("a __host__ __device__ function makes a thread on either side", "[compatibility]") {
    const watch device;
    on_device<int> count;
    spawn_on_either_side(count.get());
    in_thread([out = count.get()] __device__ { spawn_on_either_side(out); });
    CHECK(*count == 2);
}

TEST_CASE("hip::malloc, copies and hip::free work while a thread runs", "[compatibility]") {
    const watch device;
    const host_signals signals;
    const hip::unique_stream stream(hipStreamNonBlocking);
    hip::wthread running([release = signals.to_device()] __device__ {
        const int from = 3;
        int to = 0;
        hip::memcpy(&to, &from, sizeof to);
        DEVICE_CHECK(to == 3);
        release->await();
    });
    const int sent = 42;
    int received = 0;
    void* const memory = hip::malloc(sizeof sent);
    HIPTHREADS_CHECK(hipMemcpyAsync(memory, &sent, sizeof sent, hipMemcpyHostToDevice, stream.get()));
    HIPTHREADS_CHECK(hipMemcpyAsync(&received, memory, sizeof sent, hipMemcpyDeviceToHost, stream.get()));
    HIPTHREADS_CHECK(hipStreamSynchronize(stream.get()));
    hip::free(memory);
    signals.to_device()->set();
    running.join();
    CHECK(received == sent);
}

TEST_CASE("mutexes are global, static or on the heap, and the owner's try_lock is just false",
          "[compatibility]") {
    const watch device;
    in_threads(4, [] __device__(unsigned) {
        auto* const on_heap = new hip::spin_mutex;
        {
            hip::unique_lock first(global_mutex, hip::defer_lock);
            hip::unique_lock second(static_mutex(), hip::defer_lock);
            hip::lock(first, second, *on_heap);
            const hip::lock_guard third(*on_heap, hip::adopt_lock);
            DEVICE_CHECK(!global_mutex.try_lock() && !static_mutex().try_lock() && !on_heap->try_lock());
        }
        delete on_heap;
    });
}

TEMPLATE_TEST_CASE("hipThreads' condition variables hand over a value", "[compatibility]",
                   (handover<hip::spin_mutex, hip::spin_condition_variable>),
                   (handover<hip::pseudo_mutex, hip::pseudo_condition_variable>)) {
    const watch device;
    on_device<TestType> state;
    in_threads(2, [s = state.get()] __device__(unsigned index) {
        hip::unique_lock lock(s->mutex);
        if (index == 0) s->changed.wait(lock, [s] { return s->value == 1; });
        ++s->value;
        s->changed.notify_all();
    });
    CHECK(state->value == 2);
}
