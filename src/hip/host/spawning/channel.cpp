// This is the host's end of a channel.
#include <hip/__parallel/channel.h>
#include <hip/__thread/spawn.h>

#include <cstring>
#include <mutex>
#include <stdexcept>

#include "../life/launch.h"
#include "../life/poll_pace.h"
#include "channel_ends.h"
#include "records.h"

namespace hipthreads::detail {

// These short threads act for the host.

struct channel_waker {
    __device__ void operator()() const { unpark(key); }

    const void* key;
};

struct channel_closer {
    __device__ void operator()() const {
        if (closes) own.close(this_worker_thread().made_at);
        *is_closed = own.closed(this_worker_thread().made_at);
    }

    port own;
    bool closes;
    bool* is_closed;
};

struct channel_destroyer {
    __device__ void operator()() const { own.destroy(source_location::current()); }

    port own;
};

HIPTHREADS_PER_MODULE __global__ void destroy_channel(channel_destroyer destroy) { destroy(); }

class host::channel::state {
public:
    state(std::size_t capacity, std::size_t item_size, flow direction)
        : item_size_(item_size),
          pinned_(direction == flow::on_device ? sizeof(bool) : size_of_ring(capacity, item_size)),
          on_device_(direction == flow::on_device ? size_of_ring(capacity, item_size) : 0) {
        device_runtime& runtime = *pinned_.runtime;
        if (direction == flow::on_device) runtime.zero(on_device_.data(), sizeof(ring_words));
        auto* const words = direction == flow::on_device ? reinterpret_cast<ring_words*>(on_device_.data())
                                                         : ::new (pinned_.data) ring_words{};
        ends_ = take_channel_ends(runtime);
        port_ = port({words, capacity, direction}, ends_.pair, ends_.generation);
    }

    /// Has every port find the channel closed. Returns false if one may still touch the ring at the deadline,
    /// and the caller must then try again.
    bool try_to_cut_off_ports(deadline limit) noexcept try {
        device_runtime& known = last_runtime();
        if (destroyer_ == nullptr && known.dispatch().has_failed()) return true;
        if (destroyer_ == nullptr && known.dispatch().is_over()) {
            // After a shutdown a thread would take all of the runtime's memory again.
            const relaxed_capture capture;
            const on_device scope(known.device());
            const backend::private_stream stream = backend::make_private_stream(false);
            launch(destroy_channel, dim3(1), dim3(1), 0, stream.get(), channel_destroyer{port_});
            HIPTHREADS_CHECK(hipStreamSynchronize(stream.get()));
        } else {
            if (destroyer_ == nullptr)
                destroyer_.reset(&run_on_device(channel_destroyer{port_}, source_location::current()));
            if (!await(*destroyer_, limit)) return false;
        }
        give_back_channel_ends(known.device(), ends_);
        return true;
    } catch (const std::exception&) {
        return last_runtime().dispatch().has_failed();
    }

    const port& device_port() const { return port_; }

    bool send(const void* item, bool may_wait) {
        require(flow::to_device, "hipThreads: the host sends only on a hip::flow::to_device channel");
        return move(deadline::never(), may_wait, [&] {
            return items().send(end_, [&](void* slots, u64 index) {
                std::memcpy(slot(slots, index), item, item_size_);
                items().words().newest.write(item, item_size_, ring::count_of(end_));
            });
        });
    }

    bool receive(void* item, deadline limit, bool may_wait) {
        require(flow::to_host, "hipThreads: the host receives only from a hip::flow::to_host channel");
        return move(limit, may_wait, [&] {
            return items().receive(
                end_, [&](void* slots, u64 index) { std::memcpy(item, slot(slots, index), item_size_); });
        });
    }

    void close(source_location where) {
        if (items().direction() == flow::on_device) return static_cast<void>(ask_device(true, where));
        const std::lock_guard<std::mutex> lock(mutex_);
        items().close(end_, sends());
        wake_device();
    }

    bool closed(source_location where) {
        return items().direction() == flow::on_device ? ask_device(false, where) : items().closed();
    }

private:
    static std::size_t size_of_ring(std::size_t capacity, std::size_t item_size) {
        constexpr std::size_t most_bytes = std::size_t{1} << 31;
        if (capacity == 0)
            throw std::invalid_argument("hipThreads: a channel's capacity is 0, but must be at least 1");
        if (capacity > most_bytes / item_size) {
            throw std::length_error("hipThreads: a channel's capacity is " + std::to_string(capacity) +
                                    ", but its items may take 2 GiB at most");
        }
        return sizeof(ring_words) + capacity * item_size;
    }

    const ring& items() const { return port_.items(); }
    bool sends() const { return items().direction() == flow::to_device; }
    char* slot(void* slots, u64 index) const { return static_cast<char*>(slots) + index * item_size_; }

    void require(flow direction, const char* what) const {
        if (items().direction() != direction) throw std::logic_error(what);
    }

    template <class Attempt> bool move(deadline limit, bool may_wait, Attempt attempt) {
        host_waits::note_use_of_channel();
        for (bool is_in_time = true;; is_in_time = limit.left() != 0) {
            std::unique_lock<std::mutex> lock(mutex_);
            if (sends() && may_wait) last_runtime().make_way_for_message();
            const transfer result = attempt();
            if (result == transfer::done) wake_device();
            if (result != transfer::blocked) return result == transfer::done;
            const u64 seen = end_.other;
            look_for_fault();
            lock.unlock();
            if (!may_wait || !is_in_time) return false;
            rest(seen, limit);
        }
    }

    /// Waits until a word has changed, or it is time to look for a fault.
    void rest(u64 seen, deadline limit) const {
        const auto has_changed = [&] {
            return items().acquire(items().word_of(!sends())) != seen ||
                   (items().acquire(items().word_of(sends())) & ring::is_closed) != 0;
        };
        const poll_pace waited;
        while (!has_changed() && limit.left() != 0 && waited.so_far() < query_period) waited.rest(limit);
    }

    void look_for_fault() {
        const auto now = std::chrono::steady_clock::now();
        if (now < next_look_) return;
        runtime_for_threads().check_for_fault();
        next_look_ = now + query_period;
    }

    device_runtime& last_runtime() const { return later_ != nullptr ? *later_ : *pinned_.runtime; }

    /// Returns the runtime that made the channel, or a new one if that has been shut down.
    device_runtime& runtime_for_threads() {
        device_runtime& known = last_runtime();
        if (!known.dispatch().is_over() || known.dispatch().has_failed()) return known;
        const on_device scope(known.device());
        later_ = use_runtime();
        return *later_;
    }

    template <class Fn> thread_record& run_on_device(Fn fn, source_location where) {
        return *spawn<false>({unordered, &runtime_for_threads()}, plain_role{}, {1, where}, fn);
    }

    /// The thread that this makes also brings a scheduler back that has left.
    void wake_device() noexcept try {
        const u64 sleeps = items().acquire(items().words().sleeps);
        if (std::exchange(answered_sleeps_, sleeps) == sleeps) return;
        detach(run_on_device(channel_waker{&items().word_of(sends())}, source_location::current()));
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
        // The call has had its effect. The sweep finds the waiter, and a failure is thrown by the next wait.
    }

    bool ask_device(bool closes, source_location where) {
        const std::lock_guard<std::mutex> lock(mutex_);
        auto* const is_closed = static_cast<bool*>(pinned_.data);
        join(run_on_device(channel_closer{port_, closes, is_closed}, where));
        return *is_closed;
    }

    struct pinned_block {
        explicit pinned_block(std::size_t bytes) : size(bytes), data(allocate(size, runtime)) {}
        pinned_block(const pinned_block&) = delete;
        pinned_block& operator=(const pinned_block&) = delete;
        ~pinned_block() { deallocate(data, size, *runtime); }

        device_runtime* runtime = nullptr;
        std::size_t size;
        void* data;
    };

    struct record_releaser {
        void operator()(thread_record* record) const noexcept { release(*record); }
    };

    std::size_t item_size_;
    /// It is the ring if the host uses that, and else has room for the device's answer.
    pinned_block pinned_;
    device_buffer<char> on_device_;
    channel_ends ends_{};
    port port_;

    std::mutex mutex_;
    runtime_user later_;
    std::unique_ptr<thread_record, record_releaser> destroyer_;
    ring_end end_{};
    u64 answered_sleeps_ = 0;
    std::chrono::steady_clock::time_point next_look_ = std::chrono::steady_clock::now() + query_period;
};

host::channel::channel(std::size_t capacity, std::size_t item_size, flow direction)
    : state_(new state(capacity, item_size, direction)) {}

void host::channel::state_destroyer::operator()(state* dying) const noexcept {
    if (is_forked_child()) return;
    release_dying_channels(deadline::after(std::chrono::seconds(0)));
    const auto try_to_release = [dying](deadline limit) {
        return dying->try_to_cut_off_ports(limit) && (delete dying, true);
    };
    // The GPU may have no room for a worker until the caller has gone on.
    if (!try_to_release(deadline::after(std::chrono::seconds(2)))) keep_dying_channel(try_to_release);
}

host::channel::state& host::channel::own() const {
    if (state_ == nullptr) throw std::logic_error("hipThreads: this channel was moved from");
    refuse_in_forked_child();
    return *state_;
}

const port& host::channel::device_port() const { return own().device_port(); }
bool host::channel::send(const void* item, bool may_wait) const { return own().send(item, may_wait); }
bool host::channel::receive(void* item, deadline limit, bool may_wait) const {
    return own().receive(item, limit, may_wait);
}
void host::channel::close(source_location where) const {
    if (!is_forked_child()) own().close(where);
}
bool host::channel::closed(source_location where) const { return own().closed(where); }

}  // namespace hipthreads::detail
