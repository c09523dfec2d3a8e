#pragma once

#include <hip/__platform/platform.h>

#include <new>
#include <type_traits>

namespace hipthreads::detail {

/// Room for what a call returns: a value of any movable type, a reference, or nothing.
/// The user of the slot knows whether it is full, and destroys what is in it.
template <class T> class result_slot {
public:
    template <class Call> __device__ void fill(Call&& call) {
        // Through a local: for AMD, Clang 21 takes the place that a call returns into for a stack address.
        T value = call();
        ::new (platform::clear_for_doubtful<T, T>(bytes_)) T(static_cast<T&&>(value));
    }

    __host__ __device__ T& get() { return *reinterpret_cast<T*>(bytes_); }
    __host__ __device__ T&& take() { return static_cast<T&&>(get()); }

    __device__ void destroy() { get().~T(); }

private:
    alignas(T) unsigned char bytes_[sizeof(T)];
};

template <class Reference> class reference_slot {
public:
    template <class Call> __device__ void fill(Call&& call) {
        Reference target = call();
        target_ = __builtin_addressof(target);
    }

    __host__ __device__ auto& get() { return *target_; }
    __host__ __device__ Reference take() { return static_cast<Reference>(*target_); }
    __device__ void destroy() {}

private:
    std::remove_reference_t<Reference>* target_ = nullptr;
};

template <class T> class result_slot<T&> : public reference_slot<T&> {};
template <class T> class result_slot<T&&> : public reference_slot<T&&> {};

template <> class result_slot<void> {
public:
    template <class Call> __device__ void fill(Call&& call) { call(); }

    __host__ __device__ void get() {}
    __host__ __device__ void take() {}
    __device__ void destroy() {}
};

}  // namespace hipthreads::detail
