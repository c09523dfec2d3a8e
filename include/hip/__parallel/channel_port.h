// Users get these names from <hip/channel>.
#pragma once

#include <hip/__parallel/transfer.h>
#include <hip/__wait/private_address.h>

namespace hipthreads {
namespace detail {

/// This is a case of `select`. `Value` is const for a sender.
template <class Value> struct select_case {
    port whole;
    Value* value;
    source_location where;
};

template <class T> __device__ bool expect_sendable(const T& value, source_location where) {
    detail::warn_if_doubtful(value, where);
    return expect(reach::of(value).is_everyone(), misuse::private_address,
                  "this value holds the address of a local or __shared__ variable, which its receiver "
                  "cannot reach; send the value, or keep the variable in global memory",
                  where);
}

}  // namespace detail

/// A channel's handle for threads and kernels. It is trivially copyable. Once the channel is destroyed, its
/// ports find it closed and empty.
///
/// Threads and kernels may call the members, from any set of lanes. Lanes that call together also return
/// together, so a lane must not depend on a sibling's call. A call reports misuse::invalid_channel if the
/// port has no channel, or if that direction is the host's. A send reports misuse::private_address if a value
/// holds the address of a local or `__shared__` variable.
template <class T> class channel_port {
    using place = detail::source_location;
    using deadline = detail::deadline;

public:
    /// Makes a port of no channel.
    constexpr channel_port() = default;
    /// \private Only the library makes a port.
    __host__ __device__ explicit channel_port(const detail::port& untyped) : port_(untyped) {}

    /// Waits for room, and sends the value. Returns false if the channel is closed.
    __device__ bool send(const T& value, place where = place::current()) const {
        return detail::expect_sendable(value, where) && move_one(value, deadline::never(), true, where);
    }
    /// Sends the value if there is room. Returns false if there is none, or if the channel is closed.
    __device__ bool try_send(const T& value, place where = place::current()) const {
        return detail::expect_sendable(value, where) && move_one(value, deadline::never(), false, where);
    }

    /// Waits until all `count` values are sent or the channel is closed, and returns how many were sent.
    /// Reports misuse::invalid_channel if there is a count but `values` is null.
    __device__ std::size_t send_n(const T* values, std::size_t count, place where = place::current()) const {
        if (!expect_values(values, count, where)) return 0;
        for (std::size_t index = 0; index < count; ++index) {
            if (!detail::expect_sendable(values[index], where)) return 0;
        }
        std::size_t sent = 0;
        for (bool goes_on = count != 0; goes_on;) {
            const detail::transferred some = move_many(values + sent, count - sent, where);
            sent += some.count;
            goes_on = sent < count && some.count != 0 && !some.is_closed;
        }
        return sent;
    }

    /// Waits for an item, and stores it in `value`. Returns false if the channel is closed and empty.
    __device__ bool receive(T& value, place where = place::current()) const {
        return move_one(value, deadline::never(), true, where);
    }
    /// Receives an item if there is one, and returns whether there was.
    __device__ bool try_receive(T& value, place where = place::current()) const {
        return move_one(value, deadline::never(), false, where);
    }
    /// Acts as `receive`, but also returns false if no item comes in time.
    template <class Duration>
    __device__ bool receive_for(T& value, const Duration& duration, place where = place::current()) const {
        return move_one(value, deadline::after(duration), true, where);
    }

    /// Waits for an item, receives up to `most`, and returns how many. That is 0 once the channel is closed
    /// and empty. Reports misuse::invalid_channel if `most` is not 0 but `values` is null.
    __device__ std::size_t receive_n(T* values, std::size_t most, place where = place::current()) const {
        return expect_values(values, most, where) && most != 0 ? move_many(values, most, where).count : 0;
    }

    /// Returns a case for `select` that sends `value`. The value must live until `select` returns.
    __device__ detail::select_case<const T> sending(const T& value, place where = place::current()) const {
        return {port_, __builtin_addressof(value), where};
    }
    /// Returns a case for `select` that receives an item into `value`.
    __device__ detail::select_case<T> receiving(T& value, place where = place::current()) const {
        return {port_, __builtin_addressof(value), where};
    }

    /// Closes the channel, and wakes all that wait on it. What was sent can still be received.
    __device__ void close(place where = place::current()) const { port_.close(where); }
    /// Returns whether the channel is closed. It may still hold items.
    __device__ bool closed(place where = place::current()) const { return port_.closed(where); }

private:
    template <class Value>
    __device__ bool move_one(Value& value, deadline limit, bool may_wait, place where) const {
        return detail::transfer<Value, false>::run(port_, __builtin_addressof(value), 1, limit, may_wait,
                                                   where)
                   .count != 0;
    }

    template <class Value>
    __device__ detail::transferred move_many(Value* values, std::size_t count, place where) const {
        using batch = detail::transfer<Value, true>;
        const auto some = static_cast<detail::u32>(detail::smaller<std::size_t>(count, batch::most_each + 0));
        return batch::run(port_, values, some, deadline::never(), true, where);
    }

    __device__ static bool expect_values(const T* values, std::size_t count, place where) {
        return detail::expect(
            values != nullptr || count == 0, misuse::invalid_channel,
            "this call was given a null pointer with a count; give it room for that many items", where);
    }

    detail::port port_;
};

}  // namespace hipthreads
