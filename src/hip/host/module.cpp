#include "module.h"

#include <dlfcn.h>
#include <hip/__thread/record.h>
#include <link.h>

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

u64 first_id_of_module() {
    static const u64 first = (reinterpret_cast<u64>(own_library()) * scatter >> 3) / id_step * id_step;
    return first;
}

}  // namespace hipthreads::detail
