#pragma once

#include <hip/__parallel/port.h>

#include <memory>

namespace hipthreads {
namespace detail::host {

/// The host's part of a channel, for items of any type.
class channel {
public:
    channel(std::size_t capacity, std::size_t item_size, flow direction);

    const port& device_port() const;
    bool send(const void* item, bool may_wait) const;
    bool receive(void* item, deadline limit, bool may_wait) const;
    void close(source_location where) const;
    bool closed(source_location where) const;

private:
    class state;

    struct state_destroyer {
        void operator()(state* dying) const noexcept;
    };

    state& own() const;

    std::unique_ptr<state, state_destroyer> state_;
};

}  // namespace detail::host

/// A bounded queue between threads and kernels, or between them and the host, which owns it. It belongs to
/// the current device. Any number may send and receive at once, and each sender's order is kept. Destroying
/// it closes it, and drops what is in it.
///
/// The members are those of channel_port. A call in the wrong direction throws std::logic_error, and a wait
/// throws hip::error after a fault on the device.
template <class T> class channel {
    static_assert(std::is_trivially_copyable_v<T> && alignof(T) <= 128,
                  "a hip::channel carries trivially copyable values that are aligned to at most 128 bytes");
    using place = detail::source_location;

public:
    channel(std::size_t capacity, flow direction) : untyped_(capacity, sizeof(T), direction) {}

    channel_port<T> port() const { return channel_port<T>(untyped_.device_port()); }

    bool send(const T& value) { return untyped_.send(std::addressof(value), true); }
    bool try_send(const T& value) { return untyped_.send(std::addressof(value), false); }

    bool receive(T& value) {
        return untyped_.receive(std::addressof(value), detail::deadline::never(), true);
    }
    bool try_receive(T& value) {
        return untyped_.receive(std::addressof(value), detail::deadline::never(), false);
    }
    template <class Duration> bool receive_for(T& value, const Duration& duration) {
        return untyped_.receive(std::addressof(value), detail::deadline::after(duration), true);
    }

    void close(place where = place::current()) { untyped_.close(where); }
    bool closed(place where = place::current()) const { return untyped_.closed(where); }

private:
    detail::host::channel untyped_;
};

}  // namespace hipthreads
