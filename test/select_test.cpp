#include <hip/channel>
#include <hip/parallel>

#include "support/device_test.h"
#include "support/threads.h"

TEST_CASE("select does one case that can be done, and returns its index", "[select]") {
    const watch device;
    in_thread([] __device__ {
        hip::channel<int> numbers(1);
        hip::channel<double> fractions(1);
        int number = 0;
        double fraction = 0;
        const auto either = [&] {
            return hip::select_for(0s, numbers.port().receiving(number),
                                   fractions.port().receiving(fraction));
        };
        DEVICE_CHECK(either() == hip::timed_out);
        DEVICE_CHECK(hip::select(numbers.port().receiving(number), fractions.port().sending(0.5)) == 1);
        DEVICE_CHECK(hip::select(numbers.port().sending(3), fractions.port().sending(0.25)) == 0);
        const int first = either();
        DEVICE_CHECK(number == (first == 0 ? 3 : 0) && fraction == (first == 0 ? 0 : 0.5));
        DEVICE_CHECK(either() == 1 - first && number == 3 && fraction == 0.5);
    });
}

TEST_CASE("select passes over no case for ever", "[select]") {
    const watch device;
    in_thread([] __device__ {
        const hip::channel<int> channels[] = {hip::channel<int>(200), hip::channel<int>(200),
                                              hip::channel<int>(200)};
        int counts[3] = {};
        for (int round = 0; round < 200; ++round)
            ++counts[hip::select(channels[0].port().sending(0), channels[1].port().sending(1),
                                 channels[2].port().sending(2))];
        for (const int count : counts) DEVICE_CHECK(count > 0);
    });
}

TEST_CASE("select passes over closed channels, and says when all are", "[select]") {
    const watch device;
    in_thread([] __device__ {
        hip::channel<int> first(1);
        hip::channel<int> second(1);
        int number = 0;
        first.send(4);
        first.close();
        const auto either = [&] {
            return hip::select(first.port().receiving(number), second.port().receiving(number));
        };
        DEVICE_CHECK(either() == 0 && number == 4);
        const auto start = hip::steady_clock::now();
        DEVICE_CHECK(hip::select_for(2ms, first.port().sending(1), second.port().receiving(number)) ==
                     hip::timed_out);
        DEVICE_CHECK(hip::steady_clock::now() - start >= 2ms);
        const hip::jthread closer([port = second.port()] {
            hip::this_thread::sleep_for(2ms);
            port.close();
        });
        DEVICE_CHECK(either() == hip::all_closed);
    });
}

TEST_CASE("a thread that selects between the host and the device leaves the device free", "[select]") {
    const watch device;
    hip::channel<int> from_host(1, hip::flow::to_device);
    hip::channel<int> from_device(1);
    hip::channel<int> answers(1, hip::flow::to_host);
    const hip::jthread server([a = from_host.port(), b = from_device.port(),
                               out = answers.port()] __device__ {
        int number = 0;
        for (int from = 0; (from = hip::select(a.receiving(number), b.receiving(number))) != hip::all_closed;)
            out.send(10 * number + from);
    });
    for (int number = 0; number < 6; ++number) {
        free_something();
        if (number % 2 == 0) {
            from_host.send(number);
        } else {
            in_one_lane([out = from_device.port(), number] __device__ { out.send(number); });
        }
        int answer = 0;
        CHECK((answers.receive(answer) && answer == 10 * number + number % 2));
    }
    from_host.close();
    from_device.close();
}

TEST_CASE("more selectors than workers pass each item once", "[select]") {
    const watch device;
    const hip::channel<unsigned> first(1);
    const hip::channel<unsigned> second(2);
    const unsigned pairs = more_than_workers();
    on_device<unsigned> sum;
    in_threads(2 * pairs,
               [a = first.port(), b = second.port(), total = sum.get()] __device__(unsigned thread) {
                   for (unsigned round = 1, number = 0; round <= 4; ++round) {
                       if (thread % 2 == 0)
                           DEVICE_CHECK(hip::select(a.sending(round), b.sending(round)) >= 0);
                       if (thread % 2 != 0)
                           DEVICE_CHECK(hip::select(a.receiving(number), b.receiving(number)) >= 0);
                       atomicAdd(total, number);
                   }
               });
    CHECK(*sum == 10 * pairs);
}

TEST_CASE("destroying a channel ends a select's wait for it, and not for the others", "[select]") {
    const watch device;
    in_thread([] __device__ {
        hip::channel<int> kept(1);
        hip::jthread selector;
        {
            const hip::channel<int> dying(1);
            selector = hip::jthread([a = dying.port(), b = kept.port()] {
                int number = 0;
                DEVICE_CHECK(hip::select(a.receiving(number), b.receiving(number)) == 1 && number == 5);
            });
            hip::this_thread::sleep_for(2ms);
        }
        kept.send(5);
    });
}

TEST_CASE("a select with a wrong case or a wrong caller is reported, and does nothing", "[select]") {
    watch device;
    hip::channel<int> down(1, hip::flow::to_device);
    hip::channel<int> up(1, hip::flow::to_host);
    const hip::channel<int*> pointers(1);
    in_thread([in = down.port(), out = up.port()]
              __device__ { DEVICE_CHECK(hip::select(out.sending(1), in.sending(1)) == hip::all_closed); });
    CHECK(device.expect(misuse::invalid_channel).line == __LINE__ - 1);
    in_thread([out = pointers.port()] __device__ {
        int local = 0;
        DEVICE_CHECK(hip::select(out.sending(&local)) == hip::all_closed);
    });
    device.expect(misuse::private_address);
    const auto send = [out = up.port()]
        __device__ { DEVICE_CHECK(hip::select(out.sending(1)) == hip::all_closed); };
    in_one_lane(send);
    device.expect(misuse::no_runtime);
    hip::wthread(2, send).join();
    device.expect(misuse::same_wave_wait);
    int number = 0;
    CHECK_FALSE(up.try_receive(number));
}
