#include <hip/channel>
#include <hip/parallel>

#include <future>

#include <numeric>
#include <optional>

#include "support/device_test.h"
#include "support/threads.h"

namespace channels {

struct letter {
    unsigned sender;
    unsigned number;
};

struct totals {
    unsigned sent = 0;
    unsigned received = 0;
    unsigned next_of[64] = {};
};

template <unsigned Size> struct filled {
    unsigned char bytes[Size];
};

template <unsigned Size> struct echo {
    __device__ void operator()() const {
        for (filled<Size> item{}; in.receive(item);) out.send(item);
    }

    hip::channel_port<filled<Size>> in;
    hip::channel_port<filled<Size>> out;
};

/// In bursts, so that the device finds the newest item as well as older ones.
template <unsigned Size> void check_echo() {
    INFO(Size << " bytes");
    hip::channel<filled<Size>> down(3, hip::flow::to_device);
    hip::channel<filled<Size>> up(3, hip::flow::to_host);
    const hip::jthread server(echo<Size>{down.port(), up.port()});
    const hip::scope_exit dismiss([&] { down.close(); });
    unsigned wrong = 0;
    unsigned char sent = 0;
    unsigned char received = 0;
    for (unsigned burst = 0; burst < (is_large_gpu() ? 3000U : 12U); ++burst) {
        filled<Size> item{};
        for (unsigned count = 0; count <= burst % 4; ++count) {
            for (unsigned char& byte : item.bytes) byte = ++sent;
            down.send(item);
        }
        for (unsigned count = 0; count <= burst % 4; ++count) {
            up.receive(item);
            for (const unsigned char byte : item.bytes) wrong += byte != ++received ? 1 : 0;
        }
    }
    CHECK(wrong == 0);
}

}  // namespace channels

static_assert(std::is_trivially_copyable_v<hip::channel_port<int>>);

TEST_CASE("a channel on the device keeps each sender's order, from threads and any lanes", "[channel]") {
    using namespace channels;
    const watch device;
    hip::channel<letter> letters(3, hip::flow::on_device);
    on_device<totals> state;
    hip::wthread receiver(hip::unordered, [in = letters.port(), t = state.get()] __device__ {
        for (letter next{}; in.receive(next); ++t->received)
            DEVICE_CHECK(next.number == t->next_of[next.sender]++);
    });
    const auto send = [out = letters.port()] __device__(unsigned index) {
        for (unsigned number = 0; number < 1 + threadIdx.x % 3; ++number)
            DEVICE_CHECK(out.send({6 * index + threadIdx.x, number}));
    };
    launch(1, 6, [send] __device__ { send(7); });
    in_threads(7, send, 6);
    CHECK_FALSE(letters.closed());
    letters.close();
    receiver.join();
    CHECK(letters.closed());
    CHECK(state->received == 8 * 12);
}

TEST_CASE("closing wakes every sender and receiver, and loses nothing", "[channel]") {
    using namespace channels;
    const watch device;
    hip::channel<int> full(2, hip::flow::on_device);
    hip::channel<int> empty(2, hip::flow::on_device);
    on_device<totals> state;
    in_thread([out = full.port(), in = empty.port(), t = state.get()] __device__ {
        hip::thread_group group;
        for (int index = 0; index < 10; ++index) {
            group.run(2, [=] { atomicAdd(&t->sent, out.send(5) ? 1U : 0U); });
            group.run(2, [=] {
                int value = 0;
                DEVICE_CHECK(!(index % 2 == 0 ? in.receive(value) : in.receive_for(value, 1000s)));
            });
        }
        while (atomicAdd(&t->sent, 0U) != 2) hip::this_thread::sleep_for(2ms);
        int value = 0;
        DEVICE_CHECK(!out.try_send(6) && !in.try_receive(value) && !in.receive_for(value, 1ms) &&
                     !in.closed());
        out.close();
        in.close();
        group.wait();
        DEVICE_CHECK(out.closed() && t->sent == 2);
        DEVICE_CHECK(out.try_receive(value) && out.receive(value) && value == 5 && !out.receive(value));
    });
}

TEST_CASE("a service answers the host, and leaves the device free in between", "[channel]") {
    const watch device;
    hip::channel<int> questions(1, hip::flow::to_device);
    hip::channel<int> answers(1, hip::flow::to_host);
    on_device<int> served;
    const auto serve = [in = questions.port(), out = answers.port(), count = served.get()] __device__ {
        for (int number = 0; in.receive(number); atomicAdd(count, 1)) out.send(2 * number);
        out.close();
    };
    hip::wthread first(serve);
    hip::wthread second(serve);
    int answer = 0;
    CHECK_FALSE(answers.try_receive(answer));
    CHECK_FALSE(answers.receive_for(answer, 2ms));
    for (int number = 1; number <= 12; ++number) {
        if (number % 4 == 0) HIPTHREADS_CHECK(hipDeviceSynchronize());
        CHECK(questions.send(number));
        if (number % 4 == 0) {
            // The send has brought the threads back, so this waits for their work.
            HIPTHREADS_CHECK(hipDeviceSynchronize());
            CHECK(*served == number);
        }
        CHECK((answers.receive(answer) && answer == 2 * number));
    }
    questions.close();
    CHECK_FALSE(answers.receive(answer));
    CHECK_FALSE(questions.send(1));
    CHECK(answers.closed());
    first.join();
    second.join();
}

TEST_CASE("small and large items from the host arrive whole and in order", "[channel]") {
    const watch device;
    channels::check_echo<1>();
    channels::check_echo<7>();
    channels::check_echo<16>();
    channels::check_echo<17>();
}

TEST_CASE("stages that wait at one line for the host and for each other leave the device free", "[channel]") {
    const watch device;
    hip::channel<int> first(1, hip::flow::to_device);
    hip::channel<int> middle(1, hip::flow::on_device);
    hip::channel<int> last(1, hip::flow::to_host);
    const auto stage = [] __device__(hip::channel_port<int> in, hip::channel_port<int> out) {
        for (int number = 0; in.receive(number);) out.send(number + 1);
        out.close();
    };
    hip::thread_group group;
    group.run(stage, middle.port(), last.port());
    group.run(stage, first.port(), middle.port());
    HIPTHREADS_CHECK(hipDeviceSynchronize());
    first.send(1);
    first.close();
    int result = 0;
    CHECK((last.receive(result) && result == 3));
}

TEST_CASE("when the receivers close, exactly what was sent can be received", "[channel]") {
    using namespace channels;
    const watch device;
    for (unsigned early = 0; early < (is_large_gpu() ? 200U : 8U); ++early) {
        on_device<totals> state;
        hip::channel<unsigned> up(4, hip::flow::to_host);
        hip::wthread sender(2, [out = up.port(), t = state.get()] __device__ {
            while (out.send(1)) atomicAdd(&t->sent, 1U);
        });
        unsigned received = 0;
        for (unsigned one = 0;; received += one) {
            if (received == early) up.close();
            if (!up.receive(one)) break;
        }
        sender.join();
        CHECK(state->sent == received);

        hip::channel<unsigned> down(4, hip::flow::to_device);
        launch(1, 1, [in = down.port(), t = state.get(), early] __device__ {
            for (unsigned one = 0;; t->received += one) {
                if (t->received == early) in.close();
                if (!in.receive(one)) break;
            }
        });
        const auto send_all = [&] {
            unsigned sent = 0;
            while (down.send(1)) ++sent;
            return sent;
        };
        std::future<unsigned> by_other = std::async(std::launch::async, send_all);
        const unsigned sent = send_all();
        CHECK(state->received == sent + by_other.get());
    }
}

TEST_CASE("a channel outlasts a shutdown and a move", "[channel]") {
    const watch device;
    hip::channel<int> made(2, hip::flow::to_device);
    CHECK((made.try_send(1) && made.try_send(2) && !made.try_send(3)));
    hip::channel<int> moved = std::move(made);
    // NOLINTNEXTLINE(bugprone-use-after-move,clang-analyzer-cplusplus.Move): the misuse under test
    CHECK_THROWS_WITH(made.closed(), contains("moved from"));
    hip::shutdown();
    hip::wthread receiver([in = moved.port()] __device__ {
        int sum = 0;
        for (int number = 0; in.receive(number);) sum += number;
        DEVICE_CHECK(sum == 6);
    });
    HIPTHREADS_CHECK(hipDeviceSynchronize());
    moved.send(3);
    moved.close();
    receiver.join();
}

TEST_CASE("a bad capacity, a wrong direction and a local address are clear errors", "[channel]") {
    watch device;
    CHECK_THROWS_WITH(hip::channel<int>(0, hip::flow::to_host), contains("capacity is 0"));
    CHECK_THROWS_AS(hip::channel<int>(~std::size_t{0} / 2, hip::flow::on_device), std::length_error);

    hip::channel<int> down(1, hip::flow::to_device);
    hip::channel<int> up(1, hip::flow::to_host);
    hip::channel<int*> within(1, hip::flow::on_device);
    int value = 0;
    CHECK_THROWS_WITH(down.try_receive(value), contains("hip::flow::to_host"));
    CHECK_THROWS_WITH(up.send(1), contains("hip::flow::to_device"));
    CHECK_THROWS_AS(within.send(nullptr), std::logic_error);
    in_one_lane([in = down.port(), out = up.port()] __device__ {
        int number = 0;
        DEVICE_CHECK(!in.send(1) && !out.receive(number) && !hip::channel_port<int>().try_send(1));
    });
    CHECK(device.expect(misuse::invalid_channel, 3).line == __LINE__ - 2);
    in_thread([out = within.port()] __device__ {
        int local = 0;
        DEVICE_CHECK(!out.send(&local));
    });
    device.expect(misuse::private_address);
}

TEST_CASE("a port that outlives its channel finds it closed, and never reaches the next one", "[channel]") {
    const watch device;
    for (const hip::flow direction : {hip::flow::on_device, hip::flow::to_host, hip::flow::to_device}) {
        const bool sends = direction != hip::flow::to_device;
        std::optional<hip::channel<int>> first(std::in_place, 4, direction);
        const hip::channel_port<int> old = first->port();
        if (!sends) first->send(1);
        // After a shutdown the destructor has no thread to do its work.
        if (direction == hip::flow::to_device) hip::shutdown();
        first.reset();
        hip::channel<int> second(4, direction);
        if (!sends) second.send(2);
        const auto use_old = [old, sends] __device__ {
            int item = 0;
            DEVICE_CHECK(old.closed() && !(sends ? old.send(666) : old.receive(item)) && item == 0);
            old.close();
        };
        in_thread(use_old);
        in_one_lane(use_old);
        CHECK(!second.closed());
        if (direction == hip::flow::to_host) {
            int item = 0;
            CHECK(!second.try_receive(item));
        } else {
            in_thread([own = second.port(), sends] __device__ {
                int item = 0;
                DEVICE_CHECK(own.try_receive(item) == !sends && item == (sends ? 0 : 2));
            });
        }
    }
}

TEST_CASE("destroying a channel wakes the threads that wait on it", "[channel]") {
    const watch device;
    on_device<int> sent;
    hip::thread_group group;
    for (const hip::flow direction : {hip::flow::on_device, hip::flow::to_host, hip::flow::to_device}) {
        const hip::channel<int> dying(1, direction);
        for (int index = 0; index < 5; ++index) {
            group.run([port = dying.port(), direction, count = sent.get(), index] __device__ {
                int item = 0;
                if (direction != hip::flow::to_device) {
                    atomicAdd(count, port.send(1) ? 1 : 0);
                } else {
                    DEVICE_CHECK(!(index == 0 ? port.receive_for(item, 1h) : port.receive(item)));
                }
            });
        }
        std::this_thread::sleep_for(30ms);
    }
    group.wait();
    CHECK(*sent <= 2);
}

TEST_CASE("batches that are longer than the channel arrive whole and in order", "[channel]") {
    const watch device;
    constexpr unsigned count = 50;
    hip::channel<unsigned> down(7, hip::flow::to_device);
    hip::channel<unsigned> up(count, hip::flow::to_host);
    const hip::jthread server([in = down.port(), out = up.port()] __device__ {
        unsigned numbers[11];
        while (const std::size_t some = in.receive_n(numbers, 11))
            DEVICE_CHECK(out.send_n(numbers, some) == some);
        out.close();
    });
    std::vector<unsigned> sent(count);
    std::iota(sent.begin(), sent.end(), 1U);
    CHECK(down.send_n(sent.data(), count) == count);
    down.close();
    std::vector<unsigned> received(count + 9);
    std::size_t total = 0;
    while (const std::size_t some = up.receive_n(received.data() + total, 9)) total += some;
    received.resize(total);
    CHECK(received == sent);
    CHECK(down.send_n(sent.data(), count) == 0);
}

TEST_CASE("each lane's batch keeps its order, whether or not the lanes have as many items", "[channel]") {
    using namespace channels;
    const watch device;
    const unsigned spread = GENERATE(1U, 3U);
    hip::channel<letter> letters(5);
    on_device<totals> state;
    hip::wthread receiver(hip::unordered, [in = letters.port(), t = state.get()] __device__ {
        letter some[4];
        while (const std::size_t count = in.receive_n(some, 4)) {
            for (std::size_t index = 0; index < count; ++index, ++t->received)
                DEVICE_CHECK(some[index].number == t->next_of[some[index].sender]++);
        }
    });
    const auto send = [out = letters.port(), t = state.get(), spread] __device__(unsigned thread) {
        letter own[12];
        const unsigned count = 10 + threadIdx.x % spread;
        for (unsigned number = 0; number < count; ++number) own[number] = {6 * thread + threadIdx.x, number};
        DEVICE_CHECK(out.send_n(own, count) == count);
        atomicAdd(&t->sent, count);
    };
    in_threads(3, send, 6);
    letters.close();
    receiver.join();
    CHECK(state->received == state->sent);
}

TEST_CASE("a batch that a close cuts short says how much of it was sent", "[channel]") {
    using namespace channels;
    const watch device;
    on_device<totals> state;
    hip::channel<unsigned> up(4, hip::flow::to_host);
    hip::wthread sender(3, [out = up.port(), t = state.get()] __device__ {
        const unsigned numbers[9] = {};
        atomicAdd(&t->sent, static_cast<unsigned>(out.send_n(numbers, 9)));
    });
    unsigned numbers[5];
    std::size_t received = up.receive_n(numbers, 5);
    up.close();
    while (const std::size_t some = up.receive_n(numbers, 5)) received += some;
    sender.join();
    CHECK(state->sent == received);
    CHECK(received <= 8);
}

TEST_CASE("the lanes of a wave share what is there, so each gets an item", "[channel]") {
    const watch device;
    hip::channel<int> down(8, hip::flow::to_device);
    const int numbers[6] = {};
    down.send_n(numbers, 6);
    in_threads(
        1,
        [in = down.port()] __device__(unsigned) {
            int own[6];
            DEVICE_CHECK(in.receive_n(own, 6) == (threadIdx.x < 2 ? 2 : 1));
        },
        4);
}

TEST_CASE("lanes that call together may use different channels", "[channel]") {
    const watch device;
    const hip::channel<unsigned> even(1);
    const hip::channel<unsigned> odd(1);
    on_device<unsigned> sum;
    const auto pass = [a = even.port(), b = odd.port(), total = sum.get()] __device__(unsigned thread) {
        const hip::channel_port<unsigned> own = threadIdx.x % 2 == 0 ? a : b;
        for (unsigned round = 0, number = 0; round < 3; ++round) {
            if (thread == 0) DEVICE_CHECK(own.send(threadIdx.x));
            if (thread == 1) DEVICE_CHECK(own.receive(number) && number % 2 == threadIdx.x % 2);
            atomicAdd(total, number);
        }
    };
    in_threads(2, pass, 5);
    CHECK(*sum == 3 * 10);
}

TEST_CASE("lanes that try at different channels together each get an answer", "[channel]") {
    const watch device;
    const hip::channel<int> first(1);
    const hip::channel<int> others(1);
    on_device<int> successes;
    in_kernel(1, 5, [a = first.port(), b = others.port(), count = successes.get()] __device__ {
        const hip::channel_port<int> own = threadIdx.x == 0 ? a : b;
        int number = 0;
        atomicAdd(count, own.try_send(1) ? 1 : 0);
        __syncthreads();
        atomicAdd(count, own.try_receive(number) ? 10 : 0);
    });
    CHECK(*successes == 22);
}

TEST_CASE("more servers than workers each get their share of the host's items", "[channel]") {
    const watch device;
    const unsigned servers = more_than_workers();
    hip::channel<unsigned> down(servers, hip::flow::to_device);
    hip::channel<unsigned> up(3, hip::flow::to_host);
    hip::thread_group group;
    // Each takes only one, so an item is left over unless the server that heard of it wakes another.
    const auto serve = [in = down.port(), out = up.port()] __device__ {
        unsigned number = 0;
        DEVICE_CHECK(in.receive(number) && out.send(number));
    };
    for (unsigned server = 0; server < servers; ++server) group.run(serve);
    const std::vector<unsigned> ones(servers, 1);
    unsigned sum = 0;
    for (const unsigned count : {1U, 1U, servers - 2}) {
        free_something();
        down.send_n(ones.data(), count);
        for (unsigned index = 0, one = 0; index < count; ++index, sum += one) up.receive(one);
    }
    CHECK(sum == servers);
}

TEST_CASE("a thread makes a channel, whose old ports never reach its next one", "[channel]") {
    const watch device;
    in_threads(3, [] __device__(unsigned) {
        hip::channel_port<int> old[4];
        for (int round = 0; round < 300; ++round) {
            hip::channel<int> made(2);
            hip::channel<int> own = std::move(made);
            int number = 0;
            DEVICE_CHECK(own.try_send(round));
            for (int index = 0; index < 4 && index < round; ++index)
                DEVICE_CHECK(old[index].closed() && !old[index].try_receive(number) && !old[index].send(-1));
            DEVICE_CHECK(own.receive(number) && number == round && !own.try_receive(number));
            if (round < 4) old[round] = own.port();
        }
    });
}

TEST_CASE("a thread's channel after a shutdown uses nothing of the last runtime", "[channel]") {
    const watch device;
    for (int runtime = 0; runtime < 2; ++runtime) {
        in_thread([] __device__ {
            for (int round = 0, number = 0; round < 100; ++round) {
                hip::channel<int> own(1);
                DEVICE_CHECK(own.send(round) && own.receive(number) && number == round);
            }
        });
        hip::shutdown();
    }
}

TEST_CASE("a thread's channel wakes its waiters when it goes", "[channel]") {
    const watch device;
    in_thread([] __device__ {
        hip::thread_group group;
        hip::channel<int> numbers(1);
        const auto drain = [in = numbers.port()] {
            for (int number = 0; in.receive(number);) DEVICE_CHECK(number == 7);
        };
        for (int index = 0; index < 5; ++index) group.run(drain);
        const int sevens[3] = {7, 7, 7};
        DEVICE_CHECK(numbers.send_n(sevens, 3) == 3);
        hip::this_thread::sleep_for(2ms);
    });
}

TEST_CASE("a null pointer with a count, and a thread's bad capacity, are clear errors", "[channel]") {
    watch device;
    hip::channel<int> down(1, hip::flow::to_device);
    hip::channel<int> up(1, hip::flow::to_host);
    CHECK_THROWS_WITH(down.send_n(nullptr, 2), contains("null pointer for 2 items"));
    CHECK_THROWS_AS(up.receive_n(nullptr, 2), std::invalid_argument);
    CHECK((down.send_n(nullptr, 0) == 0 && up.receive_n(nullptr, 0) == 0));
    in_thread([in = down.port(), out = up.port()] __device__ {
        DEVICE_CHECK(in.receive_n(nullptr, 0) == 0 && out.send_n(nullptr, 0) == 0);
        DEVICE_CHECK(in.receive_n(nullptr, 1) == 0 && out.send_n(nullptr, 1) == 0);
    });
    CHECK_THAT(device.expect(misuse::invalid_channel, 2).what, contains("null pointer"));
    in_thread([] __device__ { const hip::channel<int> empty(0); });
    CHECK(device.expect(misuse::invalid_channel).line == __LINE__ - 1);
    in_one_lane([] __device__ { const hip::channel<int> in_kernel(1); });
    device.expect(misuse::no_runtime);
}
