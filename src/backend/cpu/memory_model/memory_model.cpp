// The calls of <hip/cpu_atomics.h>.
#include "memory_model.h"

#include "../block_runner.h"
#include "../sanitizer_calls.h"

namespace hipthreads::cpu {
namespace {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
              "a narrow word is taken for the low bits of a wide one");

memory_model& own_model() { return *block_runner::current().place().model; }

/// Calls `access` with the word as an unsigned integer of its size.
template <class Access> std::uint64_t with_width(const void* word, unsigned size, Access access) {
    void* const address = const_cast<void*>(word);
    switch (size) {
        case 1: return access(static_cast<std::uint8_t*>(address));
        case 2: return access(static_cast<std::uint16_t*>(address));
        case 4: return access(static_cast<std::uint32_t*>(address));
        default: return access(static_cast<std::uint64_t*>(address));
    }
}

// The real accesses are as strong as can be. Whatever is weaker comes from the model alone.

std::uint64_t real_load(const void* word, unsigned size) {
    return with_width(word, size, [](auto* bits) { return __atomic_load_n(bits, __ATOMIC_SEQ_CST); });
}

std::uint64_t real_exchange(void* word, unsigned size, std::uint64_t value) {
    return with_width(word, size, [=](auto* bits) {
        return __atomic_exchange_n(bits, static_cast<std::decay_t<decltype(*bits)>>(value), __ATOMIC_SEQ_CST);
    });
}

std::uint64_t real_compare_exchange(void* word, unsigned size, std::uint64_t expected,
                                    std::uint64_t desired) {
    return with_width(word, size, [=](auto* bits) {
        using narrow = std::decay_t<decltype(*bits)>;
        return __sync_val_compare_and_swap(bits, static_cast<narrow>(expected), static_cast<narrow>(desired));
    });
}

}  // namespace

bool is_memory_modelled = has_thread_sanitizer();

memory_model::memory_model(unsigned device, unsigned place) {
    if (has_thread_sanitizer()) races.emplace(device);
    if (is_seeded) view.emplace(device, place);
}

void fence(ordering how) {
    interleave();
    how.order == __ATOMIC_SEQ_CST ? __atomic_thread_fence(__ATOMIC_SEQ_CST)
                                  : __atomic_thread_fence(__ATOMIC_ACQ_REL);
    if (!modelled::is_in_use()) return;
    auto& [races, view] = own_model();
    if (races) races->fence(how);
    if (view) {
        const unseen_section unseen;
        view->fence(how);
    }
}

bool modelled::follows_release_fence() {
    const auto& races = own_model().races;
    return races && races->has_release_fence();
}

std::uint64_t modelled::load(const void* word, unsigned size, ordering how) {
    auto& [races, view] = own_model();
    const std::uint64_t newest = real_load(word, size);
    if (races) races->after_read(word, how);
    if (!view) return newest;
    const unseen_section unseen;
    return view->load(word, size, newest, how);
}

void modelled::store(void* word, unsigned size, std::uint64_t value, ordering how) {
    auto& [races, view] = own_model();
    if (races) races->before_write(word, how);
    const std::uint64_t replaced = real_exchange(word, size, value);
    if (!view) return;
    const unseen_section unseen;
    view->write(word, size, replaced, value, how, false);
}

std::uint64_t modelled::compare_exchange(void* word, unsigned size, std::uint64_t expected,
                                         std::uint64_t desired, ordering how, int order_of_failure) {
    auto& [races, view] = own_model();
    // A release cannot be taken back, so it is made only if the exchange is likely to succeed.
    std::uint64_t found = real_load(word, size);
    if (found == expected) {
        if (races) races->before_write(word, how);
        found = real_compare_exchange(word, size, expected, desired);
    }
    if (found != expected) how.order = order_of_failure;
    if (races) races->after_read(word, how);
    if (!view) return found;
    const unseen_section unseen;
    view->read_newest(word, size, found, how);
    if (found == expected) view->write(word, size, found, desired, how, true);
    return found;
}

}  // namespace hipthreads::cpu
