#pragma once

#include <hip/__thread/fork_join.h>
#include <hip/__thread/private_address.h>

namespace hipthreads {
namespace detail {

template <class Iterator, class Fn> class worklist_job;

/// A trivially copyable value, which need have no default constructor.
template <class T> struct item_bytes {
    __device__ T& get() { return *reinterpret_cast<T*>(bytes); }

    alignas(T) unsigned char bytes[sizeof(T)];
};

/// Items in thread storage, on their way from one lane to others.
template <class T> struct alignas(larger(alignof(T), alignof(void*))) parcel {
    __device__ static parcel* make(u32 count, parcel* next, source_location where) {
        return ::new (device::allocate(size_for(count), where)) parcel{next, count};
    }
    __device__ void destroy() { device::deallocate(this, size_for(count)); }

    __device__ item_bytes<T>& operator[](u32 index) {
        return reinterpret_cast<item_bytes<T>*>(this + 1)[index];
    }
    __device__ static std::size_t size_for(u32 count) { return sizeof(parcel) + count * sizeof(T); }

    parcel* next;
    u32 count;
};

}  // namespace detail

/// What `parallel_for_each` gives its function, to add further items. It belongs to the lane that it is given
/// to.
template <class T> class feeder {
    using u32 = detail::u32;

public:
    feeder(const feeder&) = delete;
    feeder& operator=(const feeder&) = delete;

    __device__ void add(const T& item, detail::source_location where = detail::source_location::current()) {
        if (!detail::expect(
                detail::reach::of(item).is_everyone(), misuse::private_address,
                "this item holds the address of a local or __shared__ variable, which the lane that "
                "gets it cannot reach; pass the value, or keep the variable in global memory",
                where)) {
            return;
        }
        if (count_ == capacity) spill(where);
        detail::doubts<T>(item).spoil(push(item), where);
    }

private:
    template <class, class> friend class detail::worklist_job;

    /// A power of two that takes about a kilobyte of the lane's stack.
    static constexpr u32 capacity = sizeof(T) <= 16 ? 64 : sizeof(T) <= 48 ? 32 : sizeof(T) <= 192 ? 8 : 2;

    feeder() = default;

    __device__ const T& push(const T& item) {
        return *::new (static_cast<void*>(&ring_[(oldest_ + count_++) % capacity])) T(item);
    }
    __device__ detail::item_bytes<T> take_newest() { return ring_[(oldest_ + --count_) % capacity]; }
    __device__ detail::item_bytes<T> take_oldest() {
        --count_;
        return ring_[oldest_++ % capacity];
    }

    __device__ HIPTHREADS_OUTLINED void spill(detail::source_location where) {
        spilled_ = detail::parcel<T>::make(capacity / 2, spilled_, where);
        for (u32 index = 0; index < capacity / 2; ++index) (*spilled_)[index] = take_oldest();
    }

    detail::item_bytes<T> ring_[capacity];
    u32 oldest_ = 0;
    u32 count_ = 0;
    detail::parcel<T>* spilled_ = nullptr;  ///< Older still, the newest parcel first.
};

}  // namespace hipthreads
