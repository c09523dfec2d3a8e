// A ring is the memory of a channel: a slot for each item, and a stamp for each slot.
//
// Users get these names from <hip/channel>.
#pragma once

#include <hip/__base/atomic.h>

namespace hipthreads {

/// Says which sides of a channel are the host's.
enum class flow {
    on_device,  ///< Ports send and receive.
    to_device,  ///< The host sends, and ports receive.
    to_host,    ///< Ports send, and the host receives.
};

namespace detail {

/// A tally is a word that counts items above two flags.
struct tally {
    static constexpr u64 is_closed = 1;
    static constexpr u64 is_closing = 2;
    static constexpr u64 one = 4;
};

/// A ring that the host uses begins with these words. Only one side writes each.
struct host_words {
    alignas(128) u64 moved;  ///< This is the host's tally of what it has sent or received.
    /// Once the device has closed the channel, this is its tally of all that counts as sent.
    alignas(128) u64 limit;
    alignas(128) u64 sleeps;  ///< The device changes this when a thread parks for the host.
};

/// The items are numbered by *tickets*, from 0, and ticket `t` has slot `t % capacity`. When a lane is done
/// with a slot it stamps that, so each stamp goes up by two for each lap of the ring. The host stamps
/// nothing: it works in order, so its tally says as much.
///
/// This object only says where the ring is, and may be copied.
class ring {
public:
    /// A position is a ticket that has been divided by the capacity.
    struct position {
        u32 slot;
        u32 lap;
    };

    static constexpr std::size_t most_bytes = std::size_t{1} << 31;

    constexpr ring() = default;
    /// The first `header_size` bytes of the memory must be zeroed.
    __host__ __device__ ring(void* memory, std::size_t capacity, flow direction)
        : memory_(static_cast<char*>(memory)), capacity_(static_cast<u32>(capacity)), flow_(direction) {}

    /// Returns the size of what precedes the items.
    __host__ __device__ static constexpr std::size_t header_size(std::size_t capacity, flow direction) {
        return words_size(direction) + (capacity * sizeof(u32) + 127) / 128 * 128;
    }

    __host__ __device__ void* memory() const { return memory_; }
    __host__ __device__ u32 capacity() const { return capacity_; }
    __host__ __device__ flow direction() const { return flow_; }
    __host__ __device__ bool faces_host() const { return flow_ != flow::on_device; }
    __host__ __device__ host_words& words() const { return *reinterpret_cast<host_words*>(memory_); }

    __host__ __device__ position position_of(u64 ticket) const {
        const u64 lap = ticket / capacity_;
        return {static_cast<u32>(ticket - lap * capacity_), static_cast<u32>(lap)};
    }

    /// `steps` is at most the capacity.
    __host__ __device__ position after(position start, u32 steps) const {
        const u32 slot = start.slot + steps;
        return slot < capacity_ ? position{slot, start.lap} : position{slot - capacity_, start.lap + 1};
    }

    __host__ __device__ u32& stamp(position at) const {
        return reinterpret_cast<u32*>(memory_ + words_size(flow_))[at.slot];
    }

    /// Returns the stamp that lets a sender or a receiver at the slot. It leaves the next higher one.
    __host__ __device__ static u32 turn(position at, bool sends) { return 2 * at.lap + (sends ? 0 : 1); }

    __host__ __device__ char* item(position at, std::size_t size) const {
        return memory_ + header_size(capacity_, flow_) + at.slot * size;
    }

private:
    __host__ __device__ static constexpr std::size_t words_size(flow direction) {
        return direction == flow::on_device ? 0 : sizeof(host_words);
    }

    char* memory_ = nullptr;
    u32 capacity_ = 0;
    flow flow_ = flow::on_device;
};

}  // namespace detail
}  // namespace hipthreads
