// Every host call of the CPU back end goes through this header.
#pragma once

#include "device.h"

namespace hipthreads::cpu {

/// The calling host thread's.
int& current_device();
hipError_t& last_error();

/// The bytes of memory that each device claims to have.
std::size_t total_memory();

/// Returns what the hook of set_call_hook says, or hipSuccess.
hipError_t injected_error(const char* call);

/// Runs `body(device, lock)` on the current device under the mutex, and notes an error for hipGetLastError.
/// After a trap it fails, unless it is on the way to a reset.
template <class Body> hipError_t host_call(const char* call, Body body, bool works_after_trap = false) {
    device& current = device::at(current_device());
    hipError_t code = injected_error(call);
    if (code == hipSuccess && !works_after_trap) code = device::status_of_all();
    if (code == hipSuccess) {
        device::lock_type lock(device::mutex());
        code = body(current, lock);
    }
    if (code != hipSuccess && code != hipErrorNotReady) last_error() = code;
    return code;
}

/// As host_call, with `body(device, stream, lock)` for the stream's own device.
template <class Body> hipError_t stream_call(const char* call, hipStream_t given, Body body) {
    return host_call(call, [&](device& current, device::lock_type& lock) {
        stream& queue = given != nullptr ? *given : current.default_stream();
        return body(*queue.owner, queue, lock);
    });
}

}  // namespace hipthreads::cpu
