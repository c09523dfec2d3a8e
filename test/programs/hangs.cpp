// Programs that stall, or only seem to.
#include <hip/channel>
#include <hip/condition_variable>
#include <hip/coordination>
#include <hip/mutex>
#include <hip/parallel>

#include "../support/comma_locale.h"
#include "../support/wakeable.h"
#include "scenario.h"

__device__ hip::mutex flag_mutex;
__device__ hip::condition_variable changed;
__device__ hip::binary_semaphore permit{0};
__device__ int is_ready;

void launch_foreign_waker(wakeable* state);

SCENARIO(lost_notify) {
    in_thread([] __device__ { changed.notify_all(); });
    in_threads(is_large_gpu() ? 100'101 : 101, [] __device__(unsigned index) {
        if (index == 0) return permit.acquire();
        hip::unique_lock lock(flag_mutex);
        changed.wait(lock);
    });
}

SCENARIO(stall_under_another_locale) {
    const comma_locale locale;
    std::printf("expect hangs.cpp:%d\n", __LINE__ + 1);
    in_thread([] __device__ { permit.acquire(); });
}

SCENARIO(channel_that_is_never_closed) {
    hip::channel<int> numbers(1, hip::flow::on_device);
    hip::thread_group group;
    static_cast<void>(group.spawner());
    group.run([in = numbers.port()] __device__ {
        for (int number = 0; in.receive(number);) {
        }
    });
}

SCENARIO(idle_group_beside_a_heartbeat) {
    hip::thread_group group;
    static_cast<void>(group.spawner());
    group.run([] __device__ {
        for (int beat = 0; beat < 50; ++beat) hip::this_thread::sleep_for(20ms);
    });
}

SCENARIO(barrier_with_a_member_too_few) {
    const unsigned members = more_than_workers();
    const on_device<hip::barrier<>> barrier(hip::barrier<>(2 * std::ptrdiff_t{members} + 1));
    in_threads(members, [all = barrier.get()] __device__(unsigned) { all->arrive_and_wait(); }, 2);
}

/// One fiber of each thread waits, while the others stand in __syncthreads.
SCENARIO(waiting_beside_syncthreads) {
    const unsigned members = hip::wthread::hardware_concurrency() + 3;
    const on_device<hip::latch> latch{hip::latch(members)};
    const auto meet = [all = latch.get()] __device__(unsigned) {
        if (threadIdx.x == 0) all->arrive_and_wait();
        __syncthreads();
    };
    in_threads(members, meet, 32);
}

SCENARIO(woken_from_another_module) {
    // CUDA waits for running kernels to load another. So the scheduler is loaded, and has left, before the
    // waker is.
    in_thread([] __device__ {});
    HIPTHREADS_CHECK(hipDeviceSynchronize());
    if (is_woken_by(launch_foreign_waker)) std::puts("all were woken");
}

SCENARIO(stall_that_a_kernel_ends) {
    hip::wthread waiter([] __device__ { permit.acquire(); });
    std::this_thread::sleep_for(1500ms);
    launch(1, 1, [] __device__ { permit.release(); });
    waiter.join();
}

SCENARIO(long_waits_that_end) {
    in_thread([] __device__ { hip::this_thread::sleep_for(700ms); });
    in_thread([] __device__ { static_cast<void>(permit.try_acquire_for(700ms)); });
    in_thread([] __device__ {
        // Wide, so that the join waits and does not run it in place.
        hip::wthread(2, [] { hip::this_thread::sleep_for(700ms); }).join();
    });
    const hip::pinned_buffer<int> word(1);
    *word.data() = 0;
    const hip::jthread waits_for_host([w = word.data()] __device__ { hip::atomic_wait(w, 0); });
    std::this_thread::sleep_for(700ms);
    __atomic_store_n(word.data(), 1, __ATOMIC_RELEASE);
}

/// The waiter looks at the flag before it locks, so a notify in between is lost.
SCENARIO(planted_lost_wake_up) {
    in_thread([] __device__ {
        const hip::jthread waiter([] {
            if (atomicAdd(&is_ready, 0) != 0) return;
            hip::unique_lock lock(flag_mutex);
            changed.wait(lock);
        });
        const hip::jthread notifier([] {
            const hip::lock_guard guard(flag_mutex);
            atomicAdd(&is_ready, 1);
            changed.notify_one();
        });
    });
}

SCENARIO(order_of_locking) {
    const auto print_turns = [] __device__(unsigned who) {
        for (int round = 0; round < 5; ++round) hip::with_lock(flag_mutex, [who] { printf("%u ", who); });
    };
    in_kernel(6, 1, [print_turns] __device__ { print_turns(blockIdx.x); });
    in_thread([print_turns] __device__ {
        hip::jthread threads[6];
        for (unsigned who = 0; who < 6; ++who) threads[who] = hip::jthread(print_turns, who);
    });
}

SCENARIO(lost_notify_beside_heartbeats) {
    const auto beat = [] __device__(const hip::stop_token& stop, std::chrono::microseconds period) {
        while (!stop.stop_requested()) hip::this_thread::sleep_for(period);
    };
    const hip::jthread slow(beat, 20'000us);
    const hip::jthread fast(beat, 150us);
    const hip::jthread timed([] __device__ {
        while (!permit.try_acquire_for(10ms)) {
        }
    });
    in_thread([] __device__ {
        hip::this_thread::set_name("consumer");
        hip::unique_lock lock(flag_mutex);
        changed.wait(lock);
    });
}

/// Runs `busy` for a second in each of two threads, while a third waits for them with no timeout.
template <class Busy> void beside_a_waiter(Busy busy) {
    const on_device<hip::latch> latch{hip::latch(2)};
    in_threads(3, [busy, done = latch.get()] __device__(unsigned index) {
        if (index == 2) return done->wait();
        busy(index, hip::steady_clock::now() + 1s);
        done->count_down();
    });
}

SCENARIO(threads_that_get_somewhere) {
    using time_point = hip::steady_clock::time_point;
    // They wake each other, in waits that also time out.
    beside_a_waiter([] __device__(unsigned index, time_point end) {
        while (hip::steady_clock::now() < end) {
            if (index == 0) {
                hip::this_thread::sleep_for(30ms);
                changed.notify_one();
            } else {
                hip::unique_lock lock(flag_mutex);
                changed.wait_for(lock, 20ms);
            }
        }
    });
    // They work, with two short rests now and then.
    beside_a_waiter([] __device__(unsigned, time_point end) {
        for (time_point now; (now = hip::steady_clock::now()) < end; hip::this_thread::sleep_for(100us)) {
            hip::this_thread::sleep_for(100us);
            while (hip::steady_clock::now() < now + 50ms) hip::this_thread::yield();
        }
    });
    // They work, and are queued for longer behind each other.
    beside_a_waiter([] __device__(unsigned, time_point end) {
        for (time_point now; (now = hip::steady_clock::now()) < end; hip::this_thread::sleep_for(10us)) {
            while (hip::steady_clock::now() < now + 3ms) {
            }
        }
    });
    // One beats, and the other has one long sleep.
    beside_a_waiter([] __device__(unsigned index, time_point end) {
        while (hip::steady_clock::now() < end) hip::this_thread::sleep_for(index == 0 ? 10ms : 1000ms);
    });
    // A join on a heartbeat.
    in_thread([] __device__ {
        hip::wthread(2, [] {
            for (int beat = 0; beat < 50; ++beat) hip::this_thread::sleep_for(20ms);
        }).join();
    });
}

/// A GPU learns of them from the scheduler.
void use_settings() {
#ifndef HIPTHREADS_CPU_RUNTIME
    in_thread([] __device__ {});
#endif
}

SCENARIO(kernel_after_one_that_kept_a_mutex) {
    use_settings();
    in_kernel(2, 1, [] __device__ {
        if (blockIdx.x == 1) flag_mutex.lock();
    });
    in_one_lane([] __device__ { flag_mutex.lock(); });
}

SCENARIO(barrier_over_too_many_blocks) {
    use_settings();
    const unsigned blocks = is_large_gpu() ? 100'000 : 2000;
    const on_device<hip::barrier<>> barrier{hip::barrier<>(blocks)};
    in_kernel(blocks, 1, [all = barrier.get()] __device__ { all->arrive_and_wait(); });
}

/// The first lane's function waits for the second's, which needs the same mutex.
SCENARIO(atomically_with_a_function_that_waits) {
    use_settings();
    const on_device<hip::latch> latch{hip::latch(2)};
    in_kernel(1, 2, [both = latch.get()] __device__ {
        hip::atomically(flag_mutex, [both] { both->arrive_and_wait(); });
    });
}

SCENARIO(atomically_after_a_kernel_that_kept_a_mutex) {
    use_settings();
    in_kernel(2, 1, [] __device__ {
        if (blockIdx.x == 1) flag_mutex.lock();
    });
    in_kernel(1, 32, [] __device__ { hip::atomically(flag_mutex, [] {}); });
}

void wait_long_in_a_kernel(std::chrono::milliseconds last_pause) {
    use_settings();
    const on_device<hip::latch> latch{hip::latch(20)};
    in_kernel(3, 1, [last_pause, all = latch.get()] __device__ {
        if (blockIdx.x != 0) return all->wait();
        for (int left = 20; left > 0; --left) {
            hip::this_thread::sleep_for(left == 1 ? last_pause : 60ms);
            all->count_down();
        }
    });
}

SCENARIO(kernel_that_sees_slow_arrivals) { wait_long_in_a_kernel(60ms); }
SCENARIO(kernel_that_sees_a_late_arrival) { wait_long_in_a_kernel(1500ms); }

struct serve_until_closed {
    __device__ void operator()(hip::channel_port<int> in) const {
        for (int number = 0; in.receive(number);) {
        }
    }
};

SCENARIO(join_of_a_server_that_is_never_closed) {
    hip::channel<int> questions(16, hip::flow::to_device);
    const hip::jthread server(serve_until_closed(), questions.port());
    questions.send(1);
}

SCENARIO(stall_beside_an_idle_server) {
    hip::channel<int> questions(16, hip::flow::to_device);
    hip::wthread(serve_until_closed(), questions.port()).detach();
    in_thread([] __device__ { permit.acquire(); });
}

/// A second stage waits on the device for the first, and the host's thread that feeds them takes its time.
SCENARIO(join_of_a_server_that_another_host_thread_feeds) {
    hip::channel<int> questions(16, hip::flow::to_device);
    std::thread feeder([&questions] {
        questions.send(1);
        std::this_thread::sleep_for(1s);
        questions.close();
    });
    hip::wthread([in = questions.port()] __device__ {
        serve_until_closed()(in);
        permit.release();
    }).detach();
    in_thread([] __device__ { permit.acquire(); });
    feeder.join();
}
