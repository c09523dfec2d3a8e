// The protocol of a channel, which is the same on the host and the device.
//
// The senders are one end and the receivers the other. Each end is on one side, works under a lock of its
// own, and is the only writer of its word, which counts its items above two flags.
//
// The senders close by setting `is_closed`. The receivers cannot stop a send that is under way, so they set
// `is_closing`, read how many items there are by then, and publish that as `limit`. A sender looks for the
// flag after it has published an item, and the item counts as sent only if it is under the limit. So `send`
// returns true for exactly the items that can be received.
#pragma once

#include <hip/__parallel/newest_item.h>

namespace hipthreads {

enum class flow { on_device, to_device, to_host };

namespace detail {

struct ring_words {
    alignas(128) u64 sent;
    newest_item newest;
    alignas(128) u64 received;
    u64 limit;
    alignas(128) u64 sleeps;  ///< The device changes it when a thread parks for the host.
};

/// What an end last knew of both words. All-zero bytes are a new one.
struct ring_end {
    u64 own;
    u64 other;
};

enum class transfer { done, blocked, closed, busy /* of an end's lock */ };

/// Says where the words are, and may be copied. The slots follow them.
class ring {
public:
    static constexpr u64 is_closed = 1;

    constexpr ring() = default;
    ring(ring_words* words, u64 capacity, flow direction)
        : words_(words), capacity_(capacity), flow_(direction) {}

    __host__ __device__ ring_words& words() const { return *words_; }
    __host__ __device__ flow direction() const { return flow_; }
    __host__ __device__ u64& word_of(bool senders) const { return senders ? words_->sent : words_->received; }

    __host__ __device__ static u64 count_of(const ring_end& end) { return end.own / one; }

    /// `copy(slots, index)` writes the item.
    template <class Copy> __host__ __device__ transfer send(ring_end& end, Copy copy) const {
        const u64 index = count_of(end);
        if (index - end.other / one == capacity_) end.other = acquire(words_->received);
        if (((end.own | end.other) & (is_closed | is_closing)) != 0) return transfer::closed;
        if (index - end.other / one == capacity_) return transfer::blocked;
        copy(static_cast<void*>(words_ + 1), index % capacity_);
        publish(words_->sent, end.own += one);
        // The closer is in the middle of its call.
        while ((end.other = acquire(words_->received)) % one == is_closing) {
            HIPTHREADS_BY_SIDE((platform::pause(200);), ())
        }
        return (end.other & is_closed) == 0 || index < acquire(words_->limit) ? transfer::done
                                                                              : transfer::closed;
    }

    /// `copy(slots, index)` reads the item.
    template <class Copy> __host__ __device__ transfer receive(ring_end& end, Copy copy) const {
        if (must_look(end)) end.other = acquire(words_->sent);
        return receive_known(end, copy);
    }

    /// As `receive`, which it beats by a trip to the host if the item is small and is the newest.
    template <std::size_t ItemSize, class Copy>
    __device__ transfer receive_on_device(ring_end& end, Copy copy) const {
        if constexpr (ItemSize <= newest_item::capacity) {
            if (flow_ == flow::to_device && must_look(end)) {
                newest_item::bytes item{};
                end.other = load<order::relaxed, scope::system>(words_->sent);
                const bool is_whole = words_->newest.read<ItemSize>(item, count_of(end));
                acquire_after<scope::system>(words_->sent);
                if (!is_whole || count_of(end) == end.other / one) return receive_known(end, copy);
                copy(static_cast<void*>(&item), 0);
                // No slot is read here, but a relaxed store would cut the host off from the last release.
                release(words_->received, end.own += one);
                return transfer::done;
            }
        }
        return receive(end, copy);
    }

    __host__ __device__ void close(ring_end& end, bool as_senders) const {
        if ((end.own & is_closed) != 0) return;
        if (!as_senders) {
            publish(words_->received, end.own | is_closing);
            end.other = acquire(words_->sent);
            publish(words_->limit, end.other / one);
        }
        publish(word_of(as_senders), end.own |= is_closed);
    }

    __host__ __device__ bool closed() const {
        return ((acquire(words_->sent) | acquire(words_->received)) & (is_closed | is_closing)) != 0;
    }

    __host__ __device__ u64 acquire(const u64& word) const {
        HIPTHREADS_BY_SIDE((return flow_ == flow::on_device ? load<order::acquire, scope::device>(word)
                                                            : load<order::acquire, scope::system>(word);),
                           (return __atomic_load_n(&word, __ATOMIC_SEQ_CST);))
    }

    /// A release, which also comes before the caller's next read. No test sees the fence, since the CPU's
    /// model never lets a write of the host's be late.
    __host__ __device__ void publish(u64& word, u64 value) const {
        release(word, value);
        HIPTHREADS_BY_SIDE((if (flow_ != flow::on_device) platform::system_fence(); platform::reconverge();),
                           ())
    }

    /// For a lane that has acquired the senders' word without the receivers' lock. It spares `receive` a
    /// read.
    __device__ static void learn_of_items(ring_end& end, u64 sent) {
        if ((end.own & is_closed) == 0 && sent > end.other) end.other = sent;
    }

private:
    static constexpr u64 is_closing = 2;
    static constexpr u64 one = 4;

    __host__ __device__ static bool must_look(const ring_end& receivers) {
        return count_of(receivers) == receivers.other / one && (receivers.own & is_closed) == 0;
    }

    template <class Copy> __host__ __device__ transfer receive_known(ring_end& end, Copy copy) const {
        if (count_of(end) == end.other / one)
            return ((end.own | end.other) & is_closed) != 0 ? transfer::closed : transfer::blocked;
        copy(static_cast<void*>(words_ + 1), count_of(end) % capacity_);
        release(words_->received, end.own += one);
        return transfer::done;
    }

    /// As `publish`, but the device's next read of the host's memory may pass it.
    __host__ __device__ void release(u64& word, u64 value) const {
        HIPTHREADS_BY_SIDE((release_on_device(word, value);),
                           (__atomic_store_n(&word, value, __ATOMIC_SEQ_CST);))
    }

    __device__ void release_on_device(u64& word, u64 value) const {
        if (flow_ == flow::on_device) {
            store<order::release, scope::device>(word, value);
            platform::full_fence();
        } else {
            store<order::release, scope::system>(word, value);
        }
    }

    ring_words* words_ = nullptr;
    u64 capacity_ = 0;
    flow flow_ = flow::on_device;
};

}  // namespace detail
}  // namespace hipthreads
