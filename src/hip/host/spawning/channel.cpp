// The host makes, uses and destroys a channel here.
#include <hip/__parallel/channel.h>
#include <hip/__thread/spawn.h>

#include <cstring>
#include <mutex>
#include <stdexcept>

#include "../life/launch.h"
#include "../life/poll_pace.h"
#include "channel_ends.h"
#include "host_end.h"
#include "records.h"

namespace hipthreads::detail {

// These short threads act for the host.

struct channel_waker {
    __device__ void operator()() const { unpark(key); }

    const void* key;
};

struct channel_order {
    enum action : u64 { look, close, destroy };

    __device__ void operator()() const {
        const source_location where = source_location::current();
        if (what == destroy) return own.destroy(where);
        if (what == close) own.close(where);
        if (is_closed != nullptr) *is_closed = own.closed(where);
    }

    port own;
    action what;
    bool* is_closed;
};

HIPTHREADS_PER_MODULE __global__ void carry_out(channel_order order) { order(); }

class host::channel_state {
public:
    channel_state(std::size_t capacity, std::size_t item_size, flow direction)
        : pinned_(direction == flow::on_device ? sizeof(bool) : size_of_ring(capacity, item_size, direction)),
          on_device_(direction == flow::on_device ? size_of_ring(capacity, item_size, direction) : 0),
          end_({direction == flow::on_device ? on_device_.data() : pinned_.data, capacity, direction},
               item_size) {
        device_runtime& runtime = *pinned_.runtime;
        if (direction == flow::on_device) {
            runtime.zero(on_device_.data(), ring::header_size(capacity, direction));
        } else {
            std::memset(pinned_.data, 0, ring::header_size(capacity, direction));
        }
        ends_ = take_channel_ends(runtime);
        port_ = port(end_.items(), ends_.pair, ends_.generation);
    }

    /// Has every port find the channel closed. Returns false if one may still touch the ring at the deadline,
    /// and the caller must then try again.
    bool try_to_cut_off_ports(deadline limit) noexcept try {
        device_runtime& known = last_runtime();
        if (destroyer_ == nullptr && known.dispatch().has_failed()) return true;
        if (destroyer_ == nullptr && known.dispatch().is_over()) {
            run_in_kernel({port_, channel_order::destroy, nullptr});
        } else {
            if (destroyer_ == nullptr) {
                destroyer_.reset(&run_on_device(channel_order{port_, channel_order::destroy, nullptr},
                                                source_location::current()));
            }
            if (!await(*destroyer_, limit)) return false;
        }
        give_back_channel_ends(known.device(), ends_);
        return true;
    } catch (const std::exception&) {
        return has_device_faulted();
    }

    const port& device_port() const { return port_; }

    std::size_t send(const void* values, std::size_t count, bool may_wait) {
        require(flow::to_device, "hipThreads: the host sends only on a hip::flow::to_device channel");
        require_values(values, count);
        return move(count, deadline::never(), may_wait, [&](std::size_t sent) {
            return end_.send(values, sent, count, [this] { look_for_fault(); });
        });
    }

    std::size_t receive(void* values, std::size_t most, deadline limit, bool may_wait) {
        require(flow::to_host, "hipThreads: the host receives only from a hip::flow::to_host channel");
        require_values(values, most);
        return move(std::min<std::size_t>(most, 1), limit, may_wait,
                    [&](std::size_t /*received*/) { return end_.receive(values, most); });
    }

    void close(source_location where) {
        if (!items().faces_host()) return static_cast<void>(ask_device(channel_order::close, where));
        std::unique_lock<std::mutex> lock(mutex_);
        end_.close();
        wake_device();
        if (items().direction() == flow::to_host) await_limit(lock, where);
    }

    bool closed(source_location where) {
        return items().faces_host() ? end_.closed() : ask_device(channel_order::look, where);
    }

private:
    static std::size_t size_of_ring(std::size_t capacity, std::size_t item_size, flow direction) {
        if (capacity == 0)
            throw std::invalid_argument("hipThreads: a channel's capacity is 0, but must be at least 1");
        if (capacity > ring::most_bytes / item_size) {
            throw std::length_error("hipThreads: a channel's capacity is " + std::to_string(capacity) +
                                    ", but its items may take 2 GiB at most");
        }
        return ring::header_size(capacity, direction) + capacity * item_size;
    }

    const ring& items() const { return port_.items(); }

    void require(flow direction, const char* what) const {
        if (items().direction() != direction) throw std::logic_error(what);
    }

    static void require_values(const void* values, std::size_t count) {
        if (values == nullptr && count != 0) {
            throw std::invalid_argument("hipThreads: a channel was given a null pointer for " +
                                        std::to_string(count) + " items");
        }
    }

    /// Calls `attempt(moved)` until at least `needed` items have been moved, and returns how many were.
    template <class Attempt>
    std::size_t move(std::size_t needed, deadline limit, bool may_wait, Attempt attempt) {
        host_waits::note_use_of_channel();
        std::size_t moved = 0;
        for (bool is_in_time = true; moved < needed; is_in_time = limit.left() != 0) {
            std::unique_lock<std::mutex> lock(mutex_);
            if (items().direction() == flow::to_device && may_wait) last_runtime().make_way_for_message();
            if (const std::size_t more = attempt(moved); more != 0) {
                moved += more;
                wake_device();
                continue;
            }
            const host_end::snapshot seen = end_.take_snapshot();
            if (end_.is_over()) break;
            look_for_fault();
            lock.unlock();
            if (!may_wait || !is_in_time) break;
            const poll_pace waited;
            while (!end_.has_changed(seen) && limit.left() != 0 && waited.so_far() < query_period)
                waited.rest(limit);
        }
        return moved;
    }

    /// The senders draw their tickets on the device, so only the device can stop them. A sender that runs out
    /// of room does it too, which serves a kernel that leaves no room for a worker.
    void await_limit(std::unique_lock<std::mutex>& lock, source_location where) try {
        const channel_order order{port_, channel_order::close, nullptr};
        if (end_.has_limit() || last_runtime().dispatch().has_failed()) return;
        if (last_runtime().dispatch().is_over()) return run_in_kernel(order);
        thread_record& closer = run_on_device(order, where);
        const scope_exit let_go([&] { detach(closer); });
        lock.unlock();
        while (!end_.has_limit() && !await(closer, deadline::after(std::chrono::milliseconds(1)))) {
        }
    } catch (const error&) {
        // After a fault nothing more can be sent, and the next wait throws.
        if (!lock.owns_lock()) lock.lock();
        if (!has_device_faulted()) throw;
    }

    /// A call has just failed. After a fault no lane can touch the ring, and every further call fails too.
    /// The runtime does not learn of a fault while its scheduler is down.
    bool has_device_faulted() const noexcept try {
        if (last_runtime().dispatch().has_failed()) return true;
        const relaxed_capture capture;
        const on_device scope(last_runtime().device());
        is_ready(backend::look_for_fault(backend::make_private_stream(false).get()), "a kernel");
        return false;
    } catch (const error& failure) {
        return failure.code() != hipErrorOutOfMemory;
    } catch (const std::exception&) {
        return false;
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

    /// After a shutdown a thread would take all of the runtime's memory again.
    void run_in_kernel(const channel_order& order) const {
        const relaxed_capture capture;
        const on_device scope(last_runtime().device());
        const backend::private_stream stream = backend::make_private_stream(false);
        launch(carry_out, dim3(1), dim3(1), 0, stream.get(), order);
        HIPTHREADS_CHECK(hipStreamSynchronize(stream.get()));
    }

    /// The thread that this makes also brings a scheduler back that has left.
    void wake_device() noexcept try {
        // This must follow the write of the tally. No test sees the order, since the host's loads are the
        // CPU's own, and x86 has only one kind.
        const u64 sleeps = __atomic_load_n(&items().words().sleeps, __ATOMIC_SEQ_CST);
        if (std::exchange(answered_sleeps_, sleeps) == sleeps) return;
        detach(run_on_device(channel_waker{&items().words().moved}, source_location::current()));
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
        // The call has had its effect. The sweep finds the waiter, and a failure is thrown by the next wait.
    }

    bool ask_device(channel_order::action what, source_location where) {
        const std::lock_guard<std::mutex> lock(mutex_);
        auto* const is_closed = static_cast<bool*>(pinned_.data);
        join(run_on_device(channel_order{port_, what, is_closed}, where));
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

    /// It is the ring if the host uses that, and else has room for the device's answer.
    pinned_block pinned_;
    device_buffer<char> on_device_;
    host_end end_;
    channel_ends ends_{};
    port port_;

    std::mutex mutex_;
    runtime_user later_;
    std::unique_ptr<thread_record, record_releaser> destroyer_;
    u64 answered_sleeps_ = 0;
    std::chrono::steady_clock::time_point next_look_ = std::chrono::steady_clock::now() + query_period;
};

namespace {

host::channel_state& usable(host::channel_state* channel) {
    if (channel == nullptr) throw std::logic_error("hipThreads: this channel was moved from");
    refuse_in_forked_child();
    return *channel;
}

}  // namespace

host::channel_state* host::make_channel(std::size_t capacity, std::size_t item_size, flow direction) {
    return new channel_state(capacity, item_size, direction);
}

void host::destroy(channel_state* dying) noexcept {
    if (dying == nullptr || is_forked_child()) return;
    release_dying_channels(deadline::after(std::chrono::seconds(0)));
    const auto try_to_release = [dying](deadline limit) {
        return dying->try_to_cut_off_ports(limit) && (delete dying, true);
    };
    // The GPU may have no room for a worker until the caller has gone on.
    if (!try_to_release(deadline::after(std::chrono::seconds(2)))) keep_dying_channel(try_to_release);
}

const port& host::port_of(channel_state* channel) { return usable(channel).device_port(); }

std::size_t host::send(channel_state* channel, const void* values, std::size_t count, bool may_wait) {
    return usable(channel).send(values, count, may_wait);
}

std::size_t host::receive(channel_state* channel, void* values, std::size_t most, deadline limit,
                          bool may_wait) {
    return usable(channel).receive(values, most, limit, may_wait);
}

void host::close(channel_state* channel, source_location where) {
    if (!is_forked_child()) usable(channel).close(where);
}

bool host::closed(channel_state* channel, source_location where) { return usable(channel).closed(where); }

}  // namespace hipthreads::detail
