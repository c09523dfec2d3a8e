// promise, which is device code. There are no exceptions on the device, and so no set_exception.
#pragma once

#include <hip/__future/future.h>

#include <memory>

namespace hipthreads {
namespace detail {

template <class T> class basic_promise {
public:
    __device__ basic_promise(source_location where = source_location::current()) : state_(where) {
        state_->allow_sharing();
    }
    /// With no shared state.
    __device__ explicit basic_promise(std::nullptr_t) {}
    __device__ basic_promise(basic_promise&& other) noexcept { swap(other); }

    __device__ basic_promise& operator=(basic_promise&& other) noexcept {
        basic_promise old(std::move(other));
        swap(old);
        return *this;
    }

    /// A promise may go unkept, as in the standard. It is `get` that then reports broken_promise.
    __device__ ~basic_promise() {
        if (state_.get() != nullptr) state_->abandon();
    }

    __device__ void swap(basic_promise& other) noexcept {
        state_pointer<T> mine = std::move(state_);
        state_ = std::move(other.state_);
        other.state_ = std::move(mine);
        swap_values(has_given_future_, other.has_given_future_);
    }

    __device__ future<T> get_future(source_location where = source_location::current()) {
        if (!state_.expect_state(where) ||
            !expect(!has_given_future_, misuse::invalid_future_state,
                    "get_future was already called; call it once, and share() the future", where)) {
            return {};
        }
        has_given_future_ = true;
        return future<T>(state_);
    }

    /// Stores what `call` returns.
    template <class Call> __device__ void set_result(Call call, bool at_thread_exit, source_location where) {
        if (state_.expect_state(where)) state_->set(call, at_thread_exit, where);
    }

private:
    state_pointer<T> state_;
    bool has_given_future_ = false;
};

}  // namespace detail

template <class T> class promise : public detail::basic_promise<T> {
    using place = detail::source_location;

public:
    __device__ promise(place where = place::current()) : detail::basic_promise<T>(where) {}
    /// The state is in thread storage, whatever the allocator.
    template <class Allocator>
    __device__ promise(std::allocator_arg_t /*tag*/, const Allocator& /*unused*/,
                       place where = place::current())
        : promise(where) {}

    template <class Value = T> __device__ void set_value(Value&& value, place where = place::current()) {
        this->set_result([&]() -> T { return std::forward<Value>(value); }, false, where);
    }

    template <class Value = T>
    __device__ void set_value_at_thread_exit(Value&& value, place where = place::current()) {
        this->set_result([&]() -> T { return std::forward<Value>(value); }, true, where);
    }
};

template <> class promise<void> : public detail::basic_promise<void> {
    using place = detail::source_location;

public:
    __device__ promise(place where = place::current()) : detail::basic_promise<void>(where) {}
    template <class Allocator>
    __device__ promise(std::allocator_arg_t /*tag*/, const Allocator& /*unused*/,
                       place where = place::current())
        : promise(where) {}

    __device__ void set_value(place where = place::current()) {
        set_result([] {}, false, where);
    }
    __device__ void set_value_at_thread_exit(place where = place::current()) {
        set_result([] {}, true, where);
    }
};

template <class T> __device__ void swap(promise<T>& a, promise<T>& b) noexcept { a.swap(b); }

}  // namespace hipthreads

template <class T, class Allocator>
struct std::uses_allocator<hipthreads::promise<T>, Allocator> : std::true_type {};
