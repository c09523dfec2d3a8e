// Users get these names from <hip/thread>.
#pragma once

#include <hip/__host/guards.h>
#include <hip/__thread/stop_token.h>
#include <hip/__thread/wthread.h>

namespace hipthreads {
namespace detail {

/// Passes a stop token to a callable that takes one. Only the device can tell: nvcc hides a lambda's
/// parameters from the host.
struct stop_role {
    stop_state* state;      ///< A spawn on the device sets it, with a reference for the thread.
    stop_channel* channel;  ///< A spawn on the host sets it.

    template <bool MayBeWide, class Call> __device__ void run(Call& call) {
        if constexpr (Call::template accepts<stop_token>) {
            const lane_mask fibers = low_bits(MayBeWide ? this_worker().width : 1);
            if (threadIdx.x == 0 && state == nullptr)
                state = stop_state::make(this_worker_thread().made_at, channel);
            sync_fibers(fibers);
            call.template call<MayBeWide>(stop_token(state));
            sync_fibers(fibers);
            if (threadIdx.x == 0) state->release();
        } else {
            if (threadIdx.x == 0 && state != nullptr) state->release();
            if (threadIdx.x == 0 && state == nullptr)
                store<order::relaxed, scope::system>(channel->is_left, 1);
            platform::reconverge();
            call.template call<MayBeWide>();
        }
    }
};

}  // namespace detail

/// A wthread that is asked to stop, and is then joined, when its handle is destroyed.
///
/// The host and threads may use it, as they do a wthread. The members of the same name report the same
/// misuse, and throw the same exceptions.
class jthread {
    using place = detail::source_location;

public:
    /// Identifies a fiber of a thread.
    using id = wthread::id;

    /// Makes a handle with no thread.
    constexpr jthread() = default;

    /// \{
    /// Starts a thread as the constructors of wthread do. If `fn` takes a stop_token before the arguments, it
    /// gets that of this thread.
    template <class... Args>
    __host__
    __device__ explicit jthread(const detail::same_as<detail::located_callable<jthread, Args...>>& fn,
                                Args&&... args) {
        fn.start(*this, {}, std::forward<Args>(args)...);
    }

    template <class Fn, class... Args>
    __host__ __device__ explicit jthread(detail::located_width width, Fn&& fn, Args&&... args) {
        start<true>({}, width, std::forward<Fn>(fn), std::forward<Args>(args)...);
    }

    template <class... Args>
    __host__
    __device__ explicit jthread(start_order order,
                                const detail::same_as<detail::located_callable<jthread, Args...>>& fn,
                                Args&&... args) {
        fn.start(*this, order, std::forward<Args>(args)...);
    }

    template <class Fn, class... Args>
    __host__
    __device__ explicit jthread(start_order order, detail::located_width width, Fn&& fn, Args&&... args) {
        start<true>(order, width, std::forward<Fn>(fn), std::forward<Args>(args)...);
    }
    /// \}

    /// Takes over the thread of `other`, which is then not joinable.
    __host__ __device__ jthread(jthread&& other) noexcept { swap(other); }
    jthread(const jthread&) = delete;
    jthread& operator=(const jthread&) = delete;

    /// Takes over the thread of `other`. If this handle had a thread, it asks that to stop and joins it.
    __host__ __device__ jthread& operator=(jthread&& other) noexcept {
        jthread old(std::move(other));
        swap(old);
        return *this;
    }

    /// Asks the thread to stop and joins it, if there is one. On the host it prints a failure on stderr
    /// instead of throwing it.
    // NOLINTNEXTLINE(bugprone-exception-escape): only the device's path joins, and that cannot throw
    __host__ __device__ ~jthread() { HIPTHREADS_BY_SIDE((finish_on_device();), (finish_on_host();)) }

    /// Asks the thread to stop, and returns true if this was the first request.
    ///
    /// From the host it works until the thread is joined, and the thread's tokens see the request at once. If
    /// there are callbacks, the host waits for a short thread that runs them, and that needs a free worker.
    __host__ __device__ bool request_stop() noexcept {
        HIPTHREADS_BY_SIDE((return stop_.state != nullptr && stop_.state->request(place::current());),
                           (return close_channel(true);))
    }

    /// Returns a source that can ask the thread to stop. Only device code may call it.
    [[nodiscard]] __device__ stop_source get_stop_source() noexcept { return stop_source(stop_.state); }

    /// Returns the thread's stop token. Only device code may call it.
    [[nodiscard]] __device__ stop_token get_stop_token() const noexcept { return stop_token(stop_.state); }

    /// Returns whether the handle has a thread.
    __host__ __device__ bool joinable() const noexcept { return thread_.joinable(); }

    /// Waits for the thread to end, as wthread::join() does. It does not ask the thread to stop.
    __host__ __device__ void join(place where = place::current()) {
        HIPTHREADS_BY_SIDE((thread_.join(where);), (join_on_host(where);))
    }

    /// Makes the later work on `stream` wait for the thread, as wthread::join_on() does. Only the host may
    /// call it.
    void join_on(hipStream_t stream, place where = place::current()) { thread_.join_on(stream, where); }

    /// Lets the thread run on by itself. The handle can still ask it to stop.
    __host__ __device__ void detach(place where = place::current()) { thread_.detach(where); }

    /// \{
    /// Returns the id of fiber 0 or of that fiber, as wthread::get_id() does.
    __host__ __device__ id get_id() const noexcept { return thread_.get_id(); }
    __host__ __device__ id get_id(unsigned fiber, place where = place::current()) const {
        return thread_.get_id(fiber, where);
    }
    /// \}

    /// Exchanges the threads of the two handles.
    __host__ __device__ void swap(jthread& other) noexcept {
        thread_.swap(other.thread_);
        detail::swap_values(stop_, other.stop_);
    }

    /// \{
    /// Returns what the member of wthread with the same name does.
    __host__ __device__ static constexpr unsigned max_width() noexcept { return wthread::max_width(); }
    __host__ __device__ static unsigned native_width() { return wthread::native_width(); }
    __host__ __device__ static unsigned hardware_concurrency() noexcept {
        return wthread::hardware_concurrency();
    }
    /// \}

private:
    template <class, class...> friend class detail::located_callable;

    /// A joined handle must hold nothing that a reset of the device would free, also if the join has thrown.
    void join_on_host(place where) {
        const bool was_joinable = joinable();
        const scope_exit let_go([&] {
            if (was_joinable) close_channel(false);
        });
        thread_.join(where);
    }

    template <bool MayBeWide, class Fn, class... Args>
    HIPTHREADS_PER_MODULE __host__ __device__ void start(start_order order, detail::located_width width,
                                                         Fn&& fn, Args&&... args) {
        struct undo_if_not_started {
            jthread& self;
            __host__ __device__ ~undo_if_not_started() {
                if (!self.joinable()) self.unmake_stop_state();
            }
        };
        HIPTHREADS_BY_SIDE((stop_.state = detail::stop_state::make(width.where); stop_.state->retain();),
                           (stop_.channel = &detail::host::open_stop_channel();))
        const undo_if_not_started undo{*this};
        thread_.record_ = detail::spawn<MayBeWide>({order}, stop_, width, std::forward<Fn>(fn),
                                                   std::forward<Args>(args)...);
    }

    __host__ __device__ void unmake_stop_state() {
        HIPTHREADS_BY_SIDE((stop_.state->release(); detail::take(stop_.state)->release();),
                           (detail::host::release(*detail::take(stop_.channel));))
    }

    /// Returns false if there is no channel, or no longer one.
    bool close_channel(bool requests_stop) noexcept {
        // Several host threads may request a stop at once. Each already comes after the constructor.
        detail::stop_channel* const channel = __atomic_exchange_n(&stop_.channel, nullptr, __ATOMIC_RELAXED);
        if (channel != nullptr) detail::host::close_stop_channel(*channel, requests_stop);
        return channel != nullptr;
    }

    void finish_on_host() noexcept {
        close_channel(joinable());
        if (joinable()) detail::host::join_quietly(*detail::take(thread_.record_));
    }

    __device__ void finish_on_device() {
        if (joinable()) {
            const place where = thread_.record_->made_at;
            request_stop();
            join(where);
            if (joinable()) detach(where);  // The join was skipped as misuse.
        }
        if (stop_.state == nullptr) return;
        stop_.state->remove_source();
        stop_.state->release();
    }

    wthread thread_;
    detail::stop_role stop_{};
};

/// Exchanges the threads of two handles. The host and threads may call it.
__host__ __device__ inline void swap(jthread& a, jthread& b) noexcept { a.swap(b); }

}  // namespace hipthreads
