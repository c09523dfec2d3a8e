// Users get these names from <hip/future>.
#pragma once

#include <hip/__future/promise.h>

namespace hipthreads {

/// A packaged_task exists only for a function type, such as `int(float)`.
template <class Signature> class packaged_task;

/// A function whose result goes to a future.
///
/// Threads and kernels may use it, and any set of lanes may each use one of their own. The function is kept
/// in thread storage, so the task can be moved to another thread. To call, reset or get the future of a task
/// that is not valid is misuse::invalid_future_state.
template <class Result, class... Args> class packaged_task<Result(Args...)> {
    using place = detail::source_location;
    template <class Fn>
    struct if_callable : std::enable_if<!std::is_same_v<std::decay_t<Fn>, packaged_task>> {};

public:
    /// Makes a task that is not valid.
    __device__ packaged_task() noexcept : promise_(nullptr) {}

    /// Makes a task that will call `fn`. Reports misuse::out_of_resources if thread storage is used up.
    template <class Fn, class = typename if_callable<Fn>::type>
    __device__ explicit packaged_task(Fn&& fn, place where = place::current()) : promise_(where) {
        using stored = callable<std::decay_t<Fn>>;
        void* const memory = detail::device::allocate(detail::reserved_size<stored>(), where);
        auto* const made = ::new (detail::platform::clear_for_doubtful<stored, std::decay_t<Fn>>(memory))
            stored{{stored::call, stored::destroy, {}, where}, std::forward<Fn>(fn)};
        made->callers = detail::reach::of_stored<std::decay_t<Fn>>(made->fn);
        callable_ = made;
    }

    /// \{
    /// Takes over the function and shared state of `other`, which is then not valid.
    __device__ packaged_task(packaged_task&& other) noexcept : packaged_task() { swap(other); }

    __device__ packaged_task& operator=(packaged_task&& other) noexcept {
        packaged_task old(std::move(other));
        swap(old);
        return *this;
    }
    /// \}

    /// Destroys the function. If it was never called, future::get() reports misuse::broken_promise.
    __device__ ~packaged_task() {
        if (valid()) callable_->destroy_callable(*callable_);
    }

    /// Returns whether the task has a function and a shared state.
    __device__ bool valid() const noexcept { return callable_ != nullptr; }

    /// Returns the future of the result. A second call is misuse::invalid_future_state.
    __device__ future<Result> get_future(place where = place::current()) {
        return promise_.get_future(where);
    }

    /// Calls the function, and makes its result ready.
    ///
    /// A second call without a reset() is misuse::invalid_future_state. It reports misuse::private_address if
    /// the function refers to a local or `__shared__` variable that the caller cannot reach.
    __device__ void operator()(Args... args, place where = place::current()) {
        run(false, where, std::forward<Args>(args)...);
    }

    /// Calls the function as the call operator does, but makes the result ready only when the calling thread
    /// ends. In a kernel it reports misuse::no_runtime.
    __device__ void make_ready_at_thread_exit(Args... args, place where = place::current()) {
        run(true, where, std::forward<Args>(args)...);
    }

    /// Abandons the shared state, and makes a new one for the same function.
    __device__ void reset(place where = place::current()) {
        if (detail::expect(valid(), misuse::invalid_future_state,
                           "this task has no callable to reset; check valid()", where)) {
            promise_ = detail::basic_promise<Result>(where);
        }
    }

    /// Exchanges the functions and shared states of the two tasks.
    __device__ void swap(packaged_task& other) noexcept {
        promise_.swap(other.promise_);
        detail::swap_values(callable_, other.callable_);
    }

private:
    struct any_callable {
        Result (*call_callable)(any_callable&, Args&&...);
        void (*destroy_callable)(any_callable&);
        detail::reach callers;
        place made_at;
    };

    template <class Fn> struct callable : any_callable {
        Fn fn;

        __device__ static Result call(any_callable& self, Args&&... args) {
            auto& own = static_cast<callable&>(self);
            return static_cast<Result>(detail::invoke(own.fn, std::forward<Args>(args)...));
        }

        __device__ static void destroy(any_callable& self) {
            static_cast<callable&>(self).~callable();
            detail::device::deallocate(&self, detail::reserved_size<callable>());
        }
    };

    __device__ void run(bool at_thread_exit, place where, Args&&... args) {
        if (valid() &&
            !detail::expect(callable_->callers.admits_caller(callable_->made_at), misuse::private_address,
                            "another thread runs the task made here, and cannot reach the local or "
                            "__shared__ variable that it refers to; keep the variable in global memory",
                            callable_->made_at)) {
            return;
        }
        const auto call = [&]() -> Result {
            return callable_->call_callable(*callable_, std::forward<Args>(args)...);
        };
        promise_.set_result(call, at_thread_exit, where);
    }

    detail::basic_promise<Result> promise_;
    any_callable* callable_ = nullptr;
};

namespace detail {

// The deduction guide uses these overloads.
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is no expression
#define HIPTHREADS_SIGNATURE_OF(qualifiers)             \
    template <class Result, class Class, class... Args> \
    __host__ __device__ auto signature_of(Result (Class::*)(Args...) qualifiers)->Result (*)(Args...);
HIPTHREADS_SIGNATURE_OF()
HIPTHREADS_SIGNATURE_OF(const)
HIPTHREADS_SIGNATURE_OF(volatile)
HIPTHREADS_SIGNATURE_OF(const volatile)
HIPTHREADS_SIGNATURE_OF(&)
HIPTHREADS_SIGNATURE_OF(const&)
HIPTHREADS_SIGNATURE_OF(volatile&)
HIPTHREADS_SIGNATURE_OF(const volatile&)
#undef HIPTHREADS_SIGNATURE_OF
// NOLINTEND(bugprone-macro-parentheses)
/// Of a static call operator.
template <class Result, class... Args>
__host__ __device__ auto signature_of(Result (*)(Args...)) -> Result (*)(Args...);

}  // namespace detail

template <class Result, class... Args>
HIPTHREADS_GUIDE packaged_task(Result (*)(Args...)) -> packaged_task<Result(Args...)>;
template <class Fn>
HIPTHREADS_GUIDE packaged_task(Fn)
    -> packaged_task<std::remove_pointer_t<decltype(detail::signature_of(&Fn::operator()))>>;

/// Exchanges two tasks. Threads and kernels may call it, from any set of lanes.
template <class Signature>
__device__ void swap(packaged_task<Signature>& a, packaged_task<Signature>& b) noexcept {
    a.swap(b);
}

}  // namespace hipthreads
