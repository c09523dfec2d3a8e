// Threads at the start and the end of a program and across a reset, and the memory that they hold.
#include <fcntl.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include <hip/channel>
#include <hip/coordination>
#include <hip/future>
#include <hip/parallel>

#include <atomic>
#include <cstdlib>
#include <thread>

#include "scenario.h"

struct answer {
    __device__ int operator()() const { return 42; }
};

struct run_for_ever {
    __device__ void operator()() const {
        for (;;) hip::this_thread::sleep_for(1ms);
    }
};

namespace {

void print_answer(const char* when) { std::printf("%s: %d\n", when, hip::async(answer()).get()); }

void try_to_spawn(const char* when) noexcept {
    try {
        print_answer(when);
    } catch (const std::exception& error) {
        std::printf("%s: threw: %s\n", when, error.what());
    }
}

class spawns_outside_main {
public:
    spawns_outside_main() noexcept {
        if (is_enabled_) try_to_spawn("before main");
    }
    spawns_outside_main(const spawns_outside_main&) = delete;
    spawns_outside_main& operator=(const spawns_outside_main&) = delete;
    ~spawns_outside_main() {
        if (is_enabled_) try_to_spawn("after main");
    }

private:
    bool is_enabled_ = std::getenv("SPAWN_OUTSIDE_MAIN") != nullptr;  // NOLINT(concurrency-mt-unsafe)
};

const spawns_outside_main outside_main;
hip::jthread static_handle;

}  // namespace

SCENARIO(one_thread) { print_answer("in main"); }

SCENARIO(print_and_return) {
    in_thread([] __device__ { printf("printed by a thread\n"); });
}

SCENARIO(count_workers) { std::printf("%u workers\n", hip::wthread::hardware_concurrency()); }

SCENARIO(return_with_a_thread_running) {
    print_answer("in main");
    hip::wthread(run_for_ever()).detach();
    std::this_thread::sleep_for(50ms);
}

SCENARIO(exit_with_a_thread_running) {
    const hip::wthread running{run_for_ever()};
    std::exit(0);  // NOLINT(concurrency-mt-unsafe)
}

template <bool Yields> void exit_beside_printing_thread() {
    static const auto* const signals = new host_signals;
    hip::wthread([has_started = signals->to_host()] __device__ {
        for (;; has_started->set()) {
            printf("%s", "");
            hip::detail::platform::pause(100'000);
            if (Yields) hip::this_thread::yield();
        }
    }).detach();
    signals->to_host()->await();
    std::printf("no line end");
    std::exit(3);  // NOLINT(concurrency-mt-unsafe)
}

SCENARIO(exit_with_a_thread_printing) { exit_beside_printing_thread<true>(); }
SCENARIO(exit_with_a_thread_spinning) { exit_beside_printing_thread<false>(); }

SCENARIO(return_with_a_wait_for_the_host) {
    static const auto* const word = new hip::pinned_buffer<int>(1);
    *word->data() = 0;
    hip::wthread([never = word->data()] __device__ { hip::atomic_wait(never, 0); }).detach();
    HIPTHREADS_CHECK(hipDeviceSynchronize());
}

SCENARIO(shutdown_at_exit) {
    static int* word = nullptr;
    HIPTHREADS_CHECK(hipHostMalloc(&word, sizeof *word, hipHostMallocCoherent));
    *word = 0;
    // Before the first spawn, so that it runs after the runtime has learnt of the exit.
    std::atexit([] {
        __atomic_store_n(word, 1, __ATOMIC_RELEASE);
        hip::shutdown();
        std::printf("the thread wrote %d\n", *word);
    });
    hip::wthread([on = word] __device__ {
        hip::atomic_wait(on, 0);
        *on = 2;
    }).detach();
}

SCENARIO(static_handle_beside_a_running_thread) {
    static_handle = hip::jthread(answer());
    hip::wthread(run_for_ever()).detach();
}

SCENARIO(static_handle_at_exit) {
    static_handle = hip::jthread([] __device__(const hip::stop_token& token) {
        while (!token.stop_requested()) hip::this_thread::sleep_for(1ms);
    });
}

SCENARIO(reset_between_uses) {
    for (const char* when : {"first", "second", "third"}) {
        print_answer(when);
        hip::jthread outlives_the_reset{answer()};
        outlives_the_reset.join();
        HIPTHREADS_CHECK(hipDeviceReset());
    }
}

SCENARIO(reset_after_a_trap_that_no_join_saw) {
    hip::wthread([] __device__ { hip::detail::platform::trap(); }).detach();
    if (hipDeviceSynchronize() != hipSuccess) std::puts("trapped");
    static_cast<void>(hipDeviceReset());
    std::this_thread::sleep_for(50ms);  // For the service thread to look at what the reset has freed.
    try_to_spawn("after the reset");
}

SCENARIO(reset_with_a_live_handle) {
    hip::future<int> unread = hip::async(answer());
    if (hipDeviceReset() != hipSuccess) std::puts("refused");
    std::printf("kept: %d\n", unread.get());
    HIPTHREADS_CHECK(hipDeviceReset());
    print_answer("after the reset");
}

/// Counts all of the storage that the runtime starts with, and what it has added ahead of need.
SCENARIO(bytes_of_a_parked_thread) {
    constexpr int count = 1'000'000;
    constexpr std::size_t first_storage = 16 << 20;
    const auto free_memory = [] {
        std::size_t free = 0;
        std::size_t total = 0;
        HIPTHREADS_CHECK(hipMemGetInfo(&free, &total));
        return free;
    };
    const on_device<hip::latch> has_gathered{hip::latch(count)};
    const on_device<hip::latch> may_leave{hip::latch(1)};
    in_thread([] __device__ {});
    const std::size_t before = free_memory();
    in_thread([gathered = has_gathered.get(), leave = may_leave.get()] __device__ {
        const auto member = [=] {
            gathered->count_down();
            leave->wait();
        };
        for (int index = 0; index < count; ++index) hip::wthread(member).detach();
        gathered->wait();
    });
    std::printf("%zu\n", (before - free_memory() + first_storage) / count);
    in_thread([leave = may_leave.get()] __device__ { leave->count_down(); });
    HIPTHREADS_CHECK(hipDeviceSynchronize());
}

SCENARIO(print_while_a_static_destructor_joins) {
    static_handle = hip::jthread([] __device__(const hip::stop_token& token) {
        while (!token.stop_requested()) hip::this_thread::sleep_for(1ms);
        printf("printed after the stop\n");
    });
}

bool is_child = false;

/// A child lacks the threads whose stacks hold what they own, so a search for leaks there finds false ones.
// NOLINTNEXTLINE(bugprone-reserved-identifier): LeakSanitizer's name
extern "C" int __lsan_is_turned_off() { return is_child ? 1 : 0; }

/// The child inherits every kind of static handle. What it would add to a trace is looked for by the test.
SCENARIO(fork_and_exit) {
    struct service {
        service() = default;
        service(const service&) = delete;
        service& operator=(const service&) = delete;
        ~service() {  // NOLINT(bugprone-exception-escape): the test is that it does not throw
            requests.close();
            thread.join();
        }

        hip::channel<int> requests{1, hip::flow::to_device};
        hip::wthread thread{answer()};
    };
    static service owner;
    static hip::thread_group group;
    static const hip::future<int> result = hip::async(answer());
    static_cast<void>(group.spawner());
    static_handle = hip::jthread([] __device__(const hip::stop_token& token) {
        while (!token.stop_requested()) hip::this_thread::sleep_for(1ms);
    });
    in_thread([] __device__ { hip::this_thread::set_name("before the fork"); });
    // AddressSanitizer's allocator stays locked in a child if another thread was in it. On the CPU back end
    // they allocate while the pool grows and shrinks.
    std::this_thread::sleep_for(500ms);
    for (const bool spawns : {false, true}) {
        std::fflush(stdout);
        const pid_t child = fork();
        if (child == 0) {
            is_child = true;
            if (spawns) try_to_spawn("in the child");
            std::exit(0);  // NOLINT(concurrency-mt-unsafe)
        }
        int status = -1;
        waitpid(child, &status, 0);
        std::printf("the child's status: %d\n", status);
    }
    print_answer("in the parent");
}

/// The launch of further workers waits for the lock on the stack limit, as it might for a free.
SCENARIO(exit_beside_a_late_launch) {
    static std::atomic<bool> is_unlocked{false};
    // It runs after the library's handler, as those do with which HIP shuts down.
    std::atexit([] { std::puts(is_unlocked ? "the launch was waited for" : "the launch was left behind"); });
    const host_signals signals;
    hip::wthread busy([signals_in = signals.to_device(), signals_out = signals.to_host()] __device__ {
        signals_out->set();
        while (signals_in->get() == 0) hip::detail::platform::pause(10'000);
    });
    signals.to_host()->await();
    const int file = open("/proc/self/stat", O_RDONLY | O_CLOEXEC);
    flock(file, LOCK_EX);
    hip::wthread queued(hip::unordered, [] __device__ {});
    std::this_thread::sleep_for(1s);
    signals.to_device()->set();
    busy.join();
    queued.join();
    std::thread([file] {
        std::this_thread::sleep_for(300ms);
        is_unlocked = true;
        close(file);
    }).detach();
}

SCENARIO(configured_from_code) {
    const auto try_to_configure = [](const hip::options& given) {
        try {
            hip::configure(given);
        } catch (const std::logic_error& error) {
            std::printf("threw: %s\n", error.what());
        }
    };
    hip::options given;
    given.workers = 3;
    try_to_configure(given);
    std::printf("at first %u\n", hip::wthread::hardware_concurrency());
    given.workers = 2;
    try_to_configure(given);
    hip::shutdown();
    given.stack_size = 1;
    try_to_configure(given);
    given.stack_size.reset();
    given.stall_seconds = 0.2;
    given.stall_is_fatal = true;
    given.log = std::getenv("LOG_TO_CONFIGURE");      // NOLINT(concurrency-mt-unsafe)
    given.trace = std::getenv("TRACE_TO_CONFIGURE");  // NOLINT(concurrency-mt-unsafe)
    try_to_configure(given);
    std::printf("then %u\n", hip::wthread::hardware_concurrency());
    in_thread([] __device__ {
        hip::this_thread::set_name("stuck");
        hip::latch(1).wait();
    });
}
