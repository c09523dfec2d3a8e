// A watch states what a wait is for as data, so that another wave can check it for a parked thread.
#pragma once

#include <hip/__base/anywhere.h>
#include <hip/__base/bits.h>

namespace hipthreads::detail {

/// Returns true for a lane's stack or __shared__ memory, whose addresses mean something else to other waves.
__device__ inline bool is_local(const void* address) {
    return platform::is_private(address) || platform::is_shared(address);
}

/// A watch holds when a field of a word lies in a range, which may wrap. The default watch never holds. A
/// `field` is a mask with one run of set bits.
class watch {
public:
    constexpr watch() = default;

    template <class Word>
    __device__ static watch within(const Word& word, u64 first, u64 last, u64 field = ~Word{0}) {
        // The field is moved to the top of 64 bits, where it wraps by itself, and the bits under it do not
        // count.
        const u32 shift = 64 - lowest_bit(field) - count_bits(field);
        const u64 span = ((last - first) & field) << shift | low_bits(64 - count_bits(field));
        return {&word, sizeof word, shift, first << shift, span};
    }
    template <class Word> __device__ static watch equals(const Word& word, u64 value, u64 field = ~Word{0}) {
        return within(word, value, value, field);
    }
    template <class Word> __device__ static watch differs(const Word& word, u64 value, u64 field = ~Word{0}) {
        const u64 one = field & ~(field - 1);
        return within(word, value + one, value - one, field);
    }

    /// Reads the word with a relaxed load.
    __device__ bool holds() const {
        if (word_ == nullptr) return false;
        const u64 seen = size_ == sizeof(u64) ? read<u64>() : read<u32>();
        return (seen << shift_) - first_ <= span_;
    }

    __device__ const void* word() const { return word_; }
    __device__ bool is_global() const { return word_ != nullptr && !detail::is_local(word_); }
    __device__ bool is_local() const { return word_ != nullptr && detail::is_local(word_); }

private:
    __device__ watch(const void* word, u32 size, u32 shift, u64 first, u64 span)
        : word_(word), first_(first), span_(span), size_(size), shift_(shift) {}

    template <class Word> __device__ Word read() const {
        const auto* const word = static_cast<const Word*>(word_);
        return platform::has_atomics(word) ? platform::peek(word) : *word;
    }

    const void* word_ = nullptr;
    u64 first_ = 0;
    u64 span_ = 0;
    u32 size_ = 0;
    u32 shift_ = 0;
};

/// A parked thread wakes when its key is unparked, or either watch holds. No other thread can name a local
/// object, so if the first watch is local, the word of the second stands in for the key.
struct wake_condition {
    __device__ bool holds() const { return first.holds() || second.holds(); }

    const void* key;  ///< This is null if no one will unpark the thread.
    watch first = {};
    watch second = {};
};

}  // namespace hipthreads::detail
