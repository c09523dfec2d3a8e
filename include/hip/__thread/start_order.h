// Users get these names from <hip/thread>.
#pragma once

#include <hip/__platform/platform.h>

#include <type_traits>

namespace hipthreads {

/// This is the type of hip::unordered.
struct unordered_t {
    /// Makes the tag.
    explicit unordered_t() = default;
};

/// This start_order lets a thread start at once, whatever work is on any stream.
///
/// Use it when an earlier kernel waits for the thread. It is also the cheapest way for the host to start one.
inline constexpr unordered_t unordered{};

/// Says what a thread that the host makes must wait for before it starts.
///
/// It is the optional first argument of wthread, jthread and async(), and comes from after() or
/// hip::unordered. On the device it has no effect.
struct start_order {
    /// \private after() and hip::unordered fill in the members.
    enum class kind { after_stream, after_event, at_once };

    /// The thread starts after the work that is already on the default stream, as a kernel would.
    constexpr start_order() = default;

    /// The thread starts at once.
    __host__ __device__ constexpr start_order(unordered_t /*tag*/) : what(kind::at_once) {}

    kind what = kind::after_stream;  ///< \private
    hipStream_t stream = nullptr;    ///< \private
    hipEvent_t event = nullptr;      ///< \private
};

/// Makes a thread start after the work that is on `stream` when the thread is made.
///
/// Only the host may call it. Making the thread throws hip::error if the stream is being captured.
inline start_order after(hipStream_t stream) {
    start_order order;
    order.stream = stream;
    return order;
}

/// Makes a thread start after the work that `event`, a `hipEvent_t`, stands for when the thread is made.
///
/// Only the host may call it. The event may be destroyed once the thread is made. This is a template so that
/// `after(nullptr)` means the default stream.
template <class Event, class = std::enable_if_t<std::is_same_v<Event, hipEvent_t>>>
start_order after(Event event) {
    start_order order;
    order.what = start_order::kind::after_event;
    order.event = event;
    return order;
}

namespace detail {
template <class T>
inline constexpr bool is_start_order =
    std::is_same_v<std::decay_t<T>, start_order> || std::is_same_v<std::decay_t<T>, unordered_t>;
}  // namespace detail

}  // namespace hipthreads
