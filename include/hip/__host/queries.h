// This header has the questions that the library asks of the current device and its streams.
#pragma once

#include <hip/__host/error.h>

namespace hipthreads::detail {

inline int current_device() {
    int device = 0;
    HIPTHREADS_CHECK(hipGetDevice(&device));
    return device;
}

inline u32 attribute(hipDeviceAttribute_t which) {
    int value = 0;
    HIPTHREADS_CHECK(hipDeviceGetAttribute(&value, which, current_device()));
    return static_cast<u32>(value);
}

/// Returns whether the stream is being captured. The default stream counts as captured if a blocking one is.
inline bool is_captured(hipStream_t stream) {
    hipStreamCaptureStatus status = hipStreamCaptureStatusNone;
    const hipError_t code = hipStreamIsCapturing(stream, &status);
    if (code == hipErrorStreamCaptureImplicit) {
        static_cast<void>(hipGetLastError());
        return true;
    }
    check_call(code, "hipStreamIsCapturing");
    return status != hipStreamCaptureStatusNone;
}

/// The stream must not be under capture. The default stream is that of the `current` device.
inline int device_of(hipStream_t stream, int current) {
    // The handles 1 and 2 name default streams too, and ROCm 7 crashes on the first.
    if (reinterpret_cast<std::uintptr_t>(stream) > 2) HIPTHREADS_CHECK(hipStreamGetDevice(stream, &current));
    return current;
}

/// Returns whether a query found its work done, and throws if the query failed.
inline bool is_ready(hipError_t code, const char* call) {
    if (code != hipErrorNotReady) check_call(code, call);
    return code == hipSuccess;
}

}  // namespace hipthreads::detail
