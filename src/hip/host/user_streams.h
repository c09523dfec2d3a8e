// What the runtime asks of the user's streams.
#pragma once

#include <hip/__host/queries.h>

namespace hipthreads::detail {

/// For the result of a query.
inline bool is_ready(hipError_t code, const char* call) {
    if (code != hipErrorNotReady) check(code, call);
    return code == hipSuccess;
}

/// For a stream that is not being captured. The default stream is that of the `current` device.
inline int device_of(hipStream_t stream, int current) {
    // The handles 1 and 2 name default streams too, and ROCm 7 crashes on the first.
    if (reinterpret_cast<std::uintptr_t>(stream) > 2) HIPTHREADS_CHECK(hipStreamGetDevice(stream, &current));
    return current;
}

inline error capture_error(const char* call) {
    return {hipErrorStreamCaptureUnsupported, call,
            "the stream is being captured, and a thread cannot be part of a graph; end the capture first"};
}

}  // namespace hipthreads::detail
