#pragma once

#include <hip/__host/guards.h>

#include <cstring>

#include "../../../backend/host_interface.h"

namespace hipthreads::detail {

template <class T> buffer<T, backend::lasting_memory> zeroed_lasting(std::size_t count) {
    buffer<T, backend::lasting_memory> memory(count);
    std::memset(static_cast<void*>(memory.data()), 0, count * sizeof(T));
    return memory;
}

}  // namespace hipthreads::detail
