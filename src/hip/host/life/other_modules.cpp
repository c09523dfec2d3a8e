// A library that was opened with RTLD_LOCAL shares no symbol with the others. But the loader lists the ELF
// notes of all modules, so each has one that says where its calls are.
#include "other_modules.h"

#include <link.h>

#include <cstring>

extern "C" {
/// It is null until the module has made a thread.
__attribute__((visibility("hidden"), used)) const hipthreads::detail::module_calls* hipthreads_module_calls =
    nullptr;
}

namespace hipthreads::detail {
namespace {

struct module_note {
    ElfW(Nhdr) head;
    char name[12];
    int offset;  ///< It leads from this member to hipthreads_module_calls.
};

int collect_calls(dl_phdr_info* module, std::size_t /*size*/, void* found) {
    for (const ElfW(Phdr)* part = module->dlpi_phdr; part != module->dlpi_phdr + module->dlpi_phnum; ++part) {
        if (part->p_type != PT_NOTE || part->p_align != 4) continue;
        const char* next = reinterpret_cast<const char*>(module->dlpi_addr + part->p_vaddr);
        for (const char* const end = next + part->p_memsz; next + sizeof(module_note) <= end;) {
            const auto* const note = reinterpret_cast<const module_note*>(next);
            next += sizeof note->head + (note->head.n_namesz + 3) / 4 * 4 + (note->head.n_descsz + 3) / 4 * 4;
            if (note->head.n_type != 1 || note->head.n_namesz != 11 ||
                std::strcmp(note->name, "hipthreads") != 0)
                continue;
            const auto* const place = reinterpret_cast<const module_calls* const*>(
                reinterpret_cast<std::intptr_t>(&note->offset) + note->offset);
            if (const module_calls* const calls = __atomic_load_n(place, __ATOMIC_ACQUIRE))
                static_cast<std::vector<const module_calls*>*>(found)->push_back(calls);
        }
    }
    return 0;
}

}  // namespace

// The assembly is in a function, so that a compiler for the device leaves it out.
__attribute__((noinline)) void offer_to_other_modules(const module_calls& calls) noexcept {
    asm volatile(
        ".pushsection .note.hipthreads, \"a\", %%note\n"
        ".balign 4\n"
        ".long 11, 4, 1\n"
        ".asciz \"hipthreads\"\n"
        ".balign 4\n"
        ".long hipthreads_module_calls - .\n"
        ".popsection" ::);
    __atomic_store_n(&hipthreads_module_calls, &calls, __ATOMIC_RELEASE);
}

std::vector<const module_calls*> modules_with_threads() {
    std::vector<const module_calls*> found;
    dl_iterate_phdr(collect_calls, &found);
    return found;
}

}  // namespace hipthreads::detail
