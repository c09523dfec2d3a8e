// HIP's names over CUDA: the part of HIP that ordinary programs use.
#pragma once

#include <cuda_runtime.h>
#include <hip/__platform/nvidia_worker.h>

#define __HIP_PLATFORM_NVIDIA__
#ifdef __CUDA_ARCH__
#define __HIP_DEVICE_COMPILE__ 1
#endif

#define hipError_t cudaError_t
#define hipStream_t cudaStream_t
#define hipEvent_t cudaEvent_t
#define hipSuccess cudaSuccess
#define hipErrorInvalidValue cudaErrorInvalidValue
#define hipErrorNotReady cudaErrorNotReady
#define hipErrorNoDevice cudaErrorNoDevice
#define hipErrorInvalidDevice cudaErrorInvalidDevice
#define hipErrorLaunchFailure cudaErrorLaunchFailure
#define hipErrorIllegalAddress cudaErrorIllegalAddress
#define hipErrorIllegalState cudaErrorIllegalState
#define hipErrorNotSupported cudaErrorNotSupported
#define hipErrorContextIsDestroyed cudaErrorContextIsDestroyed
#define hipErrorInvalidConfiguration cudaErrorInvalidConfiguration
#define hipErrorInvalidDeviceFunction cudaErrorInvalidDeviceFunction
#define hipErrorStreamCaptureImplicit cudaErrorStreamCaptureImplicit
#define hipErrorStreamCaptureUnsupported cudaErrorStreamCaptureUnsupported
#define hipErrorUnknown cudaErrorUnknown
#define hipGetLastError cudaGetLastError
#define hipPeekAtLastError cudaPeekAtLastError
#define hipGetErrorName cudaGetErrorName
#define hipGetErrorString cudaGetErrorString
#define hipGetDeviceCount cudaGetDeviceCount
#define hipGetDevice cudaGetDevice
#define hipSetDevice cudaSetDevice
#define hipDeviceSynchronize cudaDeviceSynchronize
#define hipDeviceGetAttribute cudaDeviceGetAttribute
#define hipGetDeviceProperties cudaGetDeviceProperties
#define hipDeviceGetLimit cudaDeviceGetLimit
#define hipDeviceSetLimit cudaDeviceSetLimit
#define hipLimitStackSize cudaLimitStackSize
#define hipLimitMallocHeapSize cudaLimitMallocHeapSize
#define hipDeviceGetStreamPriorityRange cudaDeviceGetStreamPriorityRange
#define hipMemGetInfo cudaMemGetInfo
#define hipMalloc cudaMalloc
#define hipMallocManaged cudaMallocManaged
#define hipMallocAsync cudaMallocAsync
#define hipFreeAsync cudaFreeAsync
#define hipHostRegister cudaHostRegister
#define hipHostRegisterMapped cudaHostRegisterMapped
#define hipHostRegisterPortable cudaHostRegisterPortable
#define hipHostGetDevicePointer cudaHostGetDevicePointer
#define hipMemcpyKind cudaMemcpyKind
#define hipMemcpyHostToHost cudaMemcpyHostToHost
#define hipMemcpyHostToDevice cudaMemcpyHostToDevice
#define hipMemcpyDeviceToHost cudaMemcpyDeviceToHost
#define hipMemcpyDeviceToDevice cudaMemcpyDeviceToDevice
#define hipMemcpyDefault cudaMemcpyDefault
#define hipMemcpy cudaMemcpy
#define hipMemcpyAsync cudaMemcpyAsync
#define hipMemset cudaMemset
#define hipMemsetAsync cudaMemsetAsync
#define hipMemcpyFromSymbol cudaMemcpyFromSymbol
#define hipMemcpyFromSymbolAsync cudaMemcpyFromSymbolAsync
#define hipGetSymbolAddress cudaGetSymbolAddress
#define hipStreamDefault cudaStreamDefault
#define hipStreamNonBlocking cudaStreamNonBlocking
#define hipStreamPerThread cudaStreamPerThread
#define hipStreamCreate cudaStreamCreate
#define hipStreamCreateWithFlags cudaStreamCreateWithFlags
#define hipStreamCreateWithPriority cudaStreamCreateWithPriority
#define hipStreamDestroy cudaStreamDestroy
#define hipStreamGetDevice cudaStreamGetDevice
#define hipStreamQuery cudaStreamQuery
#define hipStreamSynchronize cudaStreamSynchronize
#define hipStreamWaitEvent cudaStreamWaitEvent
#define hipStreamBeginCapture cudaStreamBeginCapture
#define hipStreamEndCapture cudaStreamEndCapture
#define hipStreamIsCapturing cudaStreamIsCapturing
#define hipStreamCaptureStatus cudaStreamCaptureStatus
#define hipStreamCaptureStatusNone cudaStreamCaptureStatusNone
#define hipStreamCaptureMode cudaStreamCaptureMode
#define hipStreamCaptureModeGlobal cudaStreamCaptureModeGlobal
#define hipStreamCaptureModeThreadLocal cudaStreamCaptureModeThreadLocal
#define hipStreamCaptureModeRelaxed cudaStreamCaptureModeRelaxed
#define hipThreadExchangeStreamCaptureMode cudaThreadExchangeStreamCaptureMode
#define hipGraph_t cudaGraph_t
#define hipGraphNode_t cudaGraphNode_t
#define hipKernelNodeParams cudaKernelNodeParams
#define hipGraphCreate cudaGraphCreate
#define hipGraphAddKernelNode cudaGraphAddKernelNode
#define hipGraphDestroy cudaGraphDestroy
#define hipGraphExec_t cudaGraphExec_t
#define hipGraphInstantiateWithFlags cudaGraphInstantiateWithFlags
#define hipGraphLaunch cudaGraphLaunch
#define hipGraphExecDestroy cudaGraphExecDestroy
#define hipEventDefault cudaEventDefault
#define hipEventBlockingSync cudaEventBlockingSync
#define hipEventDisableTiming cudaEventDisableTiming
#define hipEventCreate cudaEventCreate
#define hipEventCreateWithFlags cudaEventCreateWithFlags
#define hipEventDestroy cudaEventDestroy
#define hipEventRecord cudaEventRecord
#define hipEventQuery cudaEventQuery
#define hipEventSynchronize cudaEventSynchronize
#define hipEventElapsedTime cudaEventElapsedTime
#define hipLaunchKernel cudaLaunchKernel
#define hipLaunchCooperativeKernel cudaLaunchCooperativeKernel
#define hipOccupancyMaxActiveBlocksPerMultiprocessor cudaOccupancyMaxActiveBlocksPerMultiprocessor

#define hipErrorOutOfMemory cudaErrorMemoryAllocation
#define hipErrorInvalidHandle cudaErrorInvalidResourceHandle
#define hipErrorNoBinaryForGpu cudaErrorNoKernelImageForDevice
#define hipErrorLaunchTimeOut cudaErrorLaunchTimeout
#define hipDeviceProp_t cudaDeviceProp
#define hipDeviceAttribute_t cudaDeviceAttr
#define hipLimit_t cudaLimit
#define hipDeviceAttributeWarpSize cudaDevAttrWarpSize
#define hipDeviceAttributeMultiprocessorCount cudaDevAttrMultiProcessorCount
#define hipDeviceAttributeMaxThreadsPerBlock cudaDevAttrMaxThreadsPerBlock
#define hipDeviceAttributeMaxSharedMemoryPerBlock cudaDevAttrMaxSharedMemoryPerBlock
#define hipDeviceAttributeSharedMemPerBlockOptin cudaDevAttrMaxSharedMemoryPerBlockOptin
#define hipDeviceAttributePageableMemoryAccess cudaDevAttrPageableMemoryAccess
#define hipFuncAttributes cudaFuncAttributes
#define hipFuncGetAttributes cudaFuncGetAttributes
#define hipFuncSetAttribute cudaFuncSetAttribute
#define hipFuncAttributeMaxDynamicSharedMemorySize cudaFuncAttributeMaxDynamicSharedMemorySize
#define hipHostMallocDefault cudaHostAllocDefault
#define hipHostMallocPortable cudaHostAllocPortable
#define hipHostMallocMapped cudaHostAllocMapped
#define hipHostMallocCoherent cudaHostAllocMapped

#define HIP_SYMBOL(symbol) symbol
#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define hipLaunchKernelGGL(kernel, grid, block, shared_bytes, stream, ...) \
    kernel<<<(grid), (block), (shared_bytes), (stream)>>>(__VA_ARGS__)

template <class T> cudaError_t hipHostMalloc(T** memory, size_t size, unsigned flags = hipHostMallocDefault) {
    return cudaHostAlloc(reinterpret_cast<void**>(memory), size, flags);
}

namespace hipthreads::detail {
// These are null in a program or library that makes no threads.
[[gnu::weak, gnu::visibility("hidden")]] bool prepare_for_reset() noexcept;
[[gnu::weak, gnu::visibility("hidden")]] void prepare_for_free(const void* memory) noexcept;
/// A running kernel sees a change of __constant__ memory only once another has been launched.
[[gnu::weak, gnu::visibility("hidden")]] cudaError_t refresh_constants(cudaStream_t stream) noexcept;
}  // namespace hipthreads::detail

inline hipError_t hipDeviceReset() {
    const auto prepare = hipthreads::detail::prepare_for_reset;
    return prepare == nullptr || prepare() ? cudaDeviceReset() : cudaErrorNotSupported;
}

inline hipError_t hipFree(void* memory) {
    if (const auto prepare = hipthreads::detail::prepare_for_free) prepare(memory);
    return cudaFree(memory);
}

inline hipError_t hipHostFree(void* memory) {
    if (const auto prepare = hipthreads::detail::prepare_for_free) prepare(memory);
    return cudaFreeHost(memory);
}

template <class Symbol>
hipError_t hipMemcpyToSymbolAsync(const Symbol& symbol, const void* from, size_t size, size_t offset = 0,
                                  hipMemcpyKind kind = hipMemcpyHostToDevice, hipStream_t stream = nullptr) {
    const hipError_t code = cudaMemcpyToSymbolAsync(symbol, from, size, offset, kind, stream);
    const auto refresh = hipthreads::detail::refresh_constants;
    return code == hipSuccess && refresh != nullptr ? refresh(stream) : code;
}

template <class Symbol>
hipError_t hipMemcpyToSymbol(const Symbol& symbol, const void* from, size_t size, size_t offset = 0,
                             hipMemcpyKind kind = hipMemcpyHostToDevice) {
    const hipError_t code = hipMemcpyToSymbolAsync(symbol, from, size, offset, kind, nullptr);
    return code == hipSuccess ? cudaStreamSynchronize(nullptr) : code;
}
