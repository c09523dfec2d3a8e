// Users get these names from <hip/channel>.
#pragma once

#include <hip/__parallel/channel_port.h>

namespace hipthreads {
namespace detail {

// The archive defines these, for items of any type.

namespace host {

class channel_state;

channel_state* make_channel(std::size_t capacity, std::size_t item_size, flow direction);
void destroy(channel_state* dying) noexcept;
const port& port_of(channel_state* channel);
std::size_t send(channel_state* channel, const void* values, std::size_t count, bool may_wait);
std::size_t receive(channel_state* channel, void* values, std::size_t most, deadline limit, bool may_wait);
void close(channel_state* channel, source_location where);
bool closed(channel_state* channel, source_location where);

}  // namespace host

namespace device {

/// Returns a port of no channel if the call was skipped as misuse.
__device__ port make_channel(std::size_t capacity, std::size_t item_size, source_location where);
__device__ void destroy_channel(const port& dying, std::size_t item_size);

}  // namespace device
}  // namespace detail

/// A bounded queue of trivially copyable values, between threads and kernels, or between them and the host.
/// Any number may send and receive at once, and each sender's order is kept. This object owns the queue, and
/// others reach that through its `port()`.
///
/// The host or a thread makes it, and it stays on that side. The host's belongs to the current device. In a
/// thread the members act as those of `channel_port`. On the host, a call in a direction that is not the
/// host's throws std::logic_error, and a wait throws hip::error after a fault on the device.
template <class T> class channel {
    static_assert(std::is_trivially_copyable_v<T> && alignof(T) <= 128,
                  "a hip::channel carries trivially copyable values that are aligned to at most 128 bytes");
    using place = detail::source_location;
    using deadline = detail::deadline;

public:
    /// Makes a channel on the host, with room for `capacity` items. Throws std::invalid_argument if that is
    /// 0, and std::length_error if they would take over 2 GiB.
    channel(std::size_t capacity, flow direction)
        : on_host_(detail::host::make_channel(capacity, sizeof(T), direction)) {}

    /// Makes a `flow::on_device` channel. In a thread, a bad capacity is misuse::invalid_channel. In an
    /// ordinary kernel the call is misuse::no_runtime.
    __host__
    __device__ explicit channel(std::size_t capacity, [[maybe_unused]] place where = place::current()) {
        HIPTHREADS_BY_SIDE((on_device_ = detail::device::make_channel(capacity, sizeof(T), where);),
                           (on_host_ = detail::host::make_channel(capacity, sizeof(T), flow::on_device);))
    }

    /// \{
    /// Takes the other's queue, whose ports stay valid. The other can then only be assigned to or destroyed.
    __host__ __device__ channel(channel&& other) noexcept
        : on_host_(detail::take(other.on_host_)), on_device_(detail::take(other.on_device_)) {}
    __host__ __device__ channel& operator=(channel&& other) noexcept {
        channel old(static_cast<channel&&>(other));
        detail::swap_values(on_host_, old.on_host_);
        detail::swap_values(on_device_, old.on_device_);
        return *this;
    }
    /// \}
    channel(const channel&) = delete;
    channel& operator=(const channel&) = delete;

    /// Closes the channel, and drops what is in it.
    __host__ __device__ ~channel() {
        HIPTHREADS_BY_SIDE(
            (if (on_device_.has_channel()) detail::device::destroy_channel(on_device_, sizeof(T));),
            (detail::host::destroy(on_host_);))
    }

    /// Returns a handle for threads and kernels.
    __host__ __device__ channel_port<T> port() const {
        HIPTHREADS_BY_SIDE((return channel_port<T>(on_device_);),
                           (return channel_port<T>(detail::host::port_of(on_host_));))
    }

    /// Waits for room, and sends the value. Returns false if the channel is closed.
    __host__ __device__ bool send(const T& value, [[maybe_unused]] place where = place::current()) {
        HIPTHREADS_BY_SIDE((return port().send(value, where);),
                           (return detail::host::send(on_host_, __builtin_addressof(value), 1, true) != 0;))
    }
    /// Sends the value if there is room. Returns false if there is none, or if the channel is closed.
    __host__ __device__ bool try_send(const T& value, [[maybe_unused]] place where = place::current()) {
        HIPTHREADS_BY_SIDE((return port().try_send(value, where);),
                           (return detail::host::send(on_host_, __builtin_addressof(value), 1, false) != 0;))
    }
    /// Waits until all `count` values are sent or the channel is closed, and returns how many were sent. On
    /// the host it throws std::invalid_argument if there is a count but `values` is null.
    __host__ __device__ std::size_t send_n(const T* values, std::size_t count,
                                           [[maybe_unused]] place where = place::current()) {
        HIPTHREADS_BY_SIDE((return port().send_n(values, count, where);),
                           (return detail::host::send(on_host_, values, count, true);))
    }

    /// Waits for an item, and stores it in `value`. Returns false if the channel is closed and empty.
    __host__ __device__ bool receive(T& value, [[maybe_unused]] place where = place::current()) {
        HIPTHREADS_BY_SIDE((return port().receive(value, where);),
                           (return receive_on_host(value, deadline::never(), true);))
    }
    /// Receives an item if there is one, and returns whether there was.
    __host__ __device__ bool try_receive(T& value, [[maybe_unused]] place where = place::current()) {
        HIPTHREADS_BY_SIDE((return port().try_receive(value, where);),
                           (return receive_on_host(value, deadline::never(), false);))
    }
    /// Acts as `receive`, but also returns false if no item comes in time.
    template <class Duration>
    __host__ __device__ bool receive_for(T& value, const Duration& duration,
                                         [[maybe_unused]] place where = place::current()) {
        HIPTHREADS_BY_SIDE((return port().receive_for(value, duration, where);),
                           (return receive_on_host(value, deadline::after(duration), true);))
    }
    /// Waits for an item, receives up to `most`, and returns how many. That is 0 once the channel is closed
    /// and empty. On the host it throws std::invalid_argument if `most` is not 0 but `values` is null.
    __host__ __device__ std::size_t receive_n(T* values, std::size_t most,
                                              [[maybe_unused]] place where = place::current()) {
        HIPTHREADS_BY_SIDE((return port().receive_n(values, most, where);),
                           (return detail::host::receive(on_host_, values, most, deadline::never(), true);))
    }

    /// Closes the channel, and wakes all that wait on it. What was sent can still be received. Unless the
    /// host is the sender, the host's call waits for a short thread.
    __host__ __device__ void close(place where = place::current()) {
        HIPTHREADS_BY_SIDE((port().close(where);), (detail::host::close(on_host_, where);))
    }
    /// Returns whether the channel is closed. It may still hold items.
    __host__ __device__ bool closed(place where = place::current()) const {
        HIPTHREADS_BY_SIDE((return port().closed(where);), (return detail::host::closed(on_host_, where);))
    }

private:
    bool receive_on_host(T& value, deadline limit, bool may_wait) {
        return detail::host::receive(on_host_, __builtin_addressof(value), 1, limit, may_wait) != 0;
    }

    detail::host::channel_state* on_host_ = nullptr;
    detail::port on_device_;
};

}  // namespace hipthreads
