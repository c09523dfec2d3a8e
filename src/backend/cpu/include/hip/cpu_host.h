// HIP's host calls on the CPU.
#pragma once

#include <hip/cpu_device.h>

#include <functional>
#include <utility>

// NOLINTBEGIN(readability-identifier-naming): HIP's names
enum hipError_t {
    hipSuccess = 0,
    hipErrorInvalidValue = 1,
    hipErrorOutOfMemory = 2,
    hipErrorInvalidConfiguration = 9,
    hipErrorNoDevice = 100,
    hipErrorInvalidDevice = 101,
    hipErrorNoBinaryForGpu = 209,
    hipErrorInvalidHandle = 400,
    hipErrorIllegalState = 401,
    hipErrorNotReady = 600,
    hipErrorContextIsDestroyed = 709,
    hipErrorIllegalAddress = 700,
    hipErrorLaunchTimeOut = 702,
    hipErrorLaunchFailure = 719,
    hipErrorNotSupported = 801,
    hipErrorStreamCaptureUnsupported = 900,
    hipErrorStreamCaptureImplicit = 906,
    hipErrorUnknown = 999,
};

enum hipMemcpyKind {
    hipMemcpyHostToHost,
    hipMemcpyHostToDevice,
    hipMemcpyDeviceToHost,
    hipMemcpyDeviceToDevice,
    hipMemcpyDefault
};
enum hipStreamCaptureMode {
    hipStreamCaptureModeGlobal,
    hipStreamCaptureModeThreadLocal,
    hipStreamCaptureModeRelaxed
};
enum hipStreamCaptureStatus { hipStreamCaptureStatusNone };
enum hipLimit_t { hipLimitStackSize, hipLimitMallocHeapSize, hipExtLimitScratchCurrent };
enum hipDeviceAttribute_t {
    hipDeviceAttributeWarpSize,
    hipDeviceAttributeMultiprocessorCount,
    hipDeviceAttributeMaxThreadsPerBlock,
    hipDeviceAttributeMaxSharedMemoryPerBlock
};

enum : unsigned { hipStreamDefault = 0, hipStreamNonBlocking = 1 };
enum : unsigned { hipEventDefault = 0, hipEventBlockingSync = 1, hipEventDisableTiming = 2 };
enum : unsigned {
    hipHostMallocDefault = 0,
    hipHostMallocPortable = 1,
    hipHostMallocMapped = 2,
    hipHostMallocCoherent = 4
};

enum : unsigned { hipHostRegisterPortable = 1, hipHostRegisterMapped = 2 };

struct hipDeviceProp_t {
    char name[256];
    int warpSize;
    int multiProcessorCount;
    int maxThreadsPerBlock;
    std::size_t sharedMemPerBlock;
    std::size_t totalGlobalMem;
    char gcnArchName[256];  ///< It is "cpu", and the version below is 0.0, so no test for a real GPU holds.
    int major;
    int minor;
};

namespace hipthreads::cpu {

class stream;
struct event;

hipError_t launch(dim3 grid, dim3 block, std::size_t shared_bytes, stream* queue,
                  std::function<void()> kernel);
hipError_t blocks_per_multiprocessor(int* blocks, int block_size);
hipError_t reset_device();
/// `call` names it for set_call_hook.
hipError_t wait_and_free(const char* call, void* memory);

/// Returns a function that takes a stream and a kernel's arguments, and launches it.
template <class Kernel> auto launcher(Kernel kernel, dim3 grid, dim3 block, std::size_t shared_bytes) {
    // NOLINTNEXTLINE(performance-unnecessary-value-param): by value, so that an array becomes a pointer
    return [=](stream* queue, auto... arguments) {
        return launch(grid, block, shared_bytes, queue, [=] { kernel(arguments...); });
    };
}

template <class... Parameters, std::size_t... Index>
hipError_t launch_by_address(void (*kernel)(Parameters...), dim3 grid, dim3 block,
                             [[maybe_unused]] void** arguments, std::size_t shared_bytes, stream* queue,
                             std::index_sequence<Index...> /*indices*/) {
    return cpu::launcher(kernel, grid, block, shared_bytes)(queue,
                                                            *static_cast<Parameters*>(arguments[Index])...);
}

template <class Symbol> char* address_of(const Symbol& symbol, std::size_t offset) {
    return const_cast<char*>(reinterpret_cast<const char*>(&symbol)) + offset;
}

/// Stands in for HIPTHREADS_CPU_SEED from the next kernel that finds the devices idle, so that one process
/// can try many seeds. Throws std::logic_error if a kernel has run with no seed.
void set_seed(std::uint64_t seed);

/// Calls `run` once for each way in which its kernels can go with at most that many detours. A detour is a
/// switch to another block than the usual one, a stale load, or a `choose` that is not 0. Returns how many
/// ways there are. It throws as set_seed does, and if `run` does not repeat itself.
std::uint64_t for_each_order(unsigned most_detours, const std::function<void()>& run);

/// For tests: `hook` sees the name of each call that can fail, one at a time, and makes it fail by returning
/// an error.
void set_call_hook(std::function<hipError_t(const char* call)> hook);
/// For tests: how many allocations, streams and events there are.
std::size_t live_resources();
/// For tests: each device then has room for that many bytes, or for any number if it is 0. As on an MI300, an
/// allocation that finds no room waits for the running kernels before it fails.
void set_memory_size(std::size_t bytes);

/// A stream that does not block, and that shares no queue under HIPTHREADS_CPU_QUEUES.
hipError_t create_private_stream(stream** made);
/// One that differs for each allocation. The result is hipErrorInvalidValue if none starts at `memory`.
hipError_t get_allocation_number(const void* memory, std::uint64_t* number) noexcept;

}  // namespace hipthreads::cpu

namespace hipthreads::detail {
// These are null in a program or library that makes no threads.
[[gnu::weak, gnu::visibility("hidden")]] bool prepare_for_reset() noexcept;
[[gnu::weak, gnu::visibility("hidden")]] void prepare_for_free(const void* memory) noexcept;
}  // namespace hipthreads::detail

using hipStream_t = hipthreads::cpu::stream*;
using hipEvent_t = hipthreads::cpu::event*;

hipError_t hipGetLastError();
hipError_t hipPeekAtLastError();
const char* hipGetErrorName(hipError_t code);
const char* hipGetErrorString(hipError_t code);

hipError_t hipGetDeviceCount(int* count);
hipError_t hipGetDevice(int* device);
hipError_t hipSetDevice(int device);
hipError_t hipDeviceSynchronize();
hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int device);
hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int device);
hipError_t hipDeviceGetLimit(std::size_t* value, hipLimit_t limit);
hipError_t hipDeviceSetLimit(hipLimit_t limit, std::size_t value);
hipError_t hipDeviceGetStreamPriorityRange(int* least, int* greatest);

hipError_t hipMemGetInfo(std::size_t* free, std::size_t* total);
hipError_t hipMalloc(void** memory, std::size_t size);
hipError_t hipMallocAsync(void** memory, std::size_t size, hipStream_t stream);
hipError_t hipHostMalloc(void** memory, std::size_t size, unsigned flags = hipHostMallocDefault);
hipError_t hipFreeAsync(void* memory, hipStream_t stream);
hipError_t hipMemcpy(void* to, const void* from, std::size_t size, hipMemcpyKind kind);
hipError_t hipMemcpyAsync(void* to, const void* from, std::size_t size, hipMemcpyKind kind,
                          hipStream_t stream = nullptr);
hipError_t hipMemset(void* to, int byte, std::size_t size);
hipError_t hipMemsetAsync(void* to, int byte, std::size_t size, hipStream_t stream = nullptr);

hipError_t hipStreamCreateWithPriority(hipStream_t* stream, unsigned flags, int priority);
hipError_t hipStreamDestroy(hipStream_t stream);
hipError_t hipStreamGetDevice(hipStream_t stream, int* device);
hipError_t hipStreamQuery(hipStream_t stream);
hipError_t hipStreamSynchronize(hipStream_t stream);
hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags = 0);

hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned flags);
hipError_t hipEventDestroy(hipEvent_t event);
hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream = nullptr);
hipError_t hipEventQuery(hipEvent_t event);
hipError_t hipEventSynchronize(hipEvent_t event);
hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t stop);

inline hipError_t hipDeviceReset() {
    const auto prepare = hipthreads::detail::prepare_for_reset;
    return prepare == nullptr || prepare() ? hipthreads::cpu::reset_device() : hipErrorNotSupported;
}
inline hipError_t hipFree(void* memory) {
    if (const auto prepare = hipthreads::detail::prepare_for_free) prepare(memory);
    return hipthreads::cpu::wait_and_free(__func__, memory);
}
inline hipError_t hipHostFree(void* memory) {
    if (const auto prepare = hipthreads::detail::prepare_for_free) prepare(memory);
    return hipthreads::cpu::wait_and_free(__func__, memory);
}

// No stream is ever captured.
inline hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode* /*mode*/) { return hipSuccess; }
inline hipError_t hipStreamIsCapturing(hipStream_t /*stream*/, hipStreamCaptureStatus* status) {
    *status = hipStreamCaptureStatusNone;
    return hipSuccess;
}

inline hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags) {
    return hipStreamCreateWithPriority(stream, flags, 0);
}
inline hipError_t hipStreamCreate(hipStream_t* stream) {
    return hipStreamCreateWithFlags(stream, hipStreamDefault);
}
inline hipError_t hipEventCreate(hipEvent_t* event) {
    return hipEventCreateWithFlags(event, hipEventDefault);
}

template <class T> hipError_t hipMalloc(T** memory, std::size_t size) {
    return hipMalloc(reinterpret_cast<void**>(memory), size);
}
template <class T> hipError_t hipMallocManaged(T** memory, std::size_t size) {
    return hipMalloc(memory, size);
}
template <class T> hipError_t hipMallocAsync(T** memory, std::size_t size, hipStream_t stream) {
    return hipMallocAsync(reinterpret_cast<void**>(memory), size, stream);
}
template <class T>
hipError_t hipHostMalloc(T** memory, std::size_t size, unsigned flags = hipHostMallocDefault) {
    return hipHostMalloc(reinterpret_cast<void**>(memory), size, flags);
}
inline hipError_t hipHostRegister(void* /*memory*/, std::size_t /*size*/, unsigned /*flags*/) {
    return hipSuccess;
}
inline hipError_t hipHostGetDevicePointer(void** on_device, void* on_host, unsigned /*flags*/) {
    *on_device = on_host;
    return hipSuccess;
}

#define HIP_SYMBOL(symbol) symbol

template <class Symbol> hipError_t hipGetSymbolAddress(void** address, const Symbol& symbol) {
    *address = hipthreads::cpu::address_of(symbol, 0);
    return hipSuccess;
}
template <class Symbol>
hipError_t hipMemcpyToSymbol(const Symbol& symbol, const void* from, std::size_t size, std::size_t offset = 0,
                             hipMemcpyKind kind = hipMemcpyHostToDevice) {
    return hipMemcpy(hipthreads::cpu::address_of(symbol, offset), from, size, kind);
}
template <class Symbol>
hipError_t hipMemcpyToSymbolAsync(const Symbol& symbol, const void* from, std::size_t size,
                                  std::size_t offset = 0, hipMemcpyKind kind = hipMemcpyHostToDevice,
                                  hipStream_t stream = nullptr) {
    return hipMemcpyAsync(hipthreads::cpu::address_of(symbol, offset), from, size, kind, stream);
}
template <class Symbol>
hipError_t hipMemcpyFromSymbol(void* to, const Symbol& symbol, std::size_t size, std::size_t offset = 0,
                               hipMemcpyKind kind = hipMemcpyDeviceToHost) {
    return hipMemcpy(to, hipthreads::cpu::address_of(symbol, offset), size, kind);
}

template <class Kernel>
hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Kernel /*kernel*/, int block_size,
                                                        std::size_t /*shared_bytes*/) {
    return hipthreads::cpu::blocks_per_multiprocessor(blocks, block_size);
}

template <class... Parameters>
hipError_t hipLaunchKernel(void (*kernel)(Parameters...), dim3 grid, dim3 block, void** arguments,
                           std::size_t shared_bytes, hipStream_t stream) {
    return hipthreads::cpu::launch_by_address(kernel, grid, block, arguments, shared_bytes, stream,
                                              std::index_sequence_for<Parameters...>());
}

#define HIP_KERNEL_NAME(...) __VA_ARGS__
// Through a lambda, so that a kernel template's arguments are deduced.
#define hipLaunchKernelGGL(kernel, grid, block, shared_bytes, ...)                                         \
    ::hipthreads::cpu::launcher([=](const auto&... hipthreads_each) { kernel(hipthreads_each...); }, grid, \
                                block, shared_bytes)(__VA_ARGS__)
// NOLINTEND(readability-identifier-naming)
