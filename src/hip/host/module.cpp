#include "module.h"

#include <cxxabi.h>
#include <dlfcn.h>
#include <hip/__thread/record.h>
#include <link.h>

#include <atomic>

// The C++ ABI's name for this module, under which its static destructors are registered.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" __attribute__((visibility("hidden"))) void* __dso_handle;

namespace hipthreads::detail {
namespace {

/// Null in the program itself.
const link_map* own_library() {
    Dl_info symbol{};
    void* found = nullptr;
    dladdr1(reinterpret_cast<void*>(own_library), &symbol, &found, RTLD_DL_LINKMAP);
    const auto* const map = static_cast<const link_map*>(found);
    return map != nullptr && *map->l_name != '\0' ? map : nullptr;
}

}  // namespace

void keep_module_loaded() {
    if (const link_map* const library = own_library())
        dlopen(library->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

void destroy_static_objects_of_program() {
    // Unless the program is position-independent, its atexit handlers are registered under no name. They
    // would then run after the objects that they use had gone.
    if (own_library() == nullptr && __dso_handle != nullptr)
        abi::__cxa_finalize(static_cast<void*>(&__dso_handle));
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
