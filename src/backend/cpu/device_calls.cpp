// HIP's calls for errors and devices.
#include <hip/__host/settings.h>

#include <utility>

#include "host_call.h"

namespace hipthreads::cpu {
namespace {

struct call_hook {
    static call_hook& get() {
        static auto* const hook = new call_hook;
        return *hook;
    }

    std::mutex mutex;
    std::function<hipError_t(const char*)> function;
};

struct error_text {
    const char* name;
    const char* meaning;
};

error_text text_of(hipError_t code) {
    switch (code) {
        case hipSuccess: return {"hipSuccess", "no error"};
        case hipErrorInvalidValue: return {"hipErrorInvalidValue", "invalid argument"};
        case hipErrorOutOfMemory: return {"hipErrorOutOfMemory", "out of memory"};
        case hipErrorInvalidConfiguration: return {"hipErrorInvalidConfiguration", "invalid launch shape"};
        case hipErrorNoDevice: return {"hipErrorNoDevice", "no device"};
        case hipErrorInvalidDevice: return {"hipErrorInvalidDevice", "no such device"};
        case hipErrorNoBinaryForGpu: return {"hipErrorNoBinaryForGpu", "no code for this device"};
        case hipErrorInvalidHandle: return {"hipErrorInvalidHandle", "invalid handle"};
        case hipErrorIllegalState: return {"hipErrorIllegalState", "not possible in the present state"};
        case hipErrorNotReady: return {"hipErrorNotReady", "not ready"};
        case hipErrorContextIsDestroyed: return {"hipErrorContextIsDestroyed", "the context is destroyed"};
        case hipErrorIllegalAddress: return {"hipErrorIllegalAddress", "a bad address"};
        case hipErrorLaunchTimeOut: return {"hipErrorLaunchTimeOut", "a kernel ran for too long"};
        case hipErrorLaunchFailure: return {"hipErrorLaunchFailure", "a kernel trapped"};
        case hipErrorNotSupported: return {"hipErrorNotSupported", "not supported"};
        case hipErrorStreamCaptureUnsupported:
        case hipErrorStreamCaptureImplicit:
        case hipErrorUnknown: break;
    }
    return {"hipErrorUnknown", "unknown error"};
}

hipError_t check_index(int index) {
    return index >= 0 && index < device::count ? hipSuccess : hipErrorInvalidDevice;
}

/// Carries out a call that only stores `value`.
template <class T> hipError_t answer(const char* call, T* out, T value, hipError_t code = hipSuccess) {
    return host_call(call, [&](device&, device::lock_type&) {
        if (out == nullptr) return hipErrorInvalidValue;
        if (code == hipSuccess) *out = value;
        return code;
    });
}

hipDeviceProp_t properties() {
    return {"hipthreads CPU back end",
            static_cast<int>(detail::settings::get().cpu_wave_size),
            device::multiprocessors,
            device::largest_block,
            device::most_shared_memory,
            total_memory(),
            "cpu",
            0,
            0};
}

std::size_t& limit_of(device& current, hipLimit_t limit) {
    if (limit == hipExtLimitScratchCurrent) return current.most_kept_scratch;
    return limit == hipLimitStackSize ? current.stack_size : current.heap_size;
}

}  // namespace

int& current_device() {
    thread_local int index = 0;
    return index;
}

hipError_t& last_error() {
    thread_local hipError_t code = hipSuccess;
    return code;
}

void set_call_hook(std::function<hipError_t(const char*)> function) {
    call_hook& hook = call_hook::get();
    const std::lock_guard<std::mutex> lock(hook.mutex);
    hook.function = std::move(function);
}

hipError_t injected_error(const char* call) {
    call_hook& hook = call_hook::get();
    const std::lock_guard<std::mutex> lock(hook.mutex);
    return hook.function ? hook.function(call) : hipSuccess;
}

std::size_t live_resources() {
    std::size_t count = 0;
    for (int index = 0; index < device::count; ++index) {
        const device& each = device::at(index);
        const device::lock_type lock(device::mutex());
        count += each.allocations.size() + each.events.size() + each.streams.size() - 1;
    }
    return count;
}

/// Each lane that waits has a stack, and the system limits their mappings. So large blocks count for more.
hipError_t blocks_per_multiprocessor(int* blocks, int block_size) {
    const int fit = static_cast<int>(device::largest_block) / std::max(block_size, 1);
    return answer("hipOccupancyMaxActiveBlocksPerMultiprocessor", blocks,
                  std::min(fit, int{device::blocks_per_multiprocessor}));
}

}  // namespace hipthreads::cpu

using namespace hipthreads::cpu;

hipError_t hipGetLastError() { return std::exchange(last_error(), hipSuccess); }
hipError_t hipPeekAtLastError() { return last_error(); }
const char* hipGetErrorName(hipError_t code) { return text_of(code).name; }
const char* hipGetErrorString(hipError_t code) { return text_of(code).meaning; }

hipError_t hipGetDeviceCount(int* count) { return answer(__func__, count, int{device::count}); }
hipError_t hipGetDevice(int* device) { return answer(__func__, device, current_device()); }
hipError_t hipSetDevice(int device) {
    const auto choose = [device](const auto& /*current*/, const auto& /*lock*/) {
        if (check_index(device) == hipSuccess) current_device() = device;
        return check_index(device);
    };
    return host_call(__func__, choose, true);
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t* out, int device) {
    return answer(__func__, out, properties(), check_index(device));
}

hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int device) {
    const hipDeviceProp_t all = properties();
    const int values[] = {all.warpSize, all.multiProcessorCount, all.maxThreadsPerBlock,
                          device::most_shared_memory};
    return answer(__func__, value, values[attribute], check_index(device));
}

hipError_t hipDeviceGetStreamPriorityRange(int* least, int* greatest) {
    if (least != nullptr) *least = 0;
    return answer(__func__, greatest, -1);
}

hipError_t hipDeviceGetLimit(std::size_t* value, hipLimit_t limit) {
    return host_call(__func__, [&](device& current, device::lock_type&) {
        *value = limit_of(current, limit);
        return hipSuccess;
    });
}

hipError_t hipDeviceSetLimit(hipLimit_t limit, std::size_t value) {
    return host_call(__func__, [&](device& current, device::lock_type&) {
        constexpr std::size_t page = 4096;
        limit_of(current, limit) =
            limit == hipExtLimitScratchCurrent ? value : (value + page - 1) / page * page;
        return hipSuccess;
    });
}

hipError_t hipDeviceSynchronize() {
    return host_call(__func__,
                     [](device& current, device::lock_type& lock) { return current.wait_for_all(lock); });
}

hipError_t hipthreads::cpu::reset_device() {
    const auto reset = [](device& current, device::lock_type& lock) {
        current.reset(lock);
        return hipSuccess;
    };
    return host_call("hipDeviceReset", reset, true);
}
