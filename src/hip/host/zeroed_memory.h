#pragma once

#include <hip/__host/guards.h>

#include <cstring>

#include "../../backend/host_interface.h"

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

template <class T> buffer<T, backend::lasting_memory> zeroed_lasting(std::size_t count) {
    buffer<T, backend::lasting_memory> memory(count);
    std::memset(static_cast<void*>(memory.data()), 0, count * sizeof(T));
    return memory;
}

}  // namespace hipthreads::detail
