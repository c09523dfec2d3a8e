// future and shared_future. One from async on the host is used on the host; all others are device code.
#pragma once

#include <hip/__future/shared_state.h>

namespace hipthreads {

using std::future_status;

template <class T> class shared_future;

namespace detail {

template <class T> class basic_future {
public:
    __host__ __device__ bool valid() const noexcept { return state_.get() != nullptr; }

    __host__ __device__ void wait(source_location where = source_location::current()) const {
        wait_by(deadline::never(), where);
    }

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

protected:
    constexpr basic_future() = default;
    __host__ __device__ explicit basic_future(state_pointer<T> state) noexcept : state_(std::move(state)) {}

    /// False only for a void result, in test mode.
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

/// The last future of an async thread waits for that thread on destruction.
template <class T> class future : public detail::basic_future<T> {
    using place = detail::source_location;

public:
    constexpr future() = default;
    __host__ __device__ explicit future(detail::state_pointer<T> state) noexcept
        : detail::basic_future<T>(std::move(state)) {}
    future(future&&) noexcept = default;
    future& operator=(future&&) noexcept = default;

    /// Runs an async thread in place if it has not started. Afterwards the future is not valid.
    HIPTHREADS_EITHER_SIDE
    __host__ __device__ T get(place where = place::current()) {
        [[maybe_unused]] const bool has_state = this->can_get(where);
        if constexpr (std::is_void_v<T>) {
            if (!has_state) return;
        }
        const detail::state_pointer<T> state = std::move(this->state_);
        return state->value(where).take();
    }

    __host__ __device__ shared_future<T> share() noexcept { return shared_future<T>(std::move(*this)); }

private:
    friend shared_future<T>;
};

template <class T> class shared_future : public detail::basic_future<T> {
    using place = detail::source_location;
    using reference = std::conditional_t<std::is_void_v<T>, void, std::add_lvalue_reference_t<const T>>;

public:
    constexpr shared_future() = default;
    __host__ __device__ shared_future(future<T>&& other) noexcept
        : detail::basic_future<T>(std::move(other.state_)) {
        if (this->valid()) this->state_->allow_sharing();
    }

    __host__ __device__ reference get(place where = place::current()) const {
        [[maybe_unused]] const bool has_state = this->can_get(where);
        if constexpr (std::is_void_v<T>) {
            if (!has_state) return;
        }
        return this->state_->value(where).get();
    }
};

}  // namespace hipthreads
