#include <cuda.h>
#include <hip/__host/guards.h>
#include <hip/__host/settings.h>

#include <new>
#include <string>
#include <vector>

#include "../host_helpers.h"
#include "register_frames.h"

namespace hipthreads::detail::backend {
namespace {

/// Through the runtime, so that a program links and starts on a machine with no driver.
template <class Function> Function* driver_function(const char* name) {
    void* function = nullptr;
    HIPTHREADS_CHECK(cudaGetDriverEntryPointByVersion(name, &function, 12040, cudaEnableDefault));
    if (function == nullptr)
        throw error(cudaErrorInsufficientDriver, name, "it needs a driver for CUDA 12.4 or later");
    return reinterpret_cast<Function*>(function);
}

// The driver's error codes are the runtime's.
#define HIPTHREADS_CHECK_DRIVER(name, ...) \
    check_call(static_cast<cudaError_t>(driver_function<decltype(name)>(#name)(__VA_ARGS__)), #name)

/// Loads all kernels that are linked with the scheduler's. CUDA loads one on its first launch, and waits for
/// the running kernels to do so: a thread that waited for a user's kernel would wait for ever. Returns the
/// largest stack that one of them needs.
u32 load_module_of(const void* scheduler) {
    CUfunction function = nullptr;
    CUmodule module = nullptr;
    unsigned count = 0;
    HIPTHREADS_CHECK(cudaGetFuncBySymbol(&function, scheduler));
    HIPTHREADS_CHECK_DRIVER(cuFuncGetModule, &module, function);
    HIPTHREADS_CHECK_DRIVER(cuModuleGetFunctionCount, &count, module);
    std::vector<CUfunction> kernels(count);
    HIPTHREADS_CHECK_DRIVER(cuModuleEnumerateFunctions, kernels.data(), count, module);
    int largest = 0;
    for (CUfunction kernel : kernels) {
        int bytes = 0;
        HIPTHREADS_CHECK_DRIVER(cuFuncLoad, kernel);
        HIPTHREADS_CHECK_DRIVER(cuFuncGetAttribute, &bytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, kernel);
        largest = std::max(largest, bytes);
    }
    return static_cast<u32>(largest);
}

/// When CUDA has to make room for another stream, it may wait for the running kernels.
void make_room_for_streams() {
    std::vector<unique_stream> streams;
    while (streams.size() < 64) streams.emplace_back(hipStreamNonBlocking);
}

constexpr std::align_val_t page_alignment{4096};

std::optional<cudaPointerAttributes> attributes_of(const void* address) {
    cudaPointerAttributes attributes{};
    const bool is_known = cudaPointerGetAttributes(&attributes, address) == cudaSuccess &&
                          attributes.type != cudaMemoryTypeUnregistered;
    return is_known ? std::optional(attributes) : std::nullopt;
}

}  // namespace

const runtime_traits traits{"CUDA_DEVICE_MAX_CONNECTIONS", false, true, false, false, true};

std::size_t dynamic_shared_size() { return scheduler_shared_size; }

stack_needs load(scheduler_kernel kernel) {
    const auto* const scheduler = reinterpret_cast<const void*>(kernel);
    cudaFuncAttributes attributes{};
    check_call(cudaFuncGetAttributes(&attributes, scheduler), "cudaFuncGetAttributes", no_code_advice);
    if (const int registers = attributes.numRegs; registers > context::most_registers) {
        throw error(cudaErrorNotSupported, "launching the scheduler",
                    "its threads use " + std::to_string(registers) + " registers, and parking saves " +
                        std::to_string(context::most_registers) +
                        "; compile all device code with -Xptxas --device-function-maxrregcount=" +
                        std::to_string(context::most_registers));
    }
    // Without this, threads with all 48 KiB of __shared__ variables would leave no room for the worker's own.
    HIPTHREADS_CHECK(
        cudaFuncSetAttribute(scheduler, cudaFuncAttributeMaxDynamicSharedMemorySize, scheduler_shared_size));
    const u32 of_all = load_module_of(scheduler);
    make_room_for_streams();
    // The linker gives the deepest path through every thread function, or 0 if there is recursion. The margin
    // is for the frames of a switch, which it cannot follow.
    constexpr u32 margin = 256;
    const auto proved = static_cast<u32>(attributes.localSizeBytes);
    return {proved != 0 ? proved + margin : 0, of_all};
}

bool needs_launch_to_see_copies() { return true; }
private_stream make_private_stream(bool /*is_urgent*/) { return make_stream_of_priority(true); }
std::optional<u32> queues_shared_with_user() { return settings::get().cuda_queues; }
hipError_t look_for_fault(hipStream_t stream) noexcept { return cudaStreamQuery(stream); }
bool wants_fixed_pool() { return false; }
bool follows_seed() { return false; }
void relax() {}
void before_only_thread(hipStream_t /*stream*/) {}
void end_of_program() noexcept {}

void* lasting_memory::allocate(std::size_t bytes) {
    bytes = (bytes + 4095) / 4096 * 4096;
    void* const memory = ::operator new(bytes, page_alignment);
    scope_exit undo([memory] { ::operator delete(memory, page_alignment); });
    HIPTHREADS_CHECK(cudaHostRegister(memory, bytes, cudaHostRegisterMapped | cudaHostRegisterPortable));
    void* on_device = nullptr;
    if (cudaHostGetDevicePointer(&on_device, memory, 0) != cudaSuccess || on_device != memory) {
        static_cast<void>(cudaHostUnregister(memory));
        throw error(cudaErrorNotSupported, "cudaHostRegister",
                    "this GPU cannot use the host's addresses for registered memory, which threads need");
    }
    undo.release();
    return memory;
}

void lasting_memory::operator()(void* memory) const noexcept {
    check_release(cudaHostUnregister(memory), "cudaHostUnregister");
    ::operator delete(memory, page_alignment);
}

bool is_host_memory(const void* address) noexcept {
    const auto attributes = attributes_of(address);
    if (!attributes) return is_reachable_pageable_memory(address);
    return attributes->type == cudaMemoryTypeHost || attributes->type == cudaMemoryTypeManaged;
}

std::optional<int> device_of(const void* allocation) noexcept {
    const auto attributes = attributes_of(allocation);
    return attributes && attributes->device >= 0 ? std::optional(attributes->device) : std::nullopt;
}

hipError_t get_allocation_number(const void* allocation, u64* number) noexcept {
    // First called while a runtime is being made, when `load` has shown that the driver is there.
    static const auto get_attribute =
        driver_function<decltype(cuPointerGetAttribute)>("cuPointerGetAttribute");
    const CUresult code =
        get_attribute(number, CU_POINTER_ATTRIBUTE_BUFFER_ID, reinterpret_cast<CUdeviceptr>(allocation));
    // CUDA answers this after a fault too.
    return code == CUDA_SUCCESS ? hipSuccess : hipErrorInvalidValue;
}

}  // namespace hipthreads::detail::backend

namespace hipthreads::detail {

HIPTHREADS_PER_MODULE __global__ void do_nothing() {}

cudaError_t refresh_constants(cudaStream_t stream) noexcept {
    return cudaLaunchKernel(reinterpret_cast<const void*>(do_nothing), dim3(1), dim3(1), nullptr, 0, stream);
}

}  // namespace hipthreads::detail
