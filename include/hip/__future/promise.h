// Users get these names from <hip/future>.
#pragma once

#include <hip/__future/future.h>

#include <memory>

namespace hipthreads {
namespace detail {

template <class T> class basic_promise {
public:
    /// \private Makes a new shared state.
    __device__ basic_promise(source_location where = source_location::current()) : state_(where) {
        state_->allow_sharing();
    }

    /// \private Makes a promise with no shared state.
    __device__ explicit basic_promise(std::nullptr_t) {}

    /// \{
    /// Takes over the shared state of `other`, which then has none.
    __device__ basic_promise(basic_promise&& other) noexcept { swap(other); }

    __device__ basic_promise& operator=(basic_promise&& other) noexcept {
        basic_promise old(std::move(other));
        swap(old);
        return *this;
    }
    /// \}

    /// Abandons the shared state. A promise may go unkept, as in the standard, and it is future::get() that
    /// then reports misuse::broken_promise.
    __device__ ~basic_promise() {
        if (state_.get() != nullptr) state_->abandon();
    }

    /// Exchanges the shared states of the two promises.
    __device__ void swap(basic_promise& other) noexcept {
        state_pointer<T> mine = std::move(state_);
        state_ = std::move(other.state_);
        other.state_ = std::move(mine);
        swap_values(has_given_future_, other.has_given_future_);
    }

    /// Returns the future of the result. A second call is misuse::invalid_future_state.
    __device__ future<T> get_future(source_location where = source_location::current()) {
        if (!state_.expect_state(where) ||
            !expect(!has_given_future_, misuse::invalid_future_state,
                    "get_future was already called; call it once, and share() the future", where)) {
            return {};
        }
        has_given_future_ = true;
        return future<T>(state_);
    }

    /// \private Stores what `call` returns.
    template <class Call> __device__ void set_result(Call call, bool at_thread_exit, source_location where) {
        if (state_.expect_state(where)) state_->set(call, at_thread_exit, where);
    }

private:
    state_pointer<T> state_;
    bool has_given_future_ = false;
};

}  // namespace detail

/// Sets a result that a future waits for.
///
/// Threads and kernels may use it, and any set of lanes may each use one of their own. To set the result
/// twice, or to use a promise that was moved from, is misuse::invalid_future_state. The device has no
/// exceptions, so there is no `set_exception`.
template <class T> class promise : public detail::basic_promise<T> {
    using place = detail::source_location;

public:
    /// \{
    /// Makes a promise with a new shared state, which is in thread storage whatever the allocator. Reports
    /// misuse::out_of_resources if that storage is used up.
    __device__ promise(place where = place::current()) : detail::basic_promise<T>(where) {}
    template <class Allocator>
    __device__ promise(std::allocator_arg_t /*tag*/, const Allocator& /*unused*/,
                       place where = place::current())
        : promise(where) {}
    /// \}

    /// Stores `value`, and wakes those that wait for it.
    template <class Value = T> __device__ void set_value(Value&& value, place where = place::current()) {
        this->set_result([&]() -> T { return std::forward<Value>(value); }, false, where);
    }

    /// Stores `value`, but makes it ready only when the calling thread ends. In a kernel it reports
    /// misuse::no_runtime.
    template <class Value = T>
    __device__ void set_value_at_thread_exit(Value&& value, place where = place::current()) {
        this->set_result([&]() -> T { return std::forward<Value>(value); }, true, where);
    }
};

/// A promise of no value, which only tells that something has happened. It has the callers and reports the
/// misuse of any other promise.
template <> class promise<void> : public detail::basic_promise<void> {
    using place = detail::source_location;

public:
    /// \{
    /// Makes a promise with a new shared state, which is in thread storage whatever the allocator.
    __device__ promise(place where = place::current()) : detail::basic_promise<void>(where) {}
    template <class Allocator>
    __device__ promise(std::allocator_arg_t /*tag*/, const Allocator& /*unused*/,
                       place where = place::current())
        : promise(where) {}
    /// \}

    /// Makes the future ready, and wakes those that wait for it.
    __device__ void set_value(place where = place::current()) {
        set_result([] {}, false, where);
    }

    /// Makes the future ready when the calling thread ends. In a kernel it reports misuse::no_runtime.
    __device__ void set_value_at_thread_exit(place where = place::current()) {
        set_result([] {}, true, where);
    }
};

/// Exchanges two promises. Threads and kernels may call it, from any set of lanes.
template <class T> __device__ void swap(promise<T>& a, promise<T>& b) noexcept { a.swap(b); }

}  // namespace hipthreads

/// Says that the constructor of a promise takes an allocator, as the standard's does.
template <class T, class Allocator>
struct std::uses_allocator<hipthreads::promise<T>, Allocator> : std::true_type {};
