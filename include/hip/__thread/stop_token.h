// Users get these names from <hip/stop_token>.
#pragma once

#include <hip/__sync/condition_variable.h>
#include <hip/__thread/stop_state.h>
#include <hip/__wait/private_address.h>

namespace hipthreads {

/// Tells whether a stop has been requested, by a stop_source or through a jthread.
///
/// Threads and kernels may use it, from any set of lanes.
class stop_token {
public:
    /// Makes a token for which no stop is possible.
    stop_token() = default;

    /// \private Adds a reference to `state`, which may be null.
    __device__ explicit stop_token(detail::stop_state* state) noexcept : state_(state) {
        if (state_ != nullptr) state_->retain();
    }

    /// \{
    /// Makes this token see the same requests as `other`. After a move, no stop is possible for `other`.
    __device__ stop_token(const stop_token& other) noexcept : stop_token(other.state_) {}
    __device__ stop_token(stop_token&& other) noexcept : state_(detail::take(other.state_)) {}

    __device__ stop_token& operator=(stop_token other) noexcept {
        swap(other);
        return *this;
    }
    /// \}

    /// Frees the stop state if nothing else refers to it.
    __device__ ~stop_token() {
        if (state_ != nullptr) state_->release();
    }

    /// Returns whether a stop has been requested.
    [[nodiscard]] __device__ bool stop_requested() const noexcept {
        return state_ != nullptr && state_->is_requested();
    }

    /// Returns whether a stop has been requested, or still can be.
    [[nodiscard]] __device__ bool stop_possible() const noexcept {
        return state_ != nullptr && state_->is_possible();
    }

    /// \{
    /// Exchanges two tokens.
    __device__ void swap(stop_token& other) noexcept { detail::swap_values(state_, other.state_); }
    __device__ friend void swap(stop_token& a, stop_token& b) noexcept { a.swap(b); }
    /// \}

    /// \{
    /// Compares two tokens. They are equal if they have the same stop state, or none.
    __device__ friend bool operator==(const stop_token& a, const stop_token& b) noexcept {
        return a.state_ == b.state_;
    }
    __device__ friend bool operator!=(const stop_token& a, const stop_token& b) noexcept { return !(a == b); }
    /// \}

private:
    friend class stop_source;
    template <class> friend class stop_callback;
    friend detail::stop_link<stop_token>;

    detail::stop_state* state_ = nullptr;
};

/// This is the type of hip::nostopstate.
struct nostopstate_t {
    /// Makes the tag.
    explicit nostopstate_t() = default;
};

/// This tag makes a stop_source that has no stop state.
inline constexpr nostopstate_t nostopstate{};

/// Requests a stop, which its tokens then see.
///
/// Threads and kernels may use it, from any set of lanes.
class stop_source {
    using place = detail::source_location;

public:
    /// Makes a source with a new stop state, in thread storage. Reports misuse::out_of_resources if that is
    /// used up.
    __device__ stop_source(place where = place::current()) {
        token_.state_ = detail::stop_state::make(where);
    }

    /// Makes a source with no stop state.
    __device__ explicit stop_source(nostopstate_t /*tag*/) noexcept {}

    /// \private Adds a source to `state`, which may be null.
    __device__ explicit stop_source(detail::stop_state* state) noexcept : token_(state) {
        if (state != nullptr) state->add_source();
    }

    /// \{
    /// Gives this source the stop state of `other`. After a move, `other` has none.
    __device__ stop_source(const stop_source& other) noexcept : stop_source(other.token_.state_) {}
    __device__ stop_source(stop_source&& other) noexcept { swap(other); }

    __device__ stop_source& operator=(stop_source other) noexcept {
        swap(other);
        return *this;
    }
    /// \}

    /// Lets go of the stop state, without requesting a stop.
    __device__ ~stop_source() {
        if (stop_possible()) token_.state_->remove_source();
    }

    /// Requests a stop. The first request runs the callbacks, in the calling lane, and returns true.
    __device__ bool request_stop() const noexcept {
        return stop_possible() && token_.state_->request(place::current());
    }

    /// Returns a token that sees this source's request.
    [[nodiscard]] __device__ stop_token get_token() const noexcept { return token_; }

    /// Returns whether a stop has been requested.
    [[nodiscard]] __device__ bool stop_requested() const noexcept { return token_.stop_requested(); }

    /// Returns whether this source has a stop state.
    [[nodiscard]] __device__ bool stop_possible() const noexcept { return token_.state_ != nullptr; }

    /// \{
    /// Exchanges two sources.
    __device__ void swap(stop_source& other) noexcept { token_.swap(other.token_); }
    __device__ friend void swap(stop_source& a, stop_source& b) noexcept { a.swap(b); }
    /// \}

    /// \{
    /// Compares two sources. They are equal if they have the same stop state, or none.
    __device__ friend bool operator==(const stop_source& a, const stop_source& b) noexcept {
        return a.token_ == b.token_;
    }
    __device__ friend bool operator!=(const stop_source& a, const stop_source& b) noexcept {
        return !(a == b);
    }
    /// \}

private:
    stop_token token_;
};

/// Calls a function if a stop is requested while this object lives.
///
/// Threads and kernels may use it, from any set of lanes. The callback runs in the lane that requests the
/// stop. If it refers to a local or `__shared__` variable that this lane cannot reach, that is
/// misuse::private_address.
template <class Callback> class stop_callback {
    using place = detail::source_location;
    template <class Given> struct if_constructible : detail::if_constructible<Callback, Given> {};

public:
    /// This is the type of the function.
    using callback_type = Callback;

    /// Registers `callback` with `token`, or calls it at once if the stop has been requested already. Reports
    /// misuse::out_of_resources if thread storage is used up.
    template <class Given, class = typename if_constructible<Given>::type>
    __device__ explicit stop_callback(
        stop_token token, Given&& callback,
        place where = place::current()) noexcept(std::is_nothrow_constructible_v<Callback, Given>)
        : token_(std::move(token)) {
        if (!token_.stop_possible()) return;
        void* const memory = detail::platform::clear_for_doubtful<listener, Callback>(
            detail::device::allocate(detail::reserved_size<listener>(), where));
        if constexpr (std::is_class_v<Callback> && !std::is_same_v<std::decay_t<Given>, Callback> &&
                      std::is_move_constructible_v<Callback>) {
            // Through a local, as in result_slot: a conversion function returns its result.
            Callback converted(std::forward<Given>(callback));
            listener_ = ::new (memory) listener(std::move(converted), where);
        } else {
            listener_ = ::new (memory) listener(std::forward<Given>(callback), where);
        }
        if (token_.state_->add(*listener_, where)) return;
        listener& too_late = *detail::take(listener_);
        call({}, too_late);
        destroy({}, too_late);
    }

    stop_callback(const stop_callback&) = delete;
    stop_callback& operator=(const stop_callback&) = delete;

    /// Removes the callback. If another lane is running it, this waits until it has returned. One that has
    /// not begun is never called, even if the token already shows the request.
    __device__ ~stop_callback() {
        if (listener_ != nullptr) token_.state_->remove(*listener_, listener_->made_at);
    }

private:
    struct listener : detail::stop_listener {
        template <class Given>
        __device__ listener(Given&& given, place where)
            : stop_listener{nullptr, nullptr, stop_callback::call, stop_callback::destroy, listed},
              callback(std::forward<Given>(given)),
              made_at(where) {
            callers = detail::reach::of_stored<Callback>(callback);
        }

        Callback callback;
        detail::reach callers;
        place made_at;
    };

    __device__ static void call(detail::signature<2> /*tag*/, detail::stop_listener& base) {
        auto& self = static_cast<listener&>(base);
        if (detail::expect(
                self.callers.admits_caller(self.made_at), misuse::private_address,
                "another thread requested the stop, and cannot reach the local or __shared__ variable that "
                "this callback refers to; keep the variable in global memory",
                self.made_at)) {
            static_cast<void>(static_cast<Callback&&>(self.callback)());
        }
    }

    __device__ static void destroy(detail::signature<3> /*tag*/, detail::stop_listener& base) {
        static_cast<listener&>(base).~listener();
        detail::device::deallocate(&base, detail::reserved_size<listener>());
    }

    stop_token token_;
    listener* listener_ = nullptr;
};

template <class Callback> HIPTHREADS_GUIDE stop_callback(stop_token, Callback) -> stop_callback<Callback>;

template <> class detail::stop_link<stop_token> {
public:
    static constexpr bool may_stop = true;

    /// Only a thread parks. A lane of an ordinary kernel polls its token.
    __device__ stop_link(const stop_token& token, const condition_state& state, source_location where)
        : token_(token),
          callback_(is_in_thread() ? token : stop_token(),
                    rouse{is_local(&state) ? nullptr : &state, requested().word()}, where) {}

    __device__ bool is_requested() const { return token_.stop_requested(); }
    __device__ watch requested() const {
        return token_.state_ != nullptr ? token_.state_->requested() : watch();
    }

private:
    struct rouse {
        __device__ void operator()() const { state != nullptr ? state->rouse() : unpark(stop_word); }

        /// It is null if the condition variable is local. Its waiter then sits under `stop_word`.
        const condition_state* state;
        const void* stop_word;
    };

    const stop_token& token_;
    stop_callback<rouse> callback_;
};

}  // namespace hipthreads
