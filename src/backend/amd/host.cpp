#include <dlfcn.h>
#include <hip/__host/guards.h>

#include "../../hip/host/settings.h"
#include "../host_interface.h"

namespace {

void** postponed_module = nullptr;

/// In HIP's libraries.
template <class Function> Function* next_definition(const char* name) {
    return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

// The compiler has this called at exit, before the program's static destructors, which may yet need the code.
// This one, which is seen only by the program or library that links the archive, postpones that to
// end_of_program. NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" __attribute__((visibility("hidden"))) void __hipUnregisterFatBinary(void** module) {
    postponed_module = module;
}

// HIP's version frees all memory without waiting for running kernels, and the scheduler's stays for a moment
// after the last join.
extern "C" hipError_t hipDeviceReset() {
    if (!hipthreads::detail::prepare_for_reset()) return hipErrorNotSupported;
    return next_definition<hipError_t()>("hipDeviceReset")();
}

// These two stand in front of HIP's in this module alone, under other names since HIP's header exports its
// own.
__attribute__((visibility("hidden"))) hipError_t free_device_memory(void* memory) __asm__("hipFree");
__attribute__((visibility("hidden"))) hipError_t free_host_memory(void* memory) __asm__("hipHostFree");

hipError_t free_device_memory(void* memory) {
    static auto* const original = next_definition<hipError_t(void*)>("hipFree");
    hipthreads::detail::prepare_for_free(memory);
    return original(memory);
}

hipError_t free_host_memory(void* memory) {
    static auto* const original = next_definition<hipError_t(void*)>("hipHostFree");
    hipthreads::detail::prepare_for_free(memory);
    return original(memory);
}

namespace hipthreads::detail::backend {
namespace {

std::optional<hipPointerAttribute_t> attributes_of(const void* address) {
    hipPointerAttribute_t attributes{};
    const bool is_known = hipPointerGetAttributes(&attributes, address) == hipSuccess &&
                          attributes.type != hipMemoryTypeUnregistered;
    return is_known ? std::optional(attributes) : std::nullopt;
}

}  // namespace

const runtime_traits traits{true, "GPU_MAX_HW_QUEUES", true, true};

std::size_t dynamic_shared_size() { return worker_block_room; }

/// HIP loads a program's code object whole.
void load(scheduler_kernel /*kernel*/) {}

kernel_needs needs_of(const void* kernel) {
    hipFuncAttributes attributes{};
    check(hipFuncGetAttributes(&attributes, kernel), "hipFuncGetAttributes", no_code_advice);
    return {attributes.localSizeBytes, attributes.sharedSizeBytes, attributes.numRegs};
}

bool reads_stack_limit_at_launch() { return !settings::get().defers_launches; }
bool has_slow_queries() { return false; }
bool wants_fixed_pool() { return false; }
void relax() {}
void before_only_thread(hipStream_t /*stream*/) {}

/// Memory that is only registered may have another address on the device.
void* lasting_memory::allocate(std::size_t bytes) { return pinned_memory::allocate(bytes); }
void lasting_memory::operator()(void* memory) const noexcept { pinned_memory()(memory); }

bool is_host_memory(const void* address) noexcept {
    const auto attributes = attributes_of(address);
    return attributes && (attributes->type == hipMemoryTypeHost || attributes->type == hipMemoryTypeManaged);
}

std::optional<int> device_of(const void* allocation) noexcept {
    const auto attributes = attributes_of(allocation);
    return attributes ? std::optional(attributes->device) : std::nullopt;
}

u64 context_of(const void* allocation) noexcept {
    u64 number = 0;
    if (hipPointerGetAttribute(&number, HIP_POINTER_ATTRIBUTE_BUFFER_ID, const_cast<void*>(allocation)) ==
        hipSuccess)
        return number + 1;
    static_cast<void>(hipGetLastError());
    return 0;
}

void end_of_program() noexcept {
    if (postponed_module != nullptr)
        next_definition<void(void**)>("__hipUnregisterFatBinary")(postponed_module);
}

}  // namespace hipthreads::detail::backend
