// These test a channel's tickets and stamps, its closing, and select, each with a few actors.
#include <hip/channel>
#include <hip/parallel>

#include "seeds.h"

namespace rings {

/// A channel of that capacity with no owner, so that a test needs neither the host nor a thread to make it.
template <unsigned Capacity> struct bare_channel {
    hip::channel_port<unsigned> port() {
        return hip::channel_port<unsigned>({{memory.data(), Capacity, hip::flow::on_device}, ends.data(), 0});
    }

    std::array<hip::detail::end_words, 2> ends{};
    alignas(128) std::array<char, 128 + Capacity * sizeof(unsigned)> memory{};
};

/// The first actor sends three letters through room for one, and then closes the channel.
struct post {
    void act(unsigned actor) {
        const hip::channel_port<unsigned> port = channel.port();
        if (actor == 0) {
            for (unsigned index = 0; index < 3; ++index) {
                dawdle();
                letters.at(index).write(1);
                DEVICE_CHECK(port.send(index));
            }
            letters.back().write(1);
            return port.close();
        }
        for (unsigned index = 0; port.receive(index); dawdle()) letters.at(index).increment();
        DEVICE_CHECK(letters.back().read() == 1);
    }

    void check() const {
        for (unsigned index = 0; index < 3; ++index) REQUIRE(letters.at(index).value() == 2);
    }

    bare_channel<1> channel;
    std::array<letter, 4> letters = {};
};

/// Two actors send while the third closes, and then takes what is left.
struct closing {
    void act(unsigned actor) {
        const hip::channel_port<unsigned> port = channel.port();
        if (actor < 2) {
            const std::array<unsigned, 2> own{actor, actor};
            sent.at(actor) = static_cast<unsigned>(port.send_n(own.data(), own.size()));
            if (sent.at(actor) != own.size() || port.closed()) DEVICE_CHECK(reason.read() == 1);
            return;
        }
        unsigned sender = 0;
        if (port.try_receive(sender)) ++received.at(sender);
        reason.write(1);
        port.close();
        while (port.receive(sender)) ++received.at(sender);
    }

    void check() const { REQUIRE(sent == received); }

    bare_channel<2> channel;
    letter reason;
    std::array<unsigned, 2> sent{};
    std::array<unsigned, 2> received{};
};

/// Each actor puts an item in and takes one out. So there is always room, and always an item, however much
/// the others overdraw.
struct never_in_vain {
    void act(unsigned actor) {
        const hip::channel_port<unsigned> port = channel.port();
        unsigned item = 1U << actor;
        DEVICE_CHECK(port.try_send(item) && port.try_receive(item));
        taken.at(actor) = item;
    }

    void check() const { REQUIRE((taken[0] | taken[1] | taken[2]) == 7); }

    bare_channel<3> channel;
    std::array<unsigned, 3> taken{};
};

/// One selector may be woken for both items, and must then pass one wake-up on.
struct rivals {
    void act(unsigned actor) {
        dawdle();
        unsigned index = 0;
        if (actor == 0) {
            for (bare_channel<1>& each : channels) {
                letters.at(index).write(1);
                DEVICE_CHECK(each.port().send(index++));
            }
            return;
        }
        const int chosen =
            hip::select(channels[0].port().receiving(index), channels[1].port().receiving(index));
        DEVICE_CHECK(chosen == static_cast<int>(index));
        letters.at(index).increment();
    }

    void check() const { REQUIRE((letters[0].value() == 2 && letters[1].value() == 2)); }

    std::array<bare_channel<1>, 2> channels;
    std::array<letter, 2> letters = {};
};

/// The selector may take another item than the one that it was woken for, which a receiver waits for too.
struct woken_in_vain {
    void act(unsigned actor) {
        const hip::channel_port<unsigned> wanted = channels[0].port();
        const hip::channel_port<unsigned> other = channels[1].port();
        unsigned item = 0;
        if (actor == 0) {
            hip::this_thread::sleep_for(1ms);
            DEVICE_CHECK(wanted.send(1) && other.send(1));
        } else if (actor == 2) {
            dawdle();
            DEVICE_CHECK(wanted.receive(item));
            ++served;
        } else if (hip::select(wanted.receiving(item), other.receiving(item)) == 0) {
            DEVICE_CHECK(wanted.send(item));
        }
    }

    void check() const { REQUIRE(served == 1); }

    std::array<bare_channel<1>, 2> channels;
    unsigned served = 0;
};

}  // namespace rings

TEST_CASE("a channel passes each item once, with what its sender wrote", "[channel]") {
    check_blocks_and_threads<rings::post>(3);
}

TEST_CASE("exactly what counts as sent is received after a close", "[channel]") {
    check_blocks_and_threads<rings::closing>(3);
}

TEST_CASE("a try at a channel fails only if there is no item or no room", "[channel]") {
    check_actors<rings::never_in_vain>(actors::blocks, 3);
}

TEST_CASE("a channel's tickets and its closing hold in every order", "[every_ticket_order]") {
    check_every_order<rings::closing>(3);
    check_every_order<rings::never_in_vain>(3);
}

TEST_CASE("two selectors each get one of two items, with what its sender wrote", "[select]") {
    check_actors<rings::rivals>(actors::threads, 3);
}

TEST_CASE("a selector passes on a wake-up that it has no use for", "[select]") {
    check_actors<rings::woken_in_vain>(actors::threads, 3);
}

TEST_CASE("a channel's memory is used again only after a port's last look at it", "[channel]") {
    const watch device;
    const hip::pinned_buffer<unsigned> memory(1);
    unsigned& step = *memory.data() = 0;
    const hip::unique_stream stream(hipStreamNonBlocking);
    {
        const hip::channel<unsigned> channel(1, hip::flow::on_device);
        hip::parallel_for(hip::on(stream.get()), 0, 1, [&step, port = channel.port()](int) {
            DEVICE_CHECK(!port.closed());
            atomicExch_system(&step, 1U);
            await(step, 2);
        });
        await_on_host(step, 1);
    }
    const hip::channel<unsigned> next(1, hip::flow::on_device);
    __atomic_store_n(&step, 2U, __ATOMIC_RELAXED);
    HIPTHREADS_CHECK(hipStreamSynchronize(stream.get()));
}
