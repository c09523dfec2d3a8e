// Finds addresses that would mean something else to another thread: of a lane's stack, or of __shared__.
#pragma once

#include <hip/__wait/caller.h>

namespace hipthreads::detail {

/// The lanes to which a value's addresses mean what they do to the lane that looked at it.
class reach {
public:
    /// Every lane.
    constexpr reach() = default;

    /// Looks at the members of `value`, and not at what they point to.
    template <class T> __device__ static reach of(const T& value) {
        const u32 found = platform::classify_addresses(value, [](const volatile void* address) -> u32 {
            const void* const plain = const_cast<const void*>(address);
            return platform::is_private(plain) ? on_stack : platform::is_shared(plain) ? in_shared_memory : 0;
        });
        return found == 0 ? reach()
                          : reach(own_group(found) | ((found & on_stack) != 0 ? is_for_one_lane : 0));
    }

    /// Of a member that is declared as a `Stored`, which may be a reference.
    template <class Stored, class T> __device__ static reach of_stored(T& value) {
        if constexpr (std::is_reference_v<Stored>) {
            return of(__builtin_addressof(value));
        } else {
            return of(value);
        }
    }

    __device__ bool is_everyone() const { return group_ == 0; }

    __device__ bool has_caller() const {
        return is_everyone() || own_group((group_ & is_for_one_lane) != 0 ? on_stack : in_shared_memory) ==
                                    (group_ & ~is_for_one_lane);
    }

private:
    static constexpr u32 on_stack = 1;
    static constexpr u32 in_shared_memory = 2;
    static constexpr u64 is_for_one_lane = bit(63);

    __device__ explicit reach(u64 group) : group_(group) {}

    __device__ HIPTHREADS_OUTLINED static u64 own_group(u32 found) {
        return (found & on_stack) != 0 ? caller().id : block_of(caller().id);
    }

    u64 group_ = 0;
};

}  // namespace hipthreads::detail
