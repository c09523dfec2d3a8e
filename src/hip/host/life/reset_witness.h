#pragma once

#include "../../../backend/host_interface.h"

namespace hipthreads::detail {

/// Tells whether a reset of the device has freed an allocation, even if another has its address by now.
class reset_witness {
public:
    /// This witness watches nothing.
    reset_witness() = default;
    explicit reset_witness(const void* allocation) noexcept : allocation_(allocation) {
        static_cast<void>(backend::get_allocation_number(allocation, &number_));
    }

    /// Any other error is no sign of a reset: after a fault, ROCm 7 answers every call with that fault.
    bool is_freed() const noexcept {
        if (allocation_ == nullptr) return false;
        u64 number = 0;
        const hipError_t code = backend::get_allocation_number(allocation_, &number);
        return code == hipErrorInvalidValue || (code == hipSuccess && number != number_);
    }

private:
    const void* allocation_ = nullptr;
    u64 number_ = 0;
};

}  // namespace hipthreads::detail
