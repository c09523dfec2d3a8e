// A future shares this state with its promise, packaged_task or async thread.
#pragma once

#include <hip/__base/invoke.h>
#include <hip/__base/result_slot.h>
#include <hip/__thread/fork_join.h>
#include <hip/__wait/private_address.h>
#include <hip/__wait/wait_word.h>

#include <future>

namespace hipthreads::detail {

/// In pool memory; or in pinned memory if the host called async, and then only the host counts references.
/// An async thread holds no reference, because the last future waits for it.
template <class T> class shared_state : exit_action {
public:
    /// Returns a new state that has one reference.
    __host__ __device__ static shared_state* make([[maybe_unused]] source_location where) {
        HIPTHREADS_BY_SIDE((return ::new (device::allocate(reserved_size<shared_state>(), where))
                                shared_state(where, nullptr);),
                           (device_runtime* runtime = nullptr;
                            void* const memory = host::allocate(reserved_size<shared_state>(), runtime);
                            return ::new (memory) shared_state(where, runtime);))
    }

    __host__ __device__ void retain() {
        HIPTHREADS_BY_SIDE((fetch_add<order::relaxed, scope::device>(references_, 1);),
                           (__atomic_fetch_add(&references_, 1, __ATOMIC_RELAXED);))
    }

    /// By the only owner, before a retain. Until then a release needs no atomic, and so no fence.
    __host__ __device__ void allow_sharing() {
        if (!may_be_shared_) may_be_shared_ = true;
    }

    __host__ __device__ void release() noexcept {
        HIPTHREADS_BY_SIDE(
            (if (is_private_and_over() || let_go()) destroy_on_device();),
            (if (!host::is_forked_child() && __atomic_fetch_sub(&references_, 1, __ATOMIC_ACQ_REL) == 1)
                 destroy_on_host();))
    }

    __host__ __device__ void set_thread(thread_record* thread) { thread_ = thread; }

    /// The async thread stores its value with this, and the thread's end publishes it.
    template <class Call> __device__ void fill(Call&& call) {
        store_value(call);
        status_.bits() = is_claimed | has_value;
    }

    /// A promise sets its result with this.
    template <class Call> __device__ void set(Call&& call, bool at_thread_exit, source_location where) {
        if (!expect(!at_thread_exit || is_in_thread(), misuse::no_runtime,
                    "an ordinary kernel has no thread exit to wait for; set the value at once", where) ||
            !expect(try_to_claim(), misuse::invalid_future_state, "the result is already set; set it once",
                    where)) {
            return;
        }
        store_value(call);
        if (!at_thread_exit) return publish(has_value);
        retain();
        run = publish_and_release;
        this_worker_thread().add(*this);
    }

    /// The promise has gone.
    __device__ void abandon() {
        if (try_to_claim()) publish(broken);
    }

    /// Returns false on a timeout, or if the wait was skipped as misuse.
    __host__ __device__ bool wait(deadline limit, [[maybe_unused]] source_location where) const {
        HIPTHREADS_BY_SIDE((return wait_among_others(limit, where);), (return host::await(*thread_, limit);))
    }

    /// Waits for the value. If there is none, that is reported, and only a void result can go on.
    __host__ __device__ result_slot<T>& value(source_location where) {
        HIPTHREADS_BY_SIDE(
            (const bool is_ready = wait_to_get(where);
             if (!is_ready || is_broken()) report_no_value(is_ready, where); check_reader(where);),
            (wait(deadline::never(), where);))
        return value_;
    }

private:
    using status_word = wait_word<u32>;

    enum : u32 { is_claimed = 2, has_value = 4, broken = 8 };

    static constexpr bool can_hold_address = std::is_compound_v<T>;

    __host__ __device__ shared_state(source_location where, device_runtime* runtime)
        : made_at_(where), runtime_(runtime) {}

    template <class Call> __device__ void store_value(Call& call) {
        value_.fill(call);
        if constexpr (can_hold_address) readers_ = reach::of_stored<T>(value_.get());
    }

    __device__ void check_reader([[maybe_unused]] source_location where) {
        if constexpr (can_hold_address) {
            expect(
                readers_.admits_caller(where), misuse::private_address,
                "this result holds the address of another thread's local or __shared__ variable, which the "
                "caller cannot reach; pass the value, or keep the variable in global memory",
                where);
        }
    }

    __device__ bool is_broken() const { return (platform::load_own(&status_.bits()) & broken) != 0; }
    __device__ bool try_to_claim() { return (status_.set<order::relaxed>(is_claimed) & is_claimed) == 0; }
    __device__ void publish(u32 outcome) { status_word::wake(status_.set<order::release>(outcome), this); }

    /// A promise's state has no thread to join. `release` could join one, and that would seem to be
    /// recursion.
    __device__ static void publish_and_release(exit_action::signature /*tag*/, exit_action* action) {
        auto* const self = static_cast<shared_state*>(action);
        self->publish(has_value);
        if (self->drop_reference()) self->destroy_on_device();
    }

    /// Returns true if that was the last reference.
    __device__ bool drop_reference() {
        return !may_be_shared_ || fetch_sub<order::acq_rel, scope::device>(references_, 1) == 1;
    }

    __device__ bool is_private_and_over() const { return !may_be_shared_ && thread_ == nullptr; }

    __device__ bool wait_to_get(source_location where) {
        if (may_be_shared_ || thread_ == nullptr) return wait_among_others(deadline::never(), where);
        // future::get can have no other waiter to tell, so a join will do, and is cheaper.
        if (!device::join(*thread_, where)) return false;
        thread_ = nullptr;
        return true;
    }

    __device__ HIPTHREADS_OUTLINED bool wait_among_others(deadline limit, source_location where) const {
        if (thread_ != nullptr) return device::await(*thread_, limit, where);
        if (!status_.wait({wait_kind::future, this, where}, limit,
                          {this, watch::differs(status_.bits(), 0, has_value | broken)}))
            return false;
        status_.acquire();
        return true;
    }

    __device__ static void report_no_value(bool was_broken, source_location where) {
        const char* const what = "the promise was destroyed without a value; set one on every path";
        if constexpr (std::is_void_v<T>) {
            if (was_broken) report_misuse(misuse::broken_promise, what, where);
        } else if (was_broken) {
            report_fatal(misuse::broken_promise, what, where);
        } else {
            report_fatal(misuse::invalid_future_state,
                         "the wait was skipped as misuse, so there is no value to return", where);
        }
    }

    /// Returns true if the state is now to be destroyed.
    __device__ HIPTHREADS_OUTLINED bool let_go() {
        if (!drop_reference()) return false;
        if (thread_ == nullptr || device::join(*thread_, made_at_)) return true;
        device::detach(*thread_);  // The join was skipped as misuse. The thread will still write here.
        return false;
    }

    __device__ void destroy_on_device() {
        if ((status_.bits() & has_value) != 0) value_.destroy();
        device::deallocate(this, reserved_size<shared_state>());
    }

    void destroy_on_host() noexcept {
        if (thread_ != nullptr) host::join_quietly(*thread_);
        host::deallocate(this, reserved_size<shared_state>(), *runtime_);
    }

    u32 references_ = 1;
    status_word status_;
    bool may_be_shared_ = false;
    source_location made_at_;
    thread_record* thread_ = nullptr;
    device_runtime* runtime_;  ///< The pinned memory is from this one, if the host made the state.
    std::conditional_t<can_hold_address, reach, result_slot<void>> readers_;
    result_slot<T> value_;
};

/// A counted reference to a shared_state, or none.
template <class T> class state_pointer {
public:
    constexpr state_pointer() = default;
    __host__ __device__ explicit state_pointer(source_location where)
        : state_(shared_state<T>::make(where)) {}
    __host__ __device__ state_pointer(state_pointer&& other) noexcept : state_(detail::take(other.state_)) {}
    __host__ __device__ state_pointer(const state_pointer& other) noexcept : state_(other.state_) {
        if (state_ != nullptr) state_->retain();
    }

    __host__ __device__ state_pointer& operator=(state_pointer other) noexcept {
        detail::swap_values(state_, other.state_);
        return *this;
    }

    __host__ __device__ ~state_pointer() {
        if (state_ != nullptr) state_->release();
    }

    __host__ __device__ shared_state<T>* get() const noexcept { return state_; }
    __host__ __device__ shared_state<T>* operator->() const noexcept { return state_; }

    /// `can_skip` is false for a call that must return a value.
    __host__ __device__ __forceinline__ bool expect_state([[maybe_unused]] source_location where,
                                                          [[maybe_unused]] bool can_skip = true) const {
        if (state_ != nullptr) return true;
        HIPTHREADS_BY_SIDE((report_no_state(where, can_skip); return false;),
                           (throw std::future_error(std::future_errc::no_state);))
    }

private:
    __device__ static void report_no_state(source_location where, bool can_skip) {
        const char* const what =
            "this object has no shared state: it is default-constructed, moved from, or its result was "
            "taken; check valid(), or use shared_future";
        if (!can_skip) report_fatal(misuse::invalid_future_state, what, where);
        report_misuse(misuse::invalid_future_state, what, where);
    }

    shared_state<T>* state_ = nullptr;
};

}  // namespace hipthreads::detail
