// Users get these names from <hip/future>.
#pragma once

#include <hip/__future/shared_state.h>

namespace hipthreads {

/// This is the standard's type, which says whether a result is ready.
using std::future_status;

template <class T> class shared_future;

namespace detail {

template <class T> class basic_future {
public:
    /// Returns whether this object has a shared state, in which there is or will be a result.
    __host__ __device__ bool valid() const noexcept { return state_.get() != nullptr; }

    /// Waits until the result is ready.
    __host__ __device__ void wait(source_location where = source_location::current()) const {
        wait_by(deadline::never(), where);
    }

    /// \{
    /// Waits until the result is ready or the time runs out, and returns `future_status::ready` or
    /// `future_status::timeout`.
    template <class Duration>
    __host__ __device__ future_status wait_for(const Duration& duration,
                                               source_location where = source_location::current()) const {
        return wait_by(deadline::after(duration), where);
    }

    template <class TimePoint>
    __host__ __device__ future_status wait_until(const TimePoint& time,
                                                 source_location where = source_location::current()) const {
        const auto is_ready = [&](deadline limit) { return state_->wait(limit, where); };
        return state_.expect_state(where) && detail::try_until(time, is_ready) ? future_status::ready
                                                                               : future_status::timeout;
    }
    /// \}

protected:
    constexpr basic_future() = default;
    __host__ __device__ explicit basic_future(state_pointer<T> state) noexcept : state_(std::move(state)) {}

    /// It returns false only for a void result, in test mode.
    __host__ __device__ bool can_get(source_location where) const {
        return state_.expect_state(where, std::is_void_v<T>);
    }

    state_pointer<T> state_;

private:
    __host__ __device__ future_status wait_by(deadline limit, source_location where) const {
        return state_.expect_state(where) && state_->wait(limit, where) ? future_status::ready
                                                                        : future_status::timeout;
    }
};

}  // namespace detail

/// The result of async(), a promise or a packaged_task, which can be taken once.
///
/// A future from the host's async() stays on the host. All others are for threads and kernels, and any set of
/// lanes may each use one of their own. The last future of an async() waits for its thread when it is
/// destroyed.
///
/// Waiting or getting without a shared state is misuse::invalid_future_state on the device, and throws
/// `std::future_error` on the host. The host gets hip::error if the thread was lost to a trap or a fault.
template <class T> class future : public detail::basic_future<T> {
    using place = detail::source_location;

public:
    /// Makes a future with no shared state.
    constexpr future() = default;

    /// \private Only the library gives a future its state.
    __host__ __device__ explicit future(detail::state_pointer<T> state) noexcept
        : detail::basic_future<T>(std::move(state)) {}

    /// \{
    /// Takes over the shared state of the other future, which is then not valid.
    future(future&&) noexcept = default;
    future& operator=(future&&) noexcept = default;
    /// \}

    /// Waits for the result and returns it. Afterwards the future is not valid.
    ///
    /// A thread may run the function of async() itself here, if that has not started. It reports
    /// misuse::broken_promise if the promise was destroyed with no value, and misuse::private_address if the
    /// result holds the address of another thread's local or `__shared__` variable.
    HIPTHREADS_EITHER_SIDE
    __host__ __device__ T get(place where = place::current()) {
        [[maybe_unused]] const bool has_state = this->can_get(where);
        if constexpr (std::is_void_v<T>) {
            if (!has_state) return;
        }
        const detail::state_pointer<T> state = std::move(this->state_);
        return state->value(where).take();
    }

    /// Moves the shared state to a shared_future, and returns that.
    __host__ __device__ shared_future<T> share() noexcept { return shared_future<T>(std::move(*this)); }

private:
    friend shared_future<T>;
};

/// A future that can be copied, and whose result can be read any number of times.
///
/// It has the same callers as a future, and reports and throws as that does.
template <class T> class shared_future : public detail::basic_future<T> {
    using place = detail::source_location;
    using reference = std::conditional_t<std::is_void_v<T>, void, std::add_lvalue_reference_t<const T>>;

public:
    /// Makes a future with no shared state.
    constexpr shared_future() = default;

    /// Takes over the shared state of `other`, which is then not valid.
    __host__ __device__ shared_future(future<T>&& other) noexcept
        : detail::basic_future<T>(std::move(other.state_)) {
        if (this->valid()) this->state_->allow_sharing();
    }

    /// Waits for the result, and returns a constant reference to it. It reports what future::get() does.
    __host__ __device__ reference get(place where = place::current()) const {
        [[maybe_unused]] const bool has_state = this->can_get(where);
        if constexpr (std::is_void_v<T>) {
            if (!has_state) return;
        }
        return this->state_->value(where).get();
    }
};

}  // namespace hipthreads
