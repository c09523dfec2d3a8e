// Finds the addresses in an object with g++ and nvcc, which cannot list a class's members.
//
// An aggregate tells their types when it is initialised. Of any other class one can learn whether it has an
// address at all, and from the back end's `mark_value_words` which words are sure to have no padding.
#pragma once

#include <hip/__platform/sum_types.h>
#include <hip/__platform/types.h>

#include <cstring>
#include <type_traits>
#include <utility>

namespace hipthreads::detail::platform {

inline constexpr u64 marked = ~u64{0};

/// Laid over a T. A word that may be an address is `marked`.
template <class T> struct alignas(T) words_of {
    static constexpr std::size_t count = sizeof(T) / sizeof(u64);

    u64 words[count];
};

template <class T> __device__ words_of<T> mark_value_words();
template <class T> __device__ words_of<T> mark_addresses();

template <class T> struct alignas(T) bytes_of {
    unsigned char bytes[sizeof(T)];
};

template <class T> __host__ __device__ constexpr bool exists(const T& /*value*/) { return true; }

/// A constant expression cannot cast to a type that holds a pointer, a reference or a union.
template <class T, class = void> inline constexpr bool is_only_numbers = false;
template <class T>
inline constexpr bool
    is_only_numbers<T, std::enable_if_t<platform::exists(__builtin_bit_cast(T, bytes_of<T>{}))>> = true;

/// In this order: to g++ a lambda is no longer trivially copyable once the second has been asked of it.
template <class T>
inline constexpr bool shows_members = std::conjunction_v<std::is_aggregate<T>, std::is_copy_assignable<T>>;

template <class T> __host__ __device__ constexpr bool may_hold_address() {
    constexpr std::size_t largest_class = 512;  // Its marks may be on the stack.
    // A class with a copy constructor of its own may well have unused room, as a small vector does.
    if constexpr (std::is_class_v<T> && std::is_trivially_copyable_v<T> && alignof(T) >= alignof(void*) &&
                  sizeof(T) <= largest_class) {
        return shows_members<T> || !(is_only_numbers<T> || is_sum_type<T>);
    } else {
        return std::is_pointer_v<T> && !std::is_function_v<std::remove_pointer_t<T>>;
    }
}

/// Initialises a member of any type, or an element of an array, with its marks.
template <std::size_t> struct member_marker {
    template <class Member, class = std::enable_if_t<std::is_trivially_copyable_v<Member>>>
    __device__ operator Member() const {
        if constexpr (may_hold_address<Member>()) {
            return __builtin_bit_cast(Member, mark_addresses<Member>());
        } else {
            return __builtin_bit_cast(Member, bytes_of<Member>{});
        }
    }
};

template <class T, class Indices, class = void> inline constexpr bool takes_markers = false;
template <class T, std::size_t... Index>
inline constexpr bool
    takes_markers<T, std::index_sequence<Index...>, std::void_t<decltype(T{member_marker<Index>()...})>> =
        true;

template <class T, class Indices, class = void> inline constexpr bool takes_more = false;
template <class T, std::size_t... Index>
inline constexpr bool
    takes_more<T, std::index_sequence<Index...>, std::void_t<decltype(T{member_marker<Index>()..., {}})>> =
        true;

template <class T, std::size_t... Index> __device__ words_of<T> mark_members(std::index_sequence<Index...>) {
    return __builtin_bit_cast(words_of<T>, (T{member_marker<Index>()...}));
}

/// Marks nothing unless it can name every member.
template <class T, std::size_t Count = 1> __device__ words_of<T> mark_aggregate() {
    constexpr std::size_t most_members = 64;
    using members = std::make_index_sequence<Count>;
    if constexpr (Count > most_members) {
        return {};
    } else if constexpr (!takes_markers<T, members> ||
                         takes_markers<T, std::make_index_sequence<Count + 1>>) {
        return mark_aggregate<T, Count + 1>();
    } else if constexpr (takes_more<T, members>) {
        return {};
    } else {
        return mark_members<T>(members());
    }
}

template <class T> __device__ words_of<T> mark_addresses() {
    if constexpr (std::is_pointer_v<T>) {
        return {{marked}};
    } else if constexpr (shows_members<T>) {
        return mark_aggregate<T>();
    } else {
        return mark_value_words<T>();
    }
}

template <class T, class Classify>
__device__ u32 classify_addresses([[maybe_unused]] const T& object, [[maybe_unused]] Classify classify) {
    u32 found = 0;
    if constexpr (may_hold_address<std::remove_cv_t<T>>()) {
        const auto* const bytes = reinterpret_cast<const char*>(__builtin_addressof(object));
        const auto marks = mark_addresses<std::remove_cv_t<T>>();
        for (std::size_t index = 0; index < marks.count; ++index) {
            if (marks.words[index] != marked) continue;
            const void* word = nullptr;
            ::memcpy(static_cast<void*>(&word),
                     __builtin_assume_aligned(bytes + index * sizeof word, sizeof word), sizeof word);
            found |= classify(word);
        }
    }
    return found;
}

}  // namespace hipthreads::detail::platform
