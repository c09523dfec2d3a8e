#pragma once

#include <hip/__host/guards.h>

namespace hipthreads::detail {

/// `size` bytes, the first `zeroed` of which are zero. It waits for no other work.
inline device_buffer<char> zeroed_on_device(std::size_t size, std::size_t zeroed) {
    device_buffer<char> memory(size);
    const relaxed_capture capture;
    const unique_stream stream(hipStreamNonBlocking);
    HIPTHREADS_CHECK(hipMemsetAsync(memory.data(), 0, zeroed, stream.get()));
    HIPTHREADS_CHECK(hipStreamSynchronize(stream.get()));
    return memory;
}

}  // namespace hipthreads::detail
