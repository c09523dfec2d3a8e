// Finds the addresses in an object with Clang, which tells the type of each member.
#pragma once

#include <hip/__platform/sum_types.h>
#include <hip/__platform/types.h>

#include <optional>
#include <type_traits>
#include <variant>

namespace hipthreads::detail::platform {

template <class T, class = void> inline constexpr bool is_complete = false;
template <class T> inline constexpr bool is_complete<T, std::void_t<decltype(sizeof(T))>> = true;

/// Another library's optional may be host code.
template <class T> inline constexpr bool can_be_opened = false;
template <class T> inline constexpr bool can_be_opened<std::optional<T>> = true;

/// Takes the place of printf in __builtin_dump_struct. That passes a member which printf could print as an
/// lvalue, and any other by its address; for a reference, that is the address of what it refers to. It enters
/// aggregates itself, unions included, which show as members that overlap.
template <class Classify, int Depth> class member_walk {
public:
    __device__ member_walk(const volatile void* object, std::size_t size, Classify classify)
        : start_(reinterpret_cast<u64>(object)), size_(size), classify_(classify) {}

    template <class T> __device__ static u32 classify_all(const T& value, Classify classify) {
        if constexpr (std::is_pointer_v<T>) {
            // For AMD, Clang calls a pointer private if it is either null or a local's address.
            if constexpr (!std::is_function_v<std::remove_pointer_t<T>>)
                return value != nullptr ? classify(value) : 0;
        } else if constexpr (std::is_array_v<T>) {
            u32 found = 0;
            if constexpr (std::extent_v<T> != 0 && alignof(T) >= alignof(void*)) {
                for (const auto& element : value) found |= classify_all(element, classify);
            }
            return found;
        } else if constexpr (std::is_class_v<T> && is_complete<T> && Depth > 0) {
            if constexpr (is_optional<T>) {
                if constexpr (can_be_opened<T>) return value.has_value() ? classify_all(*value, classify) : 0;
            } else if constexpr (is_variant<T>) {
                return classify_alternative(value, classify);
            } else if constexpr (sizeof(T) >= sizeof(void*)) {
                member_walk<Classify, Depth - 1> walk(__builtin_addressof(value), sizeof value, classify);
                __builtin_dump_struct(const_cast<const std::remove_cv_t<T>*>(__builtin_addressof(value)),
                                      walk);
                return walk.found();
            }
        }
        return 0;
    }

    template <class Member>
    __device__ void operator()(const char* /*format*/, const char* /*indent*/, const char* /*type*/,
                               const char* /*name*/, Member&& member) {
        if constexpr (std::is_lvalue_reference_v<Member>) {
            visit(member);
        } else if constexpr (std::is_object_v<std::remove_pointer_t<Member>>) {
            if (reinterpret_cast<u64>(member) - start_ < size_) return visit(*member);
            of_references_ |= classify_(member);
        }
    }

    /// A bit-field.
    template <class Bits>
    __device__ void operator()(const char*, const char*, const char*, const char*, std::size_t, Bits) {}

    /// Names, and the braces around an aggregate: " {\n", and "%s}\n" with an indent.
    template <std::size_t Size>
    __device__ void operator()(const char (&format)[Size], const char* = "", const char* = "",
                               const char* = "") {
        if (format[0] == ' ') ++nesting_;
        if (Size == sizeof "%s}\n" && format[Size > 2 ? 2 : 0] == '}' && --nesting_ < shallowest_)
            shallowest_ = nesting_;
    }

    __device__ u32 found() const { return of_members_ | of_references_; }

private:
    template <std::size_t Index = 0, class... Types>
    __device__ static u32 classify_alternative(const std::variant<Types...>& value, Classify classify) {
        if constexpr (Index < sizeof...(Types)) {
            return (value.index)() == Index ? classify_all(*std::get_if<Index>(&value), classify)
                                            : classify_alternative<Index + 1>(value, classify);
        }
        return 0;
    }

    /// Another library's has no interface that we know.
    template <class T> __device__ static u32 classify_alternative(const T& /*value*/, Classify /*classify*/) {
        return 0;
    }

    template <class T> __device__ void visit(const T& member) {
        if constexpr (is_complete<T> && !std::is_empty_v<std::conditional_t<is_complete<T>, T, int>>) {
            const u64 offset = reinterpret_cast<u64>(__builtin_addressof(member)) - start_;
            // The union is the innermost thing that holds both this and the member before.
            if (shallowest_ <= union_nesting_) union_nesting_ = 0;
            const bool overlaps = offset < end_of_members_;
            if (overlaps && union_nesting_ == 0) union_nesting_ = shallowest_;
            shallowest_ = nesting_;
            const u32 found = union_nesting_ == 0 ? classify_all(member, classify_) : 0;
            if (offset <= first_finding_) of_members_ = 0;
            if (of_members_ == 0) first_finding_ = offset;
            of_members_ |= found;
            if (offset + sizeof member > end_of_members_) end_of_members_ = offset + sizeof member;
        }
    }

    u64 start_;
    std::size_t size_;
    Classify classify_;
    int nesting_ = 0;
    int shallowest_ = 0;     ///< Since the last member.
    int union_nesting_ = 0;  ///< 0 unless this is a union's second or later member.
    u64 end_of_members_ = 0;
    u64 first_finding_ = 0;
    u32 of_members_ = 0;
    u32 of_references_ = 0;
};

inline constexpr bool has_doubtful_words = false;
template <class Whole, class... Parts> __device__ void* clear_for_doubtful(void* memory) { return memory; }
template <class T> __device__ bool may_point_to_stack(const T& /*object*/) { return false; }
template <class T> __device__ bool may_point_to_shared(const T& /*object*/) { return false; }

template <class T, class Classify> __device__ u32 classify_addresses(const T& object, Classify classify) {
    constexpr int deepest = 8;  // A class may refer to its own type.
    return member_walk<Classify, deepest>::classify_all(object, classify);
}

}  // namespace hipthreads::detail::platform
