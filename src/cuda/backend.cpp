#include "backend.h"

#include <cuda.h>
#include <hip/__support/error.h>

#include <vector>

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

}  // namespace

// The driver's error codes are the runtime's.
#define HIPTHREADS_CHECK_DRIVER(name, ...) \
    check(static_cast<cudaError_t>(driver_function<decltype(name)>(#name)(__VA_ARGS__)), #name)

void load_kernels(void (*scheduler)(u32)) {
    CUfunction function = nullptr;
    CUmodule module = nullptr;
    unsigned count = 0;
    HIPTHREADS_CHECK(cudaGetFuncBySymbol(&function, launchable(scheduler)));
    HIPTHREADS_CHECK_DRIVER(cuFuncGetModule, &module, function);
    HIPTHREADS_CHECK_DRIVER(cuModuleGetFunctionCount, &count, module);
    std::vector<CUfunction> kernels(count);
    HIPTHREADS_CHECK_DRIVER(cuModuleEnumerateFunctions, kernels.data(), count, module);
    for (CUfunction kernel : kernels) HIPTHREADS_CHECK_DRIVER(cuFuncLoad, kernel);
}

u64 context_of(const void* pinned) noexcept {
    // First called while a runtime is being made, when load_kernels has shown that the driver is there.
    static const auto get_attribute =
        driver_function<decltype(cuPointerGetAttribute)>("cuPointerGetAttribute");
    unsigned long long allocation = 0;
    const CUresult code =
        get_attribute(&allocation, CU_POINTER_ATTRIBUTE_BUFFER_ID, reinterpret_cast<CUdeviceptr>(pinned));
    return code == CUDA_SUCCESS ? allocation + 1 : 0;
}

}  // namespace hipthreads::detail::backend
