#pragma once

#include <hip/__thread/id.h>
#include <hip/__thread/spawn.h>

#include <cstdio>
#include <exception>
#include <stdexcept>
#include <system_error>

namespace hipthreads {

class jthread;

/// A thread of 1 to native_width() fibers, which are lanes of one wave.
///
/// It is made by the host, or by one fiber of another thread, and its handle stays on that side. Misuse on
/// the device is reported; on the host it throws or terminates, as with std::thread.
class wthread {
    using place = detail::source_location;

public:
    using id = detail::thread_id;

    constexpr wthread() = default;

    /// wthread(fn, args...) runs `fn(args...)` in a thread of width 1.
    template <class... Args>
    __host__
    __device__ explicit wthread(const detail::same_as<detail::located_callable<wthread, Args...>>& fn,
                                Args&&... args) {
        fn.start(*this, {}, std::forward<Args>(args)...);
    }

    /// The fibers share one copy of `fn`, and each gets its own copy of the arguments.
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

    __host__ __device__ wthread(wthread&& other) noexcept : record_(detail::take(other.record_)) {}
    wthread(const wthread&) = delete;
    wthread& operator=(const wthread&) = delete;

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

    __host__ __device__ ~wthread() {
        if (!joinable()) return;
        HIPTHREADS_BY_SIDE((drop_on_device();), (drop_on_host("destroyed");))
    }

    __host__ __device__ bool joinable() const noexcept { return record_ != nullptr; }

    /// On the host it throws hip::error if the thread was lost to a trap or a fault, and is then not
    /// joinable.
    __host__ __device__ void join(place where = place::current()) {
        if (!expect_joinable(where)) return;
        HIPTHREADS_BY_SIDE((if (detail::device::join(*record_, where)) record_ = nullptr;),
                           (detail::host::join(*detail::take(record_));))
    }

    /// For the host: the stream's later work waits for the thread, and the handle is no longer joinable.
    void join_on(hipStream_t stream, place where = place::current()) {
        if (expect_joinable(where)) detail::host::join_on(record_, stream);
    }

    __host__ __device__ void detach(place where = place::current()) {
        if (!expect_joinable(where)) return;
        detail::thread_record& thread = *detail::take(record_);
        HIPTHREADS_BY_SIDE((detail::device::detach(thread);), (detail::host::detach(thread);))
    }

    /// That of fiber 0, or the default id if not joinable.
    __host__ __device__ id get_id() const noexcept { return joinable() ? id(record_->id) : id(); }

    __host__ __device__ id get_id(unsigned fiber, [[maybe_unused]] place where = place::current()) const {
        if (!joinable()) return {};
        if (fiber < record_->width) return id(record_->id | fiber);
        const char* const what = "get_id was given a fiber past the thread's width; count fibers from 0";
        HIPTHREADS_BY_SIDE((detail::report_misuse(misuse::invalid_width, what, where); return {};),
                           (throw std::out_of_range(what);))
    }

    __host__ __device__ void swap(wthread& other) noexcept { detail::swap_values(record_, other.record_); }

    /// A width that every GPU accepts.
    __host__ __device__ static constexpr unsigned max_width() noexcept { return 32; }

    /// The wave size of the current device, which is the largest width that it accepts.
    __host__ __device__ static unsigned native_width() {
        HIPTHREADS_BY_SIDE((return detail::platform::wave_size();), (return detail::host::native_width();))
    }

    /// This many threads do run at once. If none can, the host prints why and returns 1, and a spawn throws.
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

using thread = wthread;

/// For the host: waits for the current device's threads, and gives back all that their runtime took. The next
/// spawn starts afresh.
HIPTHREADS_PER_MODULE inline void shutdown() { detail::host::shut_down(); }

/// For the host: lists the live threads by state and line, on stderr and in HIPTHREADS_LOG. They go on
/// meanwhile.
HIPTHREADS_PER_MODULE inline void print_threads() { detail::host::print_threads(); }

/// Sets what the environment's variables set, for the calling program or library. A variable that is set
/// wins. It replaces the options of an earlier call. Throws std::logic_error unless it comes before the first
/// thread or after hip::shutdown(), and std::invalid_argument for a value that is out of range.
HIPTHREADS_PER_MODULE inline void configure(const options& given) { detail::host::configure(given); }

__host__ __device__ inline void swap(wthread& a, wthread& b) noexcept { a.swap(b); }

}  // namespace hipthreads
