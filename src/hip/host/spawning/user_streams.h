#pragma once

#include <hip/__host/queries.h>

namespace hipthreads::detail {

inline error capture_error(const char* call) {
    return {hipErrorStreamCaptureUnsupported, call,
            "the stream is being captured, and a thread cannot be part of a graph; end the capture first"};
}

}  // namespace hipthreads::detail
