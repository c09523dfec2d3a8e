// Users get these names from <hip/thread>.
#pragma once

#include <hip/__thread/id.h>
#include <hip/__thread/spawn.h>

#include <cstdio>
#include <exception>
#include <stdexcept>
#include <system_error>

namespace hipthreads {

class jthread;

/// The handle of a thread that runs on the GPU, as `std::thread` is for one on the host.
///
/// A thread has 1 to native_width() fibers, which are lanes of one wave. The host or a thread may make one,
/// and the handle stays on that side. Any set of fibers may do so, each with a handle of its own. A kernel
/// makes threads through a spawner instead.
///
/// Misuse is reported on the device. On the host it throws or terminates, as with `std::thread`.
class wthread {
    using place = detail::source_location;

public:
    /// Identifies a fiber of a thread, or a lane of a kernel.
    ///
    /// The host, threads and kernels may compare and hash ids, from any set of lanes. The host may also print
    /// one with `<<`.
    using id = detail::thread_id;

    /// Makes a handle with no thread.
    constexpr wthread() = default;

    /// \{
    /// Starts a thread that runs `fn(args...)`.
    ///
    /// The thread has `width` fibers, or else one. They share one copy of `fn`, and each gets its own copy of
    /// the arguments.
    ///
    /// From the host, `fn` is a `__device__` lambda or a function object, and it and the arguments must be
    /// trivially copyable. The thread belongs to the current device, and starts as `order` says, or else
    /// after the work that is on the default stream. The constructor throws `std::length_error` for a bad
    /// width, `std::system_error` if thread storage is used up, and hip::error if the device cannot run
    /// threads.
    ///
    /// On the device, `fn` and the arguments may have any type. The constructor reports misuse::invalid_width
    /// for a bad width, misuse::private_address if it is given the address of a local or `__shared__`
    /// variable, misuse::out_of_resources if storage or the stack is used up, and misuse::no_runtime in a
    /// kernel.
    template <class... Args>
    __host__
    __device__ explicit wthread(const detail::same_as<detail::located_callable<wthread, Args...>>& fn,
                                Args&&... args) {
        fn.start(*this, {}, std::forward<Args>(args)...);
    }

    template <class Fn, class... Args>
    __host__ __device__ explicit wthread(detail::located_width width, Fn&& fn, Args&&... args) {
        start<true>({}, width, std::forward<Fn>(fn), std::forward<Args>(args)...);
    }

    template <class... Args>
    __host__
    __device__ explicit wthread(start_order order,
                                const detail::same_as<detail::located_callable<wthread, Args...>>& fn,
                                Args&&... args) {
        fn.start(*this, order, std::forward<Args>(args)...);
    }

    template <class Fn, class... Args>
    __host__
    __device__ explicit wthread(start_order order, detail::located_width width, Fn&& fn, Args&&... args) {
        start<true>(order, width, std::forward<Fn>(fn), std::forward<Args>(args)...);
    }
    /// \}

    /// Takes over the thread of `other`, which is then not joinable.
    __host__ __device__ wthread(wthread&& other) noexcept : record_(detail::take(other.record_)) {}
    wthread(const wthread&) = delete;
    wthread& operator=(const wthread&) = delete;

    /// Takes over the thread of `other`. If this handle is joinable, that is misuse::assigned_joinable on the
    /// device, and terminates the program on the host.
    __host__ __device__ wthread& operator=(wthread&& other) noexcept {
        if (joinable()) {
            HIPTHREADS_BY_SIDE(
                (detail::report_misuse(misuse::assigned_joinable,
                                       "the thread made here was assigned to while joinable; join or "
                                       "detach it first",
                                       record_->made_at);
                 return *this;),
                (drop_on_host("assigned to");))
        }
        record_ = detail::take(other.record_);
        return *this;
    }

    /// Destroys the handle. If it is joinable, that is misuse::destroyed_joinable on the device. On the host
    /// it then terminates the program, unless the thread was lost to a trap or a fault.
    __host__ __device__ ~wthread() {
        if (!joinable()) return;
        HIPTHREADS_BY_SIDE((drop_on_device();), (drop_on_host("destroyed");))
    }

    /// Returns whether the handle has a thread, which it does until that is joined or detached.
    __host__ __device__ bool joinable() const noexcept { return record_ != nullptr; }

    /// Waits for the thread to end. The caller then sees all that the thread wrote.
    ///
    /// On the device it reports misuse::not_joinable if the handle has no thread, misuse::self_join if that
    /// is the caller, and misuse::deadlock if the wait is part of a cycle.
    ///
    /// On the host it throws `std::system_error` if the handle has no thread. It throws hip::error if the
    /// thread was lost to a trap or a fault, and the handle is then not joinable.
    __host__ __device__ void join(place where = place::current()) {
        if (!expect_joinable(where)) return;
        HIPTHREADS_BY_SIDE((if (detail::device::join(*record_, where)) record_ = nullptr;),
                           (detail::host::join(*detail::take(record_));))
    }

    /// Makes the later work on `stream` wait for the thread, and leaves the handle not joinable.
    ///
    /// Only the host may call it, and it does not wait for the thread. It throws `std::system_error` if the
    /// handle has no thread, and hip::error if the stream is being captured or belongs to another device.
    void join_on(hipStream_t stream, place where = place::current()) {
        if (expect_joinable(where)) detail::host::join_on(record_, stream);
    }

    /// Lets the thread run on without a handle. If there is no thread, that is misuse::not_joinable on the
    /// device, and throws `std::system_error` on the host.
    __host__ __device__ void detach(place where = place::current()) {
        if (!expect_joinable(where)) return;
        detail::thread_record& thread = *detail::take(record_);
        HIPTHREADS_BY_SIDE((detail::device::detach(thread);), (detail::host::detach(thread);))
    }

    /// Returns the id of the thread's fiber 0, or the default id if the handle has no thread.
    __host__ __device__ id get_id() const noexcept { return joinable() ? id(record_->id) : id(); }

    /// Returns the id of that fiber, or the default id if the handle has no thread. A fiber past the thread's
    /// width is misuse::invalid_width on the device, and throws `std::out_of_range` on the host.
    __host__ __device__ id get_id(unsigned fiber, [[maybe_unused]] place where = place::current()) const {
        if (!joinable()) return {};
        if (fiber < record_->width) return id(record_->id | fiber);
        const char* const what = "get_id was given a fiber past the thread's width; count fibers from 0";
        HIPTHREADS_BY_SIDE((detail::report_misuse(misuse::invalid_width, what, where); return {};),
                           (throw std::out_of_range(what);))
    }

    /// Exchanges the threads of the two handles.
    __host__ __device__ void swap(wthread& other) noexcept { detail::swap_values(record_, other.record_); }

    /// Returns 32, which is a width that every GPU accepts.
    __host__ __device__ static constexpr unsigned max_width() noexcept { return 32; }

    /// Returns the wave size of the current device, which is the largest width that it accepts.
    __host__ __device__ static unsigned native_width() {
        HIPTHREADS_BY_SIDE((return detail::platform::wave_size();), (return detail::host::native_width();))
    }

    /// Returns how many threads can run at once on the current device.
    ///
    /// Any number more may wait. If none can run, the host prints why and returns 1, and making a thread
    /// throws.
    __host__ __device__ static unsigned hardware_concurrency() noexcept {
        HIPTHREADS_BY_SIDE((return detail::device::hardware_concurrency();),
                           (return detail::host::hardware_concurrency();))
    }

private:
    template <class, class...> friend class detail::located_callable;
    friend jthread;

    template <bool MayBeWide, class Fn, class... Args>
    __host__ __device__ void start(start_order order, detail::located_width width, Fn&& fn, Args&&... args) {
        record_ = detail::spawn<MayBeWide>({order}, detail::plain_role{}, width, std::forward<Fn>(fn),
                                           std::forward<Args>(args)...);
    }

    __host__ __device__ bool expect_joinable([[maybe_unused]] place where) const {
        if (joinable()) return true;
        const char* const what =
            "this handle has no thread; join or detach once, and check joinable() if in doubt";
        HIPTHREADS_BY_SIDE(
            (detail::report_misuse(misuse::not_joinable, what, where); return false;),
            (throw std::system_error(std::make_error_code(std::errc::invalid_argument), what);))
    }

    __device__ void drop_on_device() {
        detail::report_misuse(
            misuse::destroyed_joinable,
            "the thread made here was destroyed while joinable; join or detach it, or use hip::jthread",
            record_->made_at);
        detail::device::detach(*record_);
    }

    void drop_on_host(const char* how) noexcept {
        // After a failure the thread is gone, and the exception that says why may be on its way up.
        if (detail::host::has_failed(*record_)) return detail::host::release(*record_);
        std::fprintf(stderr,
                     "hipThreads: the thread made at %s:%u was %s while joinable; join or detach it first\n",
                     record_->made_at.file, record_->made_at.line, how);
        std::terminate();
    }

    detail::thread_record* record_ = nullptr;
};

/// This is the standard's name for a wthread.
using thread = wthread;

/// Waits for the current device's threads, and gives back the memory and limits that their runtime took.
///
/// Only the host may call it. The next thread starts the runtime afresh. Handles and futures on the host stay
/// valid, but promises, futures and stop states that threads left in global memory do not.
///
/// It throws `std::logic_error` while a thread_group that has given out a spawner exists, and hip::error if a
/// HIP call fails.
HIPTHREADS_PER_MODULE inline void shutdown() { detail::host::shut_down(); }

/// Lists the live threads by their state and source line, on stderr and in the file `HIPTHREADS_LOG`.
///
/// Only the host may call it. The threads go on meanwhile, so the counts of busy ones are approximate.
HIPTHREADS_PER_MODULE inline void print_threads() { detail::host::print_threads(); }

/// Sets from code what the environment's variables set, for the calling program or shared library.
///
/// Only the host may call it. A variable that is set wins, and each call replaces the options of the last. It
/// throws `std::logic_error` unless it comes before the first thread or after shutdown(), and
/// `std::invalid_argument` for a value that is out of range.
HIPTHREADS_PER_MODULE inline void configure(const options& given) { detail::host::configure(given); }

/// Exchanges the threads of two handles. The host and threads may call it.
__host__ __device__ inline void swap(wthread& a, wthread& b) noexcept { a.swap(b); }

}  // namespace hipthreads
