#pragma once

#include <hip/__base/source_location.h>

namespace hipthreads::detail {

/// At most the last `limit` characters of a path, whose end says more than its start.
__device__ inline const char* end_of(const char* path, std::size_t limit) {
    std::size_t length = 0;
    while (path[length] != '\0') ++length;
    return path + (length > limit ? length - limit : 0);
}

/// As much as fits. It makes no call, unlike text_writer.
template <std::size_t Size> __device__ void copy_text(char (&to)[Size], const char* from) {
    u32 length = 0;
    HIPTHREADS_ROLLED
    for (; length < Size - 1 && from[length] != '\0'; ++length) to[length] = from[length];
    to[length] = '\0';
}

/// Builds text in a fixed buffer, as the device has no snprintf. What does not fit is dropped.
class text_writer {
public:
    template <std::size_t Size>
    __host__ __device__ explicit text_writer(char (&buffer)[Size]) : next_(buffer), last_(buffer + Size - 1) {
        *next_ = '\0';
    }

    __host__ __device__ std::size_t room() const { return static_cast<std::size_t>(last_ - next_); }

    __host__ __device__ HIPTHREADS_OUTLINED text_writer& operator<<(const char* text) {
        char* next = next_;
        while (*text != '\0' && next != last_) *next++ = *text++;
        *next = '\0';
        next_ = next;
        return *this;
    }

    __host__ __device__ text_writer& operator<<(u64 number) { return digits<10>(number); }
    __host__ __device__ text_writer& operator<<(const void* address) {
        return (*this << "0x").digits<16>(reinterpret_cast<u64>(address));
    }
    __host__ __device__ text_writer& operator<<(const source_location& where) {
        return *this << where.file << ":" << u64{where.line};
    }

private:
    template <u32 Base> __host__ __device__ HIPTHREADS_OUTLINED text_writer& digits(u64 number) {
        char text[21];
        u32 first = sizeof text - 1;
        text[first] = '\0';
        do {
            const auto digit = static_cast<char>(number % Base);
            text[--first] = static_cast<char>(digit < 10 ? '0' + digit : 'a' - 10 + digit);
            number /= Base;
        } while (number != 0);
        return *this << &text[first];
    }

    char* next_;
    char* last_;
};

}  // namespace hipthreads::detail
