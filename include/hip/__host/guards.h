// Host-side owners of HIP resources.
//
// Users get these names from <hip/guards>.
#pragma once

#include <hip/__host/queries.h>

#include <cstdio>
#include <limits>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

namespace hipthreads {

/// Calls a function at the end of its scope. Only the host may use it.
template <class Fn> class scope_exit {
public:
    /// Keeps `fn`, which must not throw.
    explicit scope_exit(Fn fn) noexcept(std::is_nothrow_move_constructible_v<Fn>) : fn_(std::move(fn)) {}

    /// Takes over the function of `other`, which then does not call it.
    scope_exit(scope_exit&& other) noexcept(std::is_nothrow_move_constructible_v<Fn>)
        : fn_(std::move(other.fn_)), is_armed_(std::exchange(other.is_armed_, false)) {}
    scope_exit(const scope_exit&) = delete;
    scope_exit& operator=(const scope_exit&) = delete;
    scope_exit& operator=(scope_exit&&) = delete;

    /// Calls the function, unless release() was called.
    ~scope_exit() {  // NOLINT(bugprone-exception-escape): `fn` must not throw
        if (is_armed_) fn_();
    }

    /// Keeps the function from being called.
    void release() noexcept { is_armed_ = false; }

private:
    Fn fn_;
    bool is_armed_ = true;
};

template <class Fn> scope_exit(Fn) -> scope_exit<Fn>;

namespace detail {

/// A destructor cannot throw, and must not hide the failure either.
inline void check_release(hipError_t code, const char* call) noexcept {
    if (code == hipSuccess) return;
    static_cast<void>(hipGetLastError());
    std::fprintf(stderr, "hipThreads: %s failed: %s\n", call, hipGetErrorString(code));
}

/// Makes a device current for a scope, on a path that must not throw.
class on_device {
public:
    explicit on_device(int device) noexcept : previous_(device), device_(device) {
        // After a fault ROCm 7 refuses this too, and the calls in the scope report that.
        if (hipGetDevice(&previous_) != hipSuccess) static_cast<void>(hipGetLastError());
        if (previous_ != device_) check_release(hipSetDevice(device_), "hipSetDevice");
    }
    on_device(const on_device&) = delete;
    on_device& operator=(const on_device&) = delete;
    ~on_device() {
        if (previous_ != device_) check_release(hipSetDevice(previous_), "hipSetDevice");
    }

private:
    int previous_;
    int device_;
};

/// Without this, a stream capture on any host thread would make some calls fail, and be broken by them.
class relaxed_capture {
public:
    relaxed_capture() noexcept { exchange(); }
    relaxed_capture(const relaxed_capture&) = delete;
    relaxed_capture& operator=(const relaxed_capture&) = delete;
    ~relaxed_capture() { exchange(); }

private:
    /// If this fails, so does the call that it is for.
    void exchange() noexcept { static_cast<void>(hipThreadExchangeStreamCaptureMode(&mode_)); }

    hipStreamCaptureMode mode_ = hipStreamCaptureModeRelaxed;
};

struct stream_destroyer {
    void operator()(hipStream_t stream) const noexcept {
        check_release(hipStreamDestroy(stream), "hipStreamDestroy");
    }
};

struct event_destroyer {
    void operator()(hipEvent_t event) const noexcept {
        check_release(hipEventDestroy(event), "hipEventDestroy");
    }
};

}  // namespace detail

/// Owns a HIP stream. Only the host may use it.
class unique_stream {
public:
    /// Creates a stream on the current device. Throws hip::error if that fails.
    explicit unique_stream(unsigned flags = hipStreamDefault, int priority = 0) {
        hipStream_t stream = nullptr;
        HIPTHREADS_CHECK(hipStreamCreateWithPriority(&stream, flags, priority));
        stream_.reset(stream);
    }

    /// Returns the stream, or null after a move.
    hipStream_t get() const noexcept { return stream_.get(); }

private:
    std::unique_ptr<std::remove_pointer_t<hipStream_t>, detail::stream_destroyer> stream_;
};

/// Owns a HIP event. Only the host may use it.
class unique_event {
public:
    /// Creates an event on the current device. Throws hip::error if that fails.
    explicit unique_event(unsigned flags = hipEventDefault) {
        hipEvent_t event = nullptr;
        HIPTHREADS_CHECK(hipEventCreateWithFlags(&event, flags));
        event_.reset(event);
    }

    /// Returns the event, or null after a move.
    hipEvent_t get() const noexcept { return event_.get(); }

private:
    std::unique_ptr<std::remove_pointer_t<hipEvent_t>, detail::event_destroyer> event_;
};

namespace detail {

/// The default stream, unless a blocking stream is being captured: any use of it would then break the
/// capture. A new blocking stream stands in, which waits for the default stream's work too.
class default_stream {
public:
    default_stream() {
        if (is_captured(nullptr)) stand_in_.emplace(hipStreamDefault);
    }

    hipStream_t get() const noexcept { return stand_in_ ? stand_in_->get() : nullptr; }

private:
    std::optional<unique_stream> stand_in_;
};

inline bool has_room_on_device(std::size_t bytes) {
    // The margin is for the runtime's rounding, and for other host threads.
    constexpr std::size_t margin = 32 << 20;
    std::size_t free = 0;
    std::size_t total = 0;
    return hipMemGetInfo(&free, &total) != hipSuccess || (free >= margin && bytes <= free - margin);
}

/// On an MI300, an allocation that finds no room first waits for every kernel that has a stack, the
/// scheduler's among them, and holds up all other allocations meanwhile. So there it must not be tried.
inline bool may_fit_on_device(std::size_t bytes) {
    return !platform::failed_allocation_waits() || has_room_on_device(bytes);
}

/// In the order of the default stream. hipFree would wait for every running thread.
struct device_memory {
    static void* allocate(std::size_t bytes) {
        const relaxed_capture capture;
        // On a stream of its own, so as to wait for nothing else.
        const unique_stream stream(hipStreamNonBlocking);
        void* memory = nullptr;
        if (!may_fit_on_device(bytes)) platform::trim_pool();
        check_call(may_fit_on_device(bytes) ? platform::allocate_from_pool(&memory, bytes, stream.get())
                                            : hipErrorOutOfMemory,
                   "hipMallocAsync");
        std::unique_ptr<void, device_memory> owner(memory);
        HIPTHREADS_CHECK(hipStreamSynchronize(stream.get()));
        return owner.release();
    }
    void operator()(void* memory) const noexcept {
        const relaxed_capture capture;
        try {
            check_release(platform::free_to_pool(memory, default_stream().get()), "hipFreeAsync");
        } catch (const error& failure) {
            check_release(failure.code(), "hipFreeAsync");
        }
    }
};

/// The archive defines this. It returns true if it has taken the memory, to free it when the threads have
/// ended.
[[gnu::weak, gnu::visibility("hidden")]] bool defer_release(void* pinned, std::size_t bytes) noexcept;

/// Coherent, so that the host and a running kernel see each other's writes.
struct pinned_memory {
    static void* allocate(std::size_t bytes) {
        const relaxed_capture capture;
        void* memory = nullptr;
        HIPTHREADS_CHECK(hipHostMalloc(&memory, bytes, hipHostMallocCoherent | hipHostMallocPortable));
        return memory;
    }
    void operator()(void* memory) const noexcept {
        const relaxed_capture capture;
        check_release(hipHostFree(memory), "hipHostFree");
    }
};

/// As above, but its release does not wait for running threads, as hipHostFree would.
class deferred_pinned_memory {
public:
    void* allocate(std::size_t bytes) { return pinned_memory::allocate(bytes_ = bytes); }
    HIPTHREADS_PER_MODULE void operator()(void* memory) const noexcept {
        if (defer_release == nullptr || !defer_release(memory, bytes_)) pinned_memory()(memory);
    }

private:
    std::size_t bytes_ = 0;
};

/// Users know this class as device_buffer and pinned_buffer.
template <class T, class Memory> class buffer {
    static_assert(std::is_trivially_destructible_v<T>, "a buffer runs no destructors");

public:
    /// Makes an empty owner.
    buffer() = default;

    /// Allocates `count` elements, and does not initialise them. Throws `std::length_error` if their size
    /// would overflow, and hip::error if there is no room.
    explicit buffer(std::size_t count) : size_(count) {
        if (count > (std::numeric_limits<std::size_t>::max)() / sizeof(T)) {
            throw std::length_error("hipThreads: a buffer of " + std::to_string(count) +
                                    " elements is too large");
        }
        if (count != 0) memory_.reset(memory_.get_deleter().allocate(count * sizeof(T)));
    }

    /// Returns the first element's address, or null if there is none.
    T* data() const noexcept { return static_cast<T*>(memory_.get()); }

    /// Returns the number of elements.
    std::size_t size() const noexcept { return memory_ ? size_ : 0; }

private:
    std::unique_ptr<void, Memory> memory_;
    std::size_t size_ = 0;
};

}  // namespace detail

/// Owns an array of a trivially destructible type, in the current device's memory.
///
/// Only the host may use it, so pass data() to device code. Its release does not wait for running threads, so
/// first join those that use it.
template <class T> using device_buffer = detail::buffer<T, detail::device_memory>;

/// Owns an array of a trivially destructible type, in host memory that the device can read and write.
///
/// Only the host may use it, so pass data() to device code. The memory is coherent, so the host and a running
/// kernel see each other's writes. If it is released while threads run, it stays valid and is freed later.
template <class T> using pinned_buffer = detail::buffer<T, detail::deferred_pinned_memory>;

}  // namespace hipthreads
