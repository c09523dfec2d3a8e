// These test a channel's tickets and stamps, its closing, and select, each with a few actors.
#include <hip/channel>
#include <hip/parallel>

#include "../../src/hip/host/spawning/host_end.h"
#include "bare_channel.h"
#include "seeds.h"

namespace rings {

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

/// The first actor destroys the channel while the others use it, and then clears the ring with plain writes.
struct reused {
    void act(unsigned actor) {
        dawdle();
        const hip::detail::port own = channel.untyped_port();
        unsigned item = 0;
        if (actor == 1) has_sent = channel.port().try_send(1);
        if (actor == 2) has_received = channel.port().try_receive(item);
        if (actor != 0) return;
        own.destroy(hip::detail::source_location::current());
        last_stamp = hip::detail::load<order::relaxed, scope::device>(own.items().stamp({}));
        channel.memory = {};
    }

    /// A stamp that the destroyer cannot see yet could land in the ring's next use.
    void check() const { REQUIRE(last_stamp == unsigned{has_sent} + unsigned{has_received}); }

    bare_channel<1> channel;
    bool has_sent = false;
    bool has_received = false;
    unsigned last_stamp = 0;
};

/// Another lane has closed the channel, so its destroyer makes no fence.
struct found_gone {
    void act(unsigned actor) {
        const hip::detail::port own = channel.untyped_port();
        if (actor == 0) {
            await(is_closed, 1);
            last_reset.write(1);
            return own.destroy(hip::detail::source_location::current());
        }
        channel.port().close();
        atomicExch(&is_closed, 1U);
        for (; own.visit(true); hip::detail::platform::pause(1000)) own.leave(true);
        last_reset.increment();
    }

    void check() const { REQUIRE(last_reset.value() == 2); }

    bare_channel<1> channel;
    unsigned is_closed = 0;
    letter last_reset;  ///< It stands for the count that a visitor in vain adds to.
};

struct endless_permit {
    void act(unsigned actor) {
        if (actor == 0) return channel.port().close();
        const hip::detail::permits permits = channel.untyped_port().permits_of(false);
        while (permits.take_if_any(permits.load(), 1) == 0) hip::detail::platform::pause(100);
        // The real receiver's read-modify-write could be as stale as this load, but not in the CPU's model.
        tickets = hip::detail::load<order::relaxed, scope::device>(channel.ends[0].tickets);
    }

    void check() const { REQUIRE(tickets == hip::detail::tally::is_closed); }

    bare_channel<1> channel;
    std::uint64_t tickets = 0;
};

/// The channel has no owner, whose `close` would also make a thread to do the same.
struct closed_by_host {
    bare_channel<1, hip::flow::to_host> channel;
    letter reason;
    unsigned step = 0;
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
    set_on_host(step, 2);
    HIPTHREADS_CHECK(hipStreamSynchronize(stream.get()));
}

TEST_CASE("a destroyed channel's ring is used again only after the last visitor's writes", "[channel]") {
    check_actors<rings::reused>(actors::blocks, 3);
}

TEST_CASE("a port that finds its channel gone comes after the destroyer", "[channel]") {
    check_actors<rings::found_gone>(actors::blocks, 2);
}

TEST_CASE("whoever takes an endless permit finds the tickets marked", "[channel]") {
    check_actors<rings::endless_permit>(actors::blocks, 2);
}

TEST_CASE("a lane sees an item of the host's, though another lane made its permit", "[channel]") {
    const watch device;
    hip::channel<unsigned> channel(2, hip::flow::to_device);
    const hip::pinned_buffer<unsigned> memory(2);
    unsigned& step = memory.data()[0] = 0;
    unsigned& turn = memory.data()[1] = 0;
    launch(2, 1, [&step, &turn, port = channel.port()] {
        atomicAdd_system(&step, 1U);
        await(turn, blockIdx.x + 1);
        unsigned item = 0;
        DEVICE_CHECK(port.receive(item) && item == blockIdx.x + 7);
        atomicAdd_system(&step, 1U);
    });
    await_on_host(step, 2);
    const std::array<unsigned, 2> items{7, 8};
    CHECK(channel.send_n(items.data(), items.size()) == 2);
    // The host passes the turn on, since a signal from the first lane would carry the fence of its receive.
    set_on_host(turn, 1);
    await_on_host(step, 3);
    set_on_host(turn, 2);
    HIPTHREADS_CHECK(hipDeviceSynchronize());
}

TEST_CASE("a lane that closes a channel sees the items that the host has sent", "[channel]") {
    const watch device;
    hip::channel<unsigned> channel(1, hip::flow::to_device);
    const hip::pinned_buffer<unsigned> memory(1);
    unsigned& step = *memory.data() = 0;
    launch(1, 1, [&step, port = channel.port()] {
        atomicExch_system(&step, 1U);
        await(step, 2);
        port.close();
        unsigned item = 0;
        DEVICE_CHECK(port.receive(item) && item == 7);
    });
    await_on_host(step, 1);
    CHECK(channel.send(7));
    set_on_host(step, 2);
    HIPTHREADS_CHECK(hipDeviceSynchronize());
}

TEST_CASE("a host that finds a channel closed sees what the closer wrote", "[channel]") {
    const watch device;
    const hip::channel<unsigned> channel(1, hip::flow::to_host);
    const hip::pinned_buffer<letter> memory(1);
    auto* const reason = ::new (memory.data()) letter;
    launch(1, 1, [reason, port = channel.port()] {
        reason->write(1);
        port.close();
    });
    while (!channel.closed()) std::this_thread::yield();
    CHECK(reason->value() == 1);
    HIPTHREADS_CHECK(hipDeviceSynchronize());
}

TEST_CASE("a lane that finds a channel closed by the host sees what the host wrote", "[channel]") {
    const watch device;
    const hip::pinned_buffer<rings::closed_by_host> memory(1);
    // Without the acquire, ThreadSanitizer reports a race in only about one round of twenty.
    for (int round = 0; round < 150; ++round) {
        auto* const shared = ::new (memory.data()) rings::closed_by_host;
        launch(1, 1, [shared] {
            atomicExch_system(&shared->step, 1U);
            while (!shared->channel.port().closed()) hip::detail::platform::pause(1000);
            DEVICE_CHECK(shared->reason.read() == 1);
            atomicExch_system(&shared->step, 2U);
        });
        await_on_host(shared->step, 1);
        shared->reason.write(1);
        hip::detail::host_end(shared->channel.untyped_port().items(), sizeof(unsigned)).close();
        // A synchronisation before the lane's read would hide a missing acquire.
        await_on_host(shared->step, 2);
        HIPTHREADS_CHECK(hipDeviceSynchronize());
    }
}
