// In each of these a lane and the host write a word and then read the other's, and one of them must see the
// write. The CPU's model never lets a write of the real host's be late, so the second actor plays the host.
#include <hip/mutex>
#include <hip/stop_token>

#include "bare_channel.h"
#include "seeds.h"

namespace crossings {

using namespace hip::detail;

template <class T> void write_as_host(T& word, hip::cpu::operand<T> value) {
    __hip_atomic_store(&word, value, __ATOMIC_SEQ_CST, __HIP_MEMORY_SCOPE_SYSTEM);
}
template <class T> T read_as_host(const T& word) {
    return __hip_atomic_load(&word, __ATOMIC_SEQ_CST, __HIP_MEMORY_SCOPE_SYSTEM);
}

struct with_channel {
    host_words& words() { return channel.untyped_port().items().words(); }

    bare_channel<1, hip::flow::to_device> channel;
};

struct sleep_and_send : with_channel {
    void act(unsigned actor) {
        dawdle();
        if (actor == 0) {
            const channel_end receivers(channel.untyped_port(), false);
            const wake_condition news = receivers.until_news();
            receivers.ask_host_to_wake();
            sees_item = news.holds();
        } else {
            write_as_host(words().moved, tally::one);
            sees_sleeper = read_as_host(words().sleeps) != 0;
        }
    }

    void check() const { REQUIRE((sees_item || sees_sleeper)); }

    bool sees_item = false;
    bool sees_sleeper = false;
};

struct close_and_send : with_channel {
    void act(unsigned actor) {
        dawdle();
        if (actor == 0) {
            channel.port().close();
            unsigned item = 0;
            is_received = channel.port().receive(item);
            return;
        }
        write_as_host(words().moved, tally::one);
        u64 limit = 0;
        while ((limit = read_as_host(words().limit)) == tally::is_closing) platform::pause(100);
        counts_as_sent = limit == 0 || limit / tally::one == 1;
    }

    void check() const { REQUIRE(is_received == counts_as_sent); }

    bool is_received = false;
    bool counts_as_sent = false;
};

struct listen_and_stop {
    void act(unsigned actor) {
        dawdle();
        if (actor == 1) {
            write_as_host(channel.status, stop_channel::requested);
            sees_listener = read_as_host(channel.listening_state) != 0;
            atomicExch(&has_looked, 1U);
            return;
        }
        stop_state* const state = stop_state::make(source_location::current(), &channel);
        sees_request = !state->add(listener, source_location::current());
        await(has_looked, 1);
        state->release();
    }

    void check() const { REQUIRE((sees_request || sees_listener)); }

    stop_channel channel{};
    stop_listener listener{};
    unsigned has_looked = 0;
    bool sees_request = false;
    bool sees_listener = false;
};

/// The host ends check::lock_order while a lane takes a lock.
struct enter_and_unlink {
    enter_and_unlink() { newest_order_log = &log; }

    void act(unsigned actor) {
        dawdle();
        if (actor == 0) {
            return lock_order::in_each_log([this](order_writer&) {
                dawdle();
                DEVICE_CHECK(is_freed.read() == 0);
            });
        }
        write_as_host(newest_order_log, nullptr);
        while (read_as_host(order_log_users) != 0) platform::pause(microsecond);
        is_freed.write(1);
    }

    void check() const { REQUIRE(order_log_users == 0); }

    static inline order_log log;

    letter is_freed;
};

}  // namespace crossings

TEST_CASE("a receiver that goes to sleep sees the host's item, or the host sees the sleeper", "[crossings]") {
    check_actors<crossings::sleep_and_send>(actors::blocks, 2);
}

TEST_CASE("the host and a lane that closes a channel agree on what was sent", "[crossings]") {
    check_actors<crossings::close_and_send>(actors::blocks, 2);
}

TEST_CASE("a new stop callback sees the host's request, or the host sees the callback", "[crossings]") {
    check_actors<crossings::listen_and_stop>(actors::blocks, 2);
}

TEST_CASE("the host frees the log of lock orders only when no lane is in it or can enter", "[crossings]") {
    check_actors<crossings::enter_and_unlink>(actors::blocks, 2);
}
