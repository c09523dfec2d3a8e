// The atomic accesses and fences of device code on the CPU: the user's and the library's alike.
//
// Usually they are the CPU's own. Under ThreadSanitizer or a seed they go through a model of a GPU's memory,
// in which an order or a scope gives what it says and no more.
#pragma once

#include <hip/cpu_device.h>

#include <cstdint>
#include <cstring>
#include <type_traits>

namespace hipthreads::cpu {

/// `block` stands for the narrower scopes too.
enum class scope { block, device, system };

struct ordering {
    int order;  ///< One of the compiler's __ATOMIC_ constants.
    scope reach;
};

constexpr bool acquires(int order) { return order != __ATOMIC_RELAXED && order != __ATOMIC_RELEASE; }
constexpr bool releases(int order) { return order == __ATOMIC_RELEASE || order >= __ATOMIC_ACQ_REL; }

/// Set before the first kernel runs.
extern bool is_memory_modelled;

void fence(ordering how);

/// The model's accesses, for a running lane. No sanitizer sees them.
namespace modelled {

std::uint64_t load(const void* word, unsigned size, ordering how);
void store(void* word, unsigned size, std::uint64_t value, ordering how);
/// Returns what the word held.
std::uint64_t compare_exchange(void* word, unsigned size, std::uint64_t expected, std::uint64_t desired,
                               ordering how, int order_of_failure);
/// Returns whether a relaxed write would complete a release that a fence has begun.
bool follows_release_fence();

inline bool is_in_use() { return is_memory_modelled && in_kernel(); }

template <class T> std::uint64_t bits_of(T value) {
    static_assert(sizeof value <= sizeof(std::uint64_t), "a GPU has no wider atomics");
    std::uint64_t bits = 0;
    std::memcpy(&bits, &value, sizeof value);
    return bits;
}

template <class T> T from_bits(std::uint64_t bits) {
    T value;
    std::memcpy(&value, &bits, sizeof value);
    return value;
}

// These show the sanitizers a harmless access in place of the model's. An atomic of a block's scope is shown
// as a plain access, since another block that uses the word races with it. Each set of lanes is shown to use
// a byte of its own, since those of one block do not.

template <class T> volatile unsigned char* shown_byte(const T* word) {
    return reinterpret_cast<volatile unsigned char*>(const_cast<T*>(word)) + position->set % sizeof *word;
}

template <class T> bool is_shown_as_plain(const T* word, ordering how) {
    return how.reach == scope::block && (sizeof *word >= lane_sets || !position->has_siblings);
}

template <class T> void show_read(const T* word, ordering how) {
    const volatile unsigned char* const byte = shown_byte(word);
    static_cast<void>(is_shown_as_plain(word, how) ? *byte : __atomic_load_n(byte, __ATOMIC_RELAXED));
}

template <class T> void show_write(T* word, ordering how) {
    // A write that relies on a fence is not shown. The fence does not cover it, so it would seem to race with
    // a reader that goes on to free the word.
    if (follows_release_fence() && !releases(how.order)) return;
    volatile unsigned char* const byte = shown_byte(word);
    if (is_shown_as_plain(word, how)) {
        *byte = *byte;
    } else {
        __atomic_fetch_or(byte, 0, __ATOMIC_RELAXED);
    }
}

}  // namespace modelled

/// Keeps a value from taking part in deduction.
template <class T> using operand = std::remove_cv_t<T>;

template <class T> operand<T> atomic_load(const T* word, ordering how) {
    interleave();
    operand<T> value;
    if (modelled::is_in_use()) {
        const auto* const address = const_cast<const operand<T>*>(word);
        modelled::show_read(address, how);
        return modelled::from_bits<operand<T>>(modelled::load(address, sizeof value, how));
    }
    __atomic_load(word, &value, how.order);
    return value;
}

/// A relaxed load that the sanitizers do not see.
template <class T> [[gnu::no_sanitize_thread, gnu::no_sanitize_address]] T peek(const T* word, scope reach) {
    interleave();
    if (!modelled::is_in_use()) return __atomic_load_n(word, __ATOMIC_RELAXED);
    return modelled::from_bits<T>(modelled::load(word, sizeof *word, {__ATOMIC_RELAXED, reach}));
}

template <class T> void atomic_store(T* word, operand<T> value, ordering how) {
    interleave();
    if (!modelled::is_in_use()) return __atomic_store(word, &value, how.order);
    auto* const address = const_cast<operand<T>*>(word);
    modelled::show_write(address, how);
    modelled::store(address, sizeof value, modelled::bits_of(value), how);
}

/// With no switch of lanes. It compares bits, and updates `expected` if it fails.
template <class T>
bool replace_if_equal(T* word, operand<T>& expected, operand<T> desired, ordering how, int order_of_failure) {
    if (!modelled::is_in_use())
        return __atomic_compare_exchange(word, &expected, &desired, false, how.order, order_of_failure);
    auto* const address = const_cast<operand<T>*>(word);
    modelled::show_write(address, how);
    const std::uint64_t wanted = modelled::bits_of(expected);
    const std::uint64_t found = modelled::compare_exchange(address, sizeof desired, wanted,
                                                           modelled::bits_of(desired), how, order_of_failure);
    expected = modelled::from_bits<operand<T>>(found);
    return found == wanted;
}

/// Returns what the word held. A failure is relaxed.
template <class T>
operand<T> atomic_compare_exchange(T* word, operand<T> expected, operand<T> desired, ordering how) {
    interleave();
    cpu::replace_if_equal(word, expected, desired, how, __ATOMIC_RELAXED);
    return expected;
}

/// Replaces the word by `change(word)`, and returns what it held.
template <class T, class Change> operand<T> atomic_change(T* word, ordering how, Change change) {
    interleave();
    operand<T> old{};
    // The model's load might give an old value, so there the first attempt finds the newest.
    if (!modelled::is_in_use()) __atomic_load(word, &old, __ATOMIC_RELAXED);
    while (!cpu::replace_if_equal(word, old, static_cast<operand<T>>(change(old)), how, __ATOMIC_RELAXED)) {
    }
    return old;
}

#define HIPTHREADS_CPU_OPERATION(name, result)                                                             \
    template <class T> operand<T> name(T* word, operand<T> value, ordering how) {                          \
        return cpu::atomic_change(word, how, [value]([[maybe_unused]] operand<T> old) { return result; }); \
    }

HIPTHREADS_CPU_OPERATION(atomic_exchange, value)
HIPTHREADS_CPU_OPERATION(atomic_add, old + value)
HIPTHREADS_CPU_OPERATION(atomic_sub, old - value)
HIPTHREADS_CPU_OPERATION(atomic_min, value < old ? value : old)
HIPTHREADS_CPU_OPERATION(atomic_max, old < value ? value : old)
HIPTHREADS_CPU_OPERATION(atomic_and, (old & value))
HIPTHREADS_CPU_OPERATION(atomic_or, old | value)
HIPTHREADS_CPU_OPERATION(atomic_xor, old ^ value)
// These two wrap round after `value`.
HIPTHREADS_CPU_OPERATION(atomic_increment, old >= value ? 0 : old + 1)
HIPTHREADS_CPU_OPERATION(atomic_decrement, old == 0 || old > value ? value : old - 1)
#undef HIPTHREADS_CPU_OPERATION

}  // namespace hipthreads::cpu
