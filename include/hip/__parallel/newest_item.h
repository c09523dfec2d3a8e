#pragma once

#include <hip/__base/atomic.h>

#include <cstring>

namespace hipthreads::detail {

/// A copy of the host's newest item, if that is small. The device reads it together with the senders' word,
/// which saves a trip to the host. Each word has four of its bytes under its number, so a torn copy shows.
class newest_item {
public:
    static constexpr std::size_t capacity = 16;

    struct alignas(capacity) bytes {
        unsigned char all[capacity];
    };

    void write(const void* item, std::size_t size, u64 index) {
        if (size > capacity) return;
        u32 parts[capacity / sizeof(u32)] = {};
        std::memcpy(parts, item, size);
        for (std::size_t part = 0; part < parts_in(size); ++part)
            __atomic_store_n(&words_[part].value, tag_of(index) << 32 | parts[part], __ATOMIC_RELAXED);
    }

    /// False if it is not the item at `index`.
    template <std::size_t Size> __device__ bool read(bytes& item, u64 index) const {
        u64 words[parts_in(Size)];
        for (std::size_t part = 0; part < parts_in(Size); ++part)
            words[part] = load<order::relaxed, scope::system>(words_[part].value);
        bool is_whole = true;
        for (std::size_t part = 0; part < parts_in(Size); ++part) {
            __builtin_memcpy(item.all + part * sizeof(u32), &words[part], sizeof(u32));
            is_whole &= words[part] >> 32 == tag_of(index);
        }
        return is_whole;
    }

private:
    __host__ __device__ static constexpr std::size_t parts_in(std::size_t size) { return (size + 3) / 4; }
    __host__ __device__ static constexpr u64 tag_of(u64 index) { return static_cast<u32>(index + 1); }

    /// NVIDIA's reads of host memory follow each other if they fall in the same 32 bytes.
    struct alignas(32) spaced_word {
        u64 value;
    };

    spaced_word words_[capacity / sizeof(u32)];
};

}  // namespace hipthreads::detail
