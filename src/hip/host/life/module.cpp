#include "module.h"

#include <cxxabi.h>
#include <dlfcn.h>
#include <hip/__thread/record.h>
#include <link.h>

#include <atomic>
#include <csetjmp>

// This is the C++ ABI's name for this module, under which its static destructors are registered.
extern "C" __attribute__((visibility("hidden"))) void* handle_of_module __asm__("__dso_handle");

namespace hipthreads::detail {
namespace {

/// Returns null in the program itself.
const link_map* own_library() {
    Dl_info symbol{};
    void* found = nullptr;
    dladdr1(reinterpret_cast<void*>(own_library), &symbol, &found, RTLD_DL_LINKMAP);
    const auto* const map = static_cast<const link_map*>(found);
    return map != nullptr && *map->l_name != '\0' ? map : nullptr;
}

std::jmp_buf* after_static_objects = nullptr;

void stop_before_runtime_teardown(void* /*unused*/) {
    if (after_static_objects != nullptr) std::longjmp(*after_static_objects, 1);
}

/// CUDA's static runtime registers its own teardown under the program's name too, at priority 150. While the
/// driver is still up, that waits for running kernels. This handler is between it and the static objects.
__attribute__((constructor(1000))) void mark_start_of_static_objects() {
    abi::__cxa_atexit(stop_before_runtime_teardown, nullptr, static_cast<void*>(&handle_of_module));
}

}  // namespace

void keep_module_loaded() {
    if (const link_map* const library = own_library())
        dlopen(library->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

void destroy_static_objects_of_program() {
    // Unless the program is position-independent, its atexit handlers are registered under no name. They
    // would then run after the objects that they use had gone.
    if (own_library() != nullptr || handle_of_module == nullptr) return;
    std::jmp_buf here;
    after_static_objects = &here;
    // Only the C library's frames are left in this way.
    if (setjmp(here) == 0) abi::__cxa_finalize(static_cast<void*>(&handle_of_module));
    after_static_objects = nullptr;
}

u64 first_id_of_module() {
    static const u64 first = (reinterpret_cast<u64>(own_library()) * scatter >> 3) / id_step * id_step;
    return first;
}

u64 first_id_of_new_runtime() {
    static std::atomic<u64> runtimes{0};
    const u64 offset = runtimes.fetch_add(1, std::memory_order_relaxed) * scatter >> 3;
    return first_id_of_module() + offset / id_step * id_step;
}

u64 reserve_ids(u64 count) {
    static std::atomic<u64> reserved{0};
    return first_id_of_module() + reserved.fetch_add(count, std::memory_order_relaxed) * id_step;
}

}  // namespace hipthreads::detail
