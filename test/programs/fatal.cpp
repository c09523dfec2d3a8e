// Misuse and faults outside test mode.
#include <hip/channel>
#include <hip/future>
#include <hip/mutex>
#include <hip/parallel>

#include "scenario.h"

__device__ hip::mutex first_mutex;
__device__ hip::mutex second_mutex;
__device__ signal_word arrivals;

namespace {

__device__ int recurse_and_spawn(int depth) {
    volatile int frame[64] = {};
    hip::wthread([] {}).detach();
    return depth < 1'000'000 ? recurse_and_spawn(depth + 1) + frame[depth % 64] : 0;
}

/// Goes that many bytes deep, with no call of the library.
__device__ HIPTHREADS_OUTLINED int recurse(std::size_t bytes) {
    volatile int frame[16];
    for (volatile int& word : frame) word = 1;
    const bool goes_on = hip::detail::stack_depth() < bytes;
    return (goes_on ? recurse(bytes) : 0) + frame[0];
}

struct add_for_ever {
    __device__ void operator()(int item, hip::feeder<int>& more) const {
        for (int child = 0; child < 100; ++child) more.add(item);
    }
};

__device__ void park_and_respawn() {
    hip::wthread(park_and_respawn).detach();
    hip::this_thread::sleep_for(1h);
}

/// One thread runs `fault` while another never ends. Then joins both, and tries a third.
template <class Fault> void fault_beside_a_waiter(Fault fault) {
    hip::wthread waiter([] __device__ {
        arrivals.add();
        arrivals.await(2);
    });
    hip::wthread faulty(fault);
    try_join(waiter);
    try_join(faulty);
    in_thread([] __device__ {});
}

}  // namespace

SCENARIO(misuse_in_many_threads) {
    in_thread([] __device__ {
        for (int count = 0; count < 8; ++count) hip::wthread(32, [] { first_mutex.unlock(); }).detach();
        arrivals.await();
    });
}

SCENARIO(no_value_in_test_mode) {
    const hip::misuse_recorder recorder;
    in_thread([] __device__ {
        hip::this_thread::set_name("reader");
        printf("got %d\n", hip::future<int>().get());
    });
}

SCENARIO(deadlock_in_threads) {
    in_threads(2, [] __device__(unsigned index) {
        hip::this_thread::set_name(index == 0 ? "even" : "odd");
        const hip::lock_guard held(index == 0 ? first_mutex : second_mutex);
        arrivals.add();
        arrivals.await(2);
        const hip::lock_guard wanted(index == 0 ? second_mutex : first_mutex);
    });
}

SCENARIO(trap_in_a_thread) {
    fault_beside_a_waiter([] __device__ {
        arrivals.await();
        hip::detail::platform::trap();
    });
}

SCENARIO(memory_fault_in_a_thread) {
    fault_beside_a_waiter([address = std::uintptr_t{0x100000}] __device__ {
        arrivals.await();
        *reinterpret_cast<volatile int*>(address) = 1;
    });
}

SCENARIO(joinable_handle_on_the_host) {
    const hip::wthread forgotten([] __device__ {});
}

SCENARIO(endless_spawning_on_the_device) {
    in_thread([] __device__ {
        for (;;) hip::wthread([] { arrivals.spin_until(); }).detach();
    });
}

struct task_of_13_kib {
    __device__ void operator()() const { arrivals.spin_until(bytes[0] + 1); }

    unsigned char bytes[13 << 10];
};

SCENARIO(endless_spawning_of_large_tasks) {
    const on_device<task_of_13_kib> task;
    in_thread([given = task.get()] __device__ {
        for (;;) hip::wthread(*given).detach();
    });
}

SCENARIO(endless_worklist) {
    const on_device<int> root;
    in_thread([first = root.get()] __device__ { hip::parallel_for_each(first, first + 1, add_for_ever{}); });
}

SCENARIO(dynamic_shared_in_a_thread) {
    hip::wthread(32, [] __device__ { hip::dynamic_shared<int>()[threadIdx.x] = 1; }).join();
}

SCENARIO(worklist_beyond_its_workspace) {
    const on_device<int> root;
    const hip::device_buffer<char> memory(hip::workspace_size<int>(100));
    hip::parallel_for_each(hip::on(nullptr).workspace(memory.data(), memory.size()), root.get(),
                           root.get() + 1, add_for_ever{});
    HIPTHREADS_CHECK(hipDeviceSynchronize());
}

SCENARIO(recursion_beyond_its_workspace) {
    const on_device<int> result;
    const hip::device_buffer<char> memory(hip::workspace_size<int>(100));
    const auto divide = [] __device__(int problem, hip::parts<int>& parts) -> int {
        parts.add(problem);
        return 0;
    };
    hip::parallel_recurse(
        hip::on(nullptr).workspace(memory.data(), memory.size()), 0, divide,
        [] __device__(int, int, int) { return 0; }, result.get());
    HIPTHREADS_CHECK(hipDeviceSynchronize());
}

SCENARIO(trap_while_the_host_receives) {
    hip::channel<int> answers(1, hip::flow::to_host);
    hip::wthread([] __device__ {
        hip::this_thread::sleep_for(30ms);
        hip::detail::platform::trap();
    }).detach();
    int answer = 0;
    std::printf("received %d\n", answers.receive(answer) ? answer : -1);
}

SCENARIO(trap_in_a_kernel_while_the_host_sends) {
    hip::channel<int> questions(1, hip::flow::to_device);
    launch(1, 1, [] __device__ { hip::detail::platform::trap(); });
    while (questions.send(1)) {
    }
}

SCENARIO(reset_after_a_trap_beside_a_channel) {
    {
        hip::channel<int> answers(1, hip::flow::to_host);
        launch(1, 1, [] __device__ { hip::detail::platform::trap(); });
        static_cast<void>(hipDeviceSynchronize());
        answers.close();
    }
    std::printf("refused %d\n", hipDeviceReset() == hipErrorNotSupported ? 1 : 0);
    throw std::runtime_error("the device has faulted");
}

SCENARIO(endless_spawning_on_the_host) {
    for (;;) hip::wthread([] __device__ { arrivals.spin_until(); }).detach();
}

SCENARIO(endless_parking) {
    in_thread([] __device__ { park_and_respawn(); });
}

SCENARIO(endless_parking_on_a_full_device) {
    in_thread([] __device__ {});
    void* memory = nullptr;
    for (std::size_t size = std::size_t{1} << 38; size >= 128 << 20;) {
        if (hipMalloc(&memory, size) != hipSuccess) size /= 2;
    }
    static_cast<void>(hipGetLastError());
    in_threads(256, [] __device__(unsigned) { park_and_respawn(); });
}

SCENARIO(endless_recursion) {
    in_thread([] __device__ { printf("returned %d\n", recurse_and_spawn(0)); });
}

/// On AMD just into the guard, so that the report is not lost to the damage.
__device__ void overrun_stack() {
    using hip::detail::platform::stack_capacity;
    using hip::detail::platform::stack_guard_size;
    static_cast<void>(recurse(stack_guard_size != 0 ? stack_capacity(0) + stack_guard_size / 4 : 1 << 30));
}

SCENARIO(overrun_in_place) {
    in_thread([] __device__ {
        hip::wthread([] { overrun_stack(); }).join();
        printf("joined\n");
    });
}

SCENARIO(overrun_in_one_fiber) {
    hip::wthread(2, [] __device__ {
        if (threadIdx.x == 1) overrun_stack();
    }).join();
    std::puts("joined");
}

SCENARIO(overrun_before_parking) {
    in_thread([] __device__ {
        overrun_stack();
        hip::this_thread::sleep_for(1h);
    });
}

struct larger_than_the_stack {
    unsigned char bytes[hip::detail::platform::default_stack_size * 3];
};

struct takes_by_value {
    __device__ void operator()(larger_than_the_stack copy) const { change(copy.bytes); }
    __device__ HIPTHREADS_OUTLINED static void change(volatile unsigned char* bytes) { bytes[bytes[0]] = 1; }
};

SCENARIO(argument_larger_than_the_stack) {
    hip::wthread(takes_by_value(), *std::make_unique<larger_than_the_stack>()).join();
    std::puts("joined");
}

#ifndef HIPTHREADS_CPU_RUNTIME
SCENARIO(extern_shared_in_a_thread) {
    hip::wthread thread(32, [] __device__ {
        extern __shared__ int dynamic[];
        dynamic[threadIdx.x] = 1;
    });
    thread.join();
}
#endif
