#pragma once

#include <hip/__base/atomic.h>
#include <hip/__base/bits.h>

namespace hipthreads::detail {

/// The set has a bit for each slab. Whoever takes a slab out sees what was written before it was added.
class slab_set {
public:
    static constexpr u32 none = ~0U;

    /// `bits` must be zero.
    __device__ void set_up(u64* bits) {
        bits_ = bits;
        size_ = 0;
    }

    __device__ u32 size() const {
        return static_cast<u32>(larger(static_cast<int>(load<order::relaxed, scope::device>(size_)), 0));
    }

    __device__ void add(u32 number) {
        const u64 own = bit(number % 64);
        if ((fetch_or<order::release, scope::device>(bits_[number / 64], own) & own) == 0)
            fetch_add<order::relaxed, scope::device>(size_, 1);
    }

    /// Takes out a number under `end`, or returns `none`. The search goes round from `cursor`, and each word
    /// that it reads costs one of `looks`.
    __device__ u32 take(u32 end, u32& cursor, u32& looks) {
        while (end != 0 && looks != 0 && size() != 0) {
            --looks;
            cursor %= (end + 63) / 64 * 64;
            const u64 found =
                load<order::relaxed, scope::device>(bits_[cursor / 64]) & ~low_bits(cursor % 64);
            const u32 number = cursor / 64 * 64 + (found != 0 ? lowest_bit(found) : 63);
            cursor = number + 1;
            const u64 own = bit(number % 64);
            if (found == 0 || (fetch_and<order::acquire, scope::device>(bits_[number / 64], ~own) & own) == 0)
                continue;
            fetch_sub<order::relaxed, scope::device>(size_, 1);
            return number;
        }
        return none;
    }

private:
    u64* bits_;
    alignas(128) u32 size_;
};

}  // namespace hipthreads::detail
