#pragma once

#include <hip/guards>

/// One value in device memory.
template <class T> class device_value {
public:
    explicit device_value(const T& initial = {}) {
        HIPTHREADS_CHECK(hipMemcpy(get(), &initial, sizeof(T), hipMemcpyHostToDevice));
    }

    T* get() const { return memory_.data(); }

    T read() const {
        T value{};
        HIPTHREADS_CHECK(hipMemcpy(&value, get(), sizeof(T), hipMemcpyDeviceToHost));
        return value;
    }

private:
    hip::device_buffer<T> memory_{1};
};
