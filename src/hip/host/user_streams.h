// What the runtime asks of the user's streams.
#pragma once

#include <hip/__host/queries.h>

namespace hipthreads::detail {

/// For the result of a query.
inline bool is_ready(hipError_t code, const char* call) {
    if (code != hipErrorNotReady) check(code, call);
    return code == hipSuccess;
}

inline error capture_error(const char* call) {
    return {hipErrorStreamCaptureUnsupported, call,
            "the stream is being captured, and a thread cannot be part of a graph; end the capture first"};
}

}  // namespace hipthreads::detail
