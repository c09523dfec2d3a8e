// Finds the addresses in an object with g++ and nvcc, which cannot list a class's members.
//
// An aggregate tells their types when it is initialised. Of any other class one can learn whether it has an
// address at all, and from the back end's `mark_value_words` which words are sure to have no padding.
// Those are judged by their value. Any other word is doubtful: it may be a pointer, or a small member under
// padding that holds the rest of an old address.
#pragma once

#include <hip/__platform/sum_types.h>
#include <hip/__platform/types.h>

#include <cstring>
#include <type_traits>
#include <utility>

namespace hipthreads::detail::platform {

// These marks say what a word of an object is. A mark that padding has cut short is none of them.
inline constexpr u64 unpadded = ~u64{0};
inline constexpr u64 pointer_word = 0x0101'0101'0101'0101;
inline constexpr u64 doubtful = 0x0202'0202'0202'0202;

/// Laid over a T, with a mark for each word.
template <class T> struct alignas(T) words_of {
    static constexpr std::size_t count = sizeof(T) / sizeof(u64);

    u64 words[count];
};

template <class T> __device__ words_of<T> mark_all(u64 mark) {
    words_of<T> marks;
    for (u64& word : marks.words) word = mark;
    return marks;
}

// The back end supplies these three.
template <class T> __device__ words_of<T> mark_value_words();
__device__ inline bool is_private(const void* address);
__device__ inline bool is_in_shared_variable(const void* address);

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

/// The compiler takes long to find out whether a larger class is only numbers.
inline constexpr std::size_t largest_cast = 16 << 10;

enum class insight { no_address, marks, all_doubtful };

template <class T> __host__ __device__ constexpr insight insight_into() {
    constexpr std::size_t largest_marked = 512;  // Its marks may be on the stack.
    constexpr bool is_packed = alignof(T) < alignof(void*);
    if constexpr (!std::is_class_v<T> || sizeof(T) < sizeof(void*)) {
        return std::is_pointer_v<T> && !std::is_function_v<std::remove_pointer_t<T>> ? insight::marks
                                                                                     : insight::no_address;
    } else if constexpr (!std::is_trivially_copyable_v<T> || sizeof(T) > largest_cast) {
        // A class with a copy constructor of its own may well have unused room, as a small vector does.
        return is_packed ? insight::no_address : insight::all_doubtful;
    } else if constexpr (is_packed || sizeof(T) > largest_marked || is_sum_type<T>) {
        return is_only_numbers<T> ? insight::no_address : insight::all_doubtful;
    } else {
        return shows_members<T> || !is_only_numbers<T> ? insight::marks : insight::no_address;
    }
}

/// Initialises a member of any type, or an element of an array, with its marks.
template <std::size_t> struct member_marker {
    template <class Member, class = std::enable_if_t<std::is_trivially_copyable_v<Member>>>
    __device__ operator Member() const {
        if constexpr (insight_into<Member>() != insight::no_address && alignof(Member) >= alignof(void*)) {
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

/// All is doubtful unless it can name every member.
template <class T, std::size_t Count = 1> __device__ words_of<T> mark_aggregate() {
    constexpr std::size_t most_members = 64;
    using members = std::make_index_sequence<Count>;
    if constexpr (Count > most_members) {
        return mark_all<T>(is_only_numbers<T> ? 0 : doubtful);
    } else if constexpr (!takes_markers<T, members> ||
                         takes_markers<T, std::make_index_sequence<Count + 1>>) {
        return mark_aggregate<T, Count + 1>();
    } else if constexpr (takes_more<T, members>) {
        return mark_all<T>(is_only_numbers<T> ? 0 : doubtful);
    } else {
        return mark_members<T>(members());
    }
}

template <class T> __device__ words_of<T> mark_addresses() {
    if constexpr (std::is_pointer_v<T>) {
        return {{pointer_word}};
    } else if constexpr (insight_into<T>() == insight::all_doubtful) {
        return mark_all<T>(doubtful);
    } else if constexpr (shows_members<T>) {
        return mark_aggregate<T>();
    } else {
        return mark_value_words<T>();
    }
}

/// Out of line, so that all of the caller's frame is above it.
__device__ HIPTHREADS_OUTLINED inline bool is_above_own_frame(const void* address) {
    const volatile char here = 0;
    return reinterpret_cast<u64>(address) > reinterpret_cast<u64>(&here);
}

__device__ inline bool is_in_live_frame(const void* address) {
    return is_private(address) && is_above_own_frame(address);
}

/// A packed class may have a pointer at any multiple of its alignment.
template <class T>
inline constexpr std::size_t word_step = alignof(T) < sizeof(void*) ? alignof(T) : sizeof(void*);

template <class T> __device__ const void* word_at(const T& object, std::size_t index) {
    const auto* const bytes = reinterpret_cast<const char*>(__builtin_addressof(object));
    const void* word = nullptr;
    ::memcpy(static_cast<void*>(&word), __builtin_assume_aligned(bytes + index * word_step<T>, word_step<T>),
             sizeof word);
    return word;
}

template <class T, class Classify>
__device__ u32 classify_addresses([[maybe_unused]] const T& object, [[maybe_unused]] Classify classify) {
    u32 found = 0;
    if constexpr (insight_into<std::remove_cv_t<T>>() == insight::marks) {
        const auto marks = mark_addresses<std::remove_cv_t<T>>();
        for (std::size_t index = 0; index < marks.count; ++index) {
            if (marks.words[index] != pointer_word && marks.words[index] != unpadded) continue;
            const void* const word = platform::word_at(object, index);
            // Numbers are far less likely to spell the address of a variable that exists.
            if (marks.words[index] == pointer_word || is_in_live_frame(word) || is_in_shared_variable(word))
                found |= classify(word);
        }
    }
    return found;
}

inline constexpr bool has_doubtful_words = true;

template <class T, class Test>
__device__ bool any_doubtful_word([[maybe_unused]] const T& object, [[maybe_unused]] Test test) {
    using type = std::remove_cv_t<T>;
    bool is_found = false;
    if constexpr (insight_into<type>() == insight::marks) {
        const auto marks = mark_addresses<type>();
        for (std::size_t index = 0; index < marks.count; ++index) {
            if (marks.words[index] == doubtful) is_found |= test(platform::word_at(object, index));
        }
    } else if constexpr (insight_into<type>() == insight::all_doubtful) {
        for (std::size_t index = 0; index <= (sizeof(T) - sizeof(void*)) / word_step<T>; ++index)
            is_found |= test(platform::word_at(object, index));
    }
    return is_found;
}

/// Memory that is used again often holds old addresses, which a constructor would leave in its padding.
template <class Whole, class... Parts> __device__ void* clear_for_doubtful(void* memory) {
    if constexpr (((insight_into<std::remove_cv_t<Parts>>() == insight::all_doubtful) || ...)) {
        ::memset(__builtin_assume_aligned(memory, alignof(Whole)), 0, sizeof(Whole));
        // The compiler would drop stores that come just before a constructor.
        asm volatile("" : : : "memory");
    }
    return memory;
}

template <class T> __device__ bool may_point_to_stack(const T& object) {
    return platform::any_doubtful_word(object, [](const void* word) { return is_in_live_frame(word); });
}

template <class T> __device__ bool may_point_to_shared(const T& object) {
    return platform::any_doubtful_word(object, [](const void* word) { return is_in_shared_variable(word); });
}

}  // namespace hipthreads::detail::platform
