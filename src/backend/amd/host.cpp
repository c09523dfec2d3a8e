#include <dlfcn.h>
#include <hip/__host/guards.h>
#include <hip/__host/settings.h>

#include <cstdio>
#include <fstream>
#include <vector>

#include "../host_helpers.h"

namespace {

/// There is one for the relocatable code, and one for each file that was built without it.
std::vector<void**>& postponed_modules() {
    // It is never destroyed, since it is used after the static objects.
    static auto* const modules = new std::vector<void**>;
    return *modules;
}

/// Finds the definition that HIP's libraries have of that name.
template <class Function> Function* next_definition(const char* name) {
    return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

// The compiler has this called at exit, before the program's static destructors, which may yet need the code.
// This one, which is seen only by the program or library that links the archive, postpones that to
// end_of_program. NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" __attribute__((visibility("hidden"))) void __hipUnregisterFatBinary(void** module) {
    postponed_modules().push_back(module);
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

/// From ROCm 7.14 on, priorities may be ignored. A stream of an execution context, which came with that
/// release, has a mask of compute units, and such a stream never shares its queue. The calls are looked up,
/// so that one build serves every release. Null if they are not there.
private_stream make_stream_in_execution_context() {
    /// Room for a hipDevResource.
    struct alignas(void*) resource {
        char bytes[256];
    };
    constexpr int compute_units = 1;  // hipDevResourceTypeSm
    auto* const get_resource = next_definition<hipError_t(int, resource*, int)>("hipDeviceGetDevResource");
    auto* const describe =
        next_definition<hipError_t(void**, resource*, unsigned)>("hipDevResourceGenerateDesc");
    auto* const create = next_definition<hipError_t(void**, void*, int, unsigned)>("hipGreenCtxCreate");
    auto* const destroy = next_definition<hipError_t(void*)>("hipExecutionCtxDestroy");
    auto* const create_stream =
        next_definition<hipError_t(hipStream_t*, void*, unsigned, int)>("hipExecutionCtxStreamCreate");
    if (create_stream == nullptr) return nullptr;

    int device = 0;
    resource all_units{};
    void* description = nullptr;
    void* context = nullptr;
    hipStream_t stream = nullptr;
    HIPTHREADS_CHECK(hipGetDevice(&device));
    check_call(get_resource(device, &all_units, compute_units), "hipDeviceGetDevResource");
    check_call(describe(&description, &all_units, 1), "hipDevResourceGenerateDesc");
    check_call(create(&context, description, device, 0), "hipGreenCtxCreate");
    const std::shared_ptr<void> owner(
        context, [destroy](void* made) { check_release(destroy(made), "hipExecutionCtxDestroy"); });
    check_call(create_stream(&stream, context, hipStreamNonBlocking, 0), "hipExecutionCtxStreamCreate");
    return {stream, [owner](hipStream_t made) { stream_destroyer()(made); }};
}

/// The driver evicts a process's queues now and then, as for a fork or the migration of a page.
void warn_if_waves_cannot_be_preempted() {
    int is_enabled = 1;
    if (!(std::ifstream("/sys/module/amdgpu/parameters/cwsr_enable") >> is_enabled) || is_enabled != 0)
        return;
    std::fputs(
        "hipThreads: the amdgpu driver was loaded with cwsr_enable=0, so it cannot preempt the scheduler's "
        "kernel, and may reset the GPU while threads run; remove that parameter\n",
        stderr);
}

}  // namespace

const runtime_traits traits{"GPU_MAX_HW_QUEUES", true, false, true, true, false};

std::size_t dynamic_shared_size() { return scheduler_shared_size; }

/// HIP loads a program's code object whole. Only the waves of a launch take stack, so there is little to
/// save.
stack_needs load(scheduler_kernel /*kernel*/) {
    warn_if_waves_cannot_be_preempted();
    return {};
}

/// With that setting every queue keeps scratch for the whole device, so the scheduler must do with one.
bool wants_fixed_pool() { return settings::get().keeps_all_scratch; }

bool needs_launch_to_see_copies() { return false; }

/// Where priorities count, streams of one priority share four queues. So none of ours has the usual one.
private_stream make_private_stream(bool is_urgent) {
    const private_stream stream = make_stream_in_execution_context();
    return stream != nullptr ? stream : make_stream_of_priority(is_urgent);
}

std::optional<u32> queues_shared_with_user() { return std::nullopt; }

/// On ROCm 7 any call returns a fault, and a query would wait for a host thread that is synchronising.
hipError_t look_for_fault(hipStream_t stream) noexcept {
    int device = 0;
    const hipError_t code = hipGetDevice(&device);
    return code != hipSuccess || platform::is_rocm_7_or_later() ? code : hipStreamQuery(stream);
}

bool follows_seed() { return false; }
void relax() {}
void before_only_thread(hipStream_t /*stream*/) {}

/// Memory that is only registered may have another address on the device.
void* lasting_memory::allocate(std::size_t bytes) { return pinned_memory::allocate(bytes); }
void lasting_memory::operator()(void* memory) const noexcept { pinned_memory()(memory); }

bool is_host_memory(const void* address) noexcept {
    const auto attributes = attributes_of(address);
    if (!attributes) return is_reachable_pageable_memory(address);
    return attributes->type == hipMemoryTypeHost || attributes->type == hipMemoryTypeManaged;
}

std::optional<int> device_of(const void* allocation) noexcept {
    const auto attributes = attributes_of(allocation);
    return attributes ? std::optional(attributes->device) : std::nullopt;
}

hipError_t get_allocation_number(const void* allocation, u64* number) noexcept {
    return platform::get_allocation_number(allocation, number);
}

void end_of_program() noexcept {
    for (void** module : std::exchange(postponed_modules(), {}))
        next_definition<void(void**)>("__hipUnregisterFatBinary")(module);
}

}  // namespace hipthreads::detail::backend
