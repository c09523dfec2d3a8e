// Finds addresses in a lane's stack or in __shared__ memory, which mean something else to another thread.
#pragma once

#include <hip/__wait/caller.h>

namespace hipthreads::detail {

/// g++ and nvcc cannot always tell a pointer to a local from a number or from stale bytes. The program may be
/// correct, so it is neither stopped nor changed. It gets a warning, once for each source line.
class address_warnings {
public:
    __device__ HIPTHREADS_OUTLINED static void give(source_location where) {
        auto& own = platform::device_state<address_warnings>();
        u32& is_given = own.is_given_[where.line % lines];
        if (load<order::relaxed, scope::device>(is_given) != 0 ||
            exchange<order::relaxed, scope::device>(is_given, 1) != 0) {
            return;
        }
        spin_locked<scope::device>(own.is_text_taken_, [&] {
            text_writer text(own.text_);
            write_heading(text, "WARNING", "");
            text << "private_address: another lane is given bytes that equal the address of a local "
                    "variable; if they are a pointer, pass the value or keep the variable in global memory, "
                    "and if they are unused, zero them\n  at "
                 << source_location{end_of(where.file, longest_path), "", where.line} << "\n";
            platform::print_error(own.text_, sizeof own.text_ - 1 - text.room());
        });
    }

private:
    static constexpr u32 lines = 509;
    static constexpr u32 longest_path = 255;

    u32 is_given_[lines];
    u32 is_text_taken_;
    char text_[256 + longest_path];
};

/// Call this where a value goes to another lane. It covers the words that `reach::of` cannot judge.
template <class T> __device__ void warn_if_doubtful(const T& value, source_location where) {
    if (platform::may_point_to_stack(value)) address_warnings::give(where);
}

/// Returns whether a function that `reach` has let pass may yet mean something else to another lane. It is
/// right in its own lane either way. Two small numbers spell a __shared__ address too easily for a warning.
template <class Fn> __device__ bool is_safer_in_own_lane(const Fn& fn) {
    return platform::may_point_to_stack(fn) || platform::may_point_to_shared(fn);
}

/// A reach is the set of lanes to which a value's addresses mean what they do to the lane that examined it.
class reach {
public:
    /// The default reach includes every lane.
    constexpr reach() = default;

    /// Looks at the members of `value`, and not at what they point to.
    template <class T> __device__ static reach of(const T& value) {
        const u32 found = platform::classify_addresses(value, [](const volatile void* address) -> u32 {
            const void* const plain = const_cast<const void*>(address);
            return platform::is_private(plain) ? on_stack : platform::is_shared(plain) ? in_shared_memory : 0;
        });
        // This avoids `reach()`, which nvcc would load from global memory.
        return reach(found == 0 ? 0 : own_group(found) | ((found & on_stack) != 0 ? is_for_one_lane : 0));
    }

    /// Returns the reach of a member that is declared as a `Stored`, which may be a reference, and that some
    /// lane will use later.
    template <class Stored, class T> __device__ static reach of_stored(T& value) {
        if constexpr (std::is_reference_v<Stored>) {
            return of(__builtin_addressof(value));
        } else {
            const reach certain = of(value);
            if (!certain.is_everyone() || !platform::may_point_to_stack(value)) return certain;
            return reach(own_group(on_stack) | is_for_one_lane | is_doubtful);
        }
    }

    __device__ bool is_everyone() const { return group_ == 0; }

    /// Returns whether the reach includes the other lanes of the block.
    __device__ bool has_block() const { return (group_ & is_for_one_lane) == 0; }

    /// Returns whether the caller may use a stored value. If that is in doubt, it warns and returns true.
    __device__ bool admits_caller(source_location where) const {
        if (is_everyone()) return true;
        const u64 group = group_ & ~(is_for_one_lane | is_doubtful);
        if (own_group(has_block() ? in_shared_memory : on_stack) == group) return true;
        if (!platform::has_doubtful_words || (group_ & is_doubtful) == 0) return false;
        address_warnings::give(where);
        return true;
    }

private:
    static constexpr u32 on_stack = 1;
    static constexpr u32 in_shared_memory = 2;
    static constexpr u64 is_for_one_lane = bit(63);
    static constexpr u64 is_doubtful = bit(62);

    __device__ explicit reach(u64 group) : group_(group) {}

    __device__ HIPTHREADS_OUTLINED static u64 own_group(u32 found) {
        return (found & on_stack) != 0 ? caller().id : block_of(caller().id);
    }

    u64 group_ = 0;
};

}  // namespace hipthreads::detail
