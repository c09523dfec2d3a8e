// One thread of the torture: a random program over all the primitives.
#pragma once

#include <hip/fibers>
#include <hip/future>
#include <hip/parallel>

#include "world.h"

namespace torture {

using namespace std::chrono_literals;

class player {
public:
    static constexpr unsigned operations_per_round = 50;

    __device__ player(const world& shared, unsigned long long seed, unsigned index)
        : world_(shared), random_(seed * 1'000'003 + index) {}

    __device__ void play(unsigned rounds) {
        for (unsigned round = 1; round <= rounds; ++round) {
            for (unsigned step = 0; step < operations_per_round; ++step)
                operate(kind_in(round), any_station());
            world_.end_of_round->arrive_and_wait();
            DEVICE_CHECK(*world_.rounds_done == round);
        }
    }

private:
    static constexpr unsigned kinds = 23;

    /// A linear congruential generator's high bits.
    __device__ unsigned below(unsigned limit) {
        random_ = random_ * 6364136223846793005ULL + 1442695040888963407ULL;
        return static_cast<unsigned>(random_ >> 33) % limit;
    }

    /// Every other round all do the same, so that one primitive's fences cannot make up for another's. A
    /// planted flaw gets the first round, so that the shortest run meets it.
    __device__ unsigned kind_in(unsigned round) {
        if (round == 1 && world_.planted != flaw::none) return 0;
        return round % 2 == 0 ? (round / 2 - 1) % kinds : below(kinds);
    }

    __device__ station& any_station() { return world_.stations[below(world_.station_count)]; }
    __device__ std::chrono::microseconds any_timeout() {
        // Some are long enough to park even when workers are idle.
        return std::chrono::microseconds(below(8) == 0 ? below(500) : below(50));
    }

    __device__ void operate(unsigned kind, station& at) {
        switch (kind) {
            case 0: return meet_flaw(at);
            case 1: return lock_plainly(at);
            case 2: return try_lock(at);
            case 3: return lock_in_time(at);
            case 4: return lock_recursively(at);
            case 5: return lock_several(at);
            case 6:
            case 7: return read_or_write(at);
            case 8: return use_semaphores(at);
            case 9:
            case 10: return borrow_token(at);
            case 11: return initialise_once(at);
            case 12: return fork_and_join();
            case 13: return keep_a_promise(at);
            case 14: return stop_a_thread();
            case 15: return rest_while_locked(at);
            case 16: return use_own_lock(at);
            case 17: return wait_in_time_for_child();
            case 18: return take_all_or_none(at, any_station(), below(3) == 0);
            case 19: return run_worklist();
            case 20: return borrow_baton(at);
            case 21: return stream_items();
            default: return run_wide_thread(at);
        }
    }

    __device__ void meet_flaw(station& at) {
        switch (world_.planted) {
            case flaw::none: return lock_plainly(at);
            case flaw::no_notify: return borrow_token(at);
            case flaw::two_orders: return lock_in_any_order(at);
            default: return use_broken_lock(at);
        }
    }

    __device__ void lock_in_any_order(station& at) {
        station& other = any_station();
        const hip::lock_guard guard(at.plain.mutex);
        hip::this_thread::yield();
        if (&other != &at) lock_plainly(other);
    }

    __device__ void use_broken_lock(station& at) const {
        at.broken.mutex.lock(world_.planted);
        if (world_.planted == flaw::no_exclusion) {
            // The others then find the write half done, however few of them the machine runs at once.
            at.broken.write_around([] { hip::this_thread::yield(); });
        } else {
            at.broken.write();
        }
        at.broken.mutex.unlock();
    }

    __device__ static void lock_plainly(station& at) {
        const hip::lock_guard guard(at.plain.mutex);
        at.plain.write();
    }

    __device__ static void try_lock(station& at) {
        if (const hip::unique_lock lock{at.plain.mutex, hip::try_to_lock}) at.plain.write();
    }

    __device__ void lock_in_time(station& at) {
        if (const hip::unique_lock lock{at.timed.mutex, any_timeout()}) at.timed.write();
    }

    __device__ void lock_recursively(station& at) {
        const unsigned depth = 1 + below(3);
        for (unsigned level = 0; level < depth; ++level) at.recursive.mutex.lock();
        for (unsigned level = 0; level < depth; ++level) {
            at.recursive.write();
            at.recursive.mutex.unlock();
        }
    }

    __device__ void lock_several(station& at) {
        station& other = any_station();
        if (&other == &at) return;
        const hip::scoped_lock all(at.plain.mutex, other.timed.mutex, other.plain.mutex);
        at.plain.write();
        other.timed.write();
        other.plain.write();
    }

    __device__ static void take_all_or_none(station& at, station& other, bool writes) {
        if (writes) {
            return hip::atomically(at.shared.mutex, other.recursive.mutex, [&] {
                at.shared.write();
                other.recursive.write();
            });
        }
        hip::atomically(at.plain.mutex, other.plain.mutex, hip::shared(other.shared.mutex), [&] {
            at.plain.write();
            other.plain.write();
            other.shared.read();
        });
    }

    __device__ void read_or_write(station& at) {
        const bool is_timed = below(3) == 0;
        hip::shared_timed_mutex& mutex = at.shared.mutex;
        if (below(3) == 0) {
            const auto writing = is_timed ? hip::unique_lock(mutex, any_timeout()) : hip::unique_lock(mutex);
            if (writing) at.shared.write();
        } else {
            const auto reading = is_timed ? hip::shared_lock(mutex, any_timeout()) : hip::shared_lock(mutex);
            if (reading) at.shared.read();
        }
    }

    __device__ void use_semaphores(station& at) {
        at.turn.acquire();
        at.signalled.write();
        at.turn.release();
        if (!at.room.try_acquire_for(any_timeout())) return;
        DEVICE_CHECK(atomicAdd(&at.holders, 1) < station::permits);
        atomicSub(&at.holders, 1);
        at.room.release();
    }

    /// A lost wake-up leaves a waiter behind at the end of the round.
    __device__ void borrow_token(station& at) {
        const auto is_free = [&] { return at.is_token_free; };
        hip::unique_lock lock(at.token_mutex);
        if (below(3) != 0) {
            at.token_returned.wait(lock, is_free);
        } else if (!at.token_returned.wait_for(lock, any_timeout(), is_free)) {
            return;
        }
        at.is_token_free = false;
        lock.unlock();
        at.by_token.write();
        if (world_.planted == flaw::no_notify) hip::this_thread::yield();  // So that others come to wait.
        hip::with_lock(at.token_mutex, [&] { at.is_token_free = true; });
        if (world_.planted == flaw::no_notify) return;
        if (below(8) == 0) return at.token_returned.notify_all();
        at.token_returned.notify_one();
    }

    __device__ void rest_while_locked(station& at) {
        const hip::lock_guard guard(at.plain.mutex);
        if (below(2) == 0) {
            hip::this_thread::yield();
        } else {
            hip::this_thread::sleep_for(any_timeout());
        }
        at.plain.write();
    }

    /// A lock built on atomic_wait.
    __device__ void use_own_lock(station& at) {
        unsigned* const is_held = &at.by_word.mutex;
        while (atomicExch(is_held, 1U) != 0) {
            if (below(2) == 0) {
                hip::atomic_wait(is_held, 1);
            } else {
                hip::atomic_wait_for(is_held, 1, any_timeout());
            }
        }
        __threadfence();
        at.by_word.write();
        if (below(4) == 0) hip::this_thread::yield();
        __threadfence();
        atomicExch(is_held, 0U);
        hip::atomic_notify_one(is_held);
    }

    __device__ void wait_in_time_for_child() {
        const unsigned value = below(1000);
        const hip::shared_future<unsigned> child = hip::async([value, rest = any_timeout()] {
            hip::this_thread::sleep_for(rest);
            return value;
        });
        while (child.wait_for(any_timeout()) != hip::future_status::ready) {
        }
        DEVICE_CHECK(child.get() == value);
    }

    __device__ static void initialise_once(station& at) {
        hip::call_once(at.once_flag, &ledger::write, at.once);
        DEVICE_CHECK(at.once.second == 1);
    }

    __device__ static unsigned count_leaves(unsigned depth) {
        if (depth == 0) return 1;
        hip::future<unsigned> left = hip::async(count_leaves, depth - 1);
        return count_leaves(depth - 1) + left.get();
    }

    __device__ void fork_and_join() {
        const unsigned depth = 1 + below(3);
        DEVICE_CHECK(count_leaves(depth) == 1U << depth);
    }

    __device__ void keep_a_promise(station& at) {
        const unsigned value = below(1000);
        hip::promise<unsigned> promise;
        hip::future<unsigned> future = promise.get_future();
        const auto keep = [place = &at, value](hip::promise<unsigned> own) {
            lock_plainly(*place);
            own.set_value(value);
        };
        hip::wthread(keep, std::move(promise)).detach();
        DEVICE_CHECK(future.get() == value);
    }

    __device__ void stop_a_thread() {
        int callbacks = 0;
        hip::jthread thread([](const hip::stop_token& token) {
            while (!token.stop_requested()) hip::this_thread::sleep_for(2us);
        });
        const hip::stop_callback count(thread.get_stop_token(), [&] { ++callbacks; });
        hip::this_thread::sleep_for(any_timeout());
        DEVICE_CHECK(thread.request_stop() && callbacks == 1);
    }

    /// Wide threads are slow on the CPU, so most draws pass.
    __device__ void run_worklist() {
        if (below(8) != 0) return;
        const auto* const depth = new unsigned(below(search::deepest));
        DEVICE_CHECK(hip::parallel_reduce(depth, depth + 1, 0U, search{&any_station()}, search::add{}) ==
                     search::nodes(*depth));
        delete depth;
    }

    /// The baton counts its uses, so one that was lost or doubled shows.
    __device__ void borrow_baton(station& at) {
        hip::call_once(at.has_channels, [&] {
            // Thread storage goes at the program's end, and the channels with it.
            for (hip::channel_port<unsigned>& port : at.ports) {
                alignas(hip::channel<unsigned>) char owner[sizeof(hip::channel<unsigned>)];
                port = (::new (owner) hip::channel<unsigned>(1))->port();
            }
            at.ports[0].send(0);
        });
        const hip::channel_port<unsigned> left = at.ports[0];
        const hip::channel_port<unsigned> right = at.ports[1];
        unsigned uses = 0;
        const unsigned way = below(4);
        if (way == 0   ? !left.receive_for(uses, any_timeout())
            : way == 1 ? hip::select_for(any_timeout(), left.receiving(uses), right.receiving(uses)) < 0
                       : hip::select(left.receiving(uses), right.receiving(uses)) < 0) {
            return;
        }
        DEVICE_CHECK(uses++ == at.by_channel.first);
        at.by_channel.write();
        DEVICE_CHECK(below(2) == 0 ? right.try_send(uses)
                                   : hip::select(left.sending(uses), right.sending(uses)) >= 0);
    }

    /// A few lanes send batches, and the channel is closed somewhere among them.
    __device__ void stream_items() {
        constexpr unsigned each = 6;
        hip::channel<unsigned> items(1 + below(5));
        const unsigned width = 1 + below(3);
        hip::future<unsigned> sent = hip::async([out = items.port(), width] {
            auto* const total = new unsigned(0);
            hip::wthread(width, [=] {
                unsigned own[each];
                for (unsigned number = 0; number < each; ++number) own[number] = threadIdx.x * each + number;
                atomicAdd(total, static_cast<unsigned>(out.send_n(own, each)));
            }).join();
            const unsigned result = *total;
            delete total;
            return result;
        });
        const unsigned wanted = below(width * each + 1);
        unsigned next_of[3] = {};
        unsigned received = 0;
        for (unsigned some[4];;) {
            if (received >= wanted) items.close();
            const std::size_t count = items.receive_n(some, 1 + below(4));
            if (count == 0) break;
            for (std::size_t index = 0; index < count; ++index, ++received)
                DEVICE_CHECK(some[index] % each == next_of[some[index] / each]++);
        }
        DEVICE_CHECK(sent.get() == received);
    }

    __device__ void run_wide_thread(station& at) {
        const unsigned width = 1 + below(hip::wthread::native_width());
        station* const other = &any_station();
        auto* const done = new hip::latch(width);
        hip::wthread thread(width, [here = &at, other, width, done] {
            auto& chosen = (threadIdx.x % 3 == 0 ? other : here)->plain;
            hip::with_lock(chosen.mutex, [&] { chosen.write(); });
            if (threadIdx.x % 4 == 1) take_all_or_none(*here, *other, threadIdx.x % 3 == 0);
            DEVICE_CHECK(hip::fibers::reduce(1U, [](unsigned a, unsigned b) { return a + b; }) == width);
            done->count_down();
        });
        done->wait();
        thread.join();
        delete done;
    }

    world world_;
    unsigned long long random_;
};

}  // namespace torture
