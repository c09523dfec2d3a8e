// Finds addresses in a lane's stack or in __shared__ memory, which mean something else to another thread.
#pragma once

#include <hip/__wait/caller.h>

namespace hipthreads::detail {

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

    /// Returns the reach of a member that is declared as a `Stored`, which may be a reference.
    template <class Stored, class T> __device__ static reach of_stored(T& value) {
        if constexpr (std::is_reference_v<Stored>) {
            return of(__builtin_addressof(value));
        } else {
            return of(value);
        }
    }

    __device__ bool is_everyone() const { return group_ == 0; }

    /// Returns whether the reach includes the other lanes of the block.
    __device__ bool has_block() const { return (group_ & is_for_one_lane) == 0; }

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

struct last_spoiling {
    u32 is_being_noted;
    u32 line;
};

__device__ HIPTHREADS_OUTLINED inline void note_spoiled_address(source_location where) {
    auto& last = platform::device_state<last_spoiling>();
    if (load<order::relaxed, scope::device>(last.line) == where.line ||
        exchange<order::acquire, scope::device>(last.is_being_noted, 1) != 0) {
        return;
    }
    platform::note_spoiled_address(where.file, where.line, spoiled_address_advice);
    if (fatal_mailbox* const mailbox = platform::device_state<fatal_election>().mailbox) {
        copy_text(mailbox->spoiled.file, end_of(where.file, sizeof mailbox->spoiled.file - 1));
        mailbox->spoiled.line = where.line;
        store<order::release, scope::system>(mailbox->spoiled.is_noted, 1);
    }
    store<order::relaxed, scope::device>(last.line, where.line);
    store<order::release, scope::device>(last.is_being_noted, 0);
}

/// Tracks the words of a T that `reach` cannot judge, which are either a local's address or stale padding. A
/// report might stop a correct program. So those words are spoiled in the copy that another lane gets, where
/// a pointer then faults instead of reading that lane's stack.
template <class T, bool = platform::doubtful_words<T>::can_be_any> class doubts {
public:
    doubts() = default;
    __device__ explicit doubts(const T& value) : words_(value), finder_(words_.has_any() ? caller().id : 0) {}

    /// Returns whether the value may mean something else to another lane.
    __device__ static bool arise_from(const T& value) {
        return platform::doubtful_words<T>::may_be_private(value);
    }

    __device__ void spoil(const T& copy, source_location where) const {
        if (!words_.has_any()) return;
        note_spoiled_address(where);
        words_.spoil(const_cast<T&>(copy));
    }

    /// Spoils the value unless the caller is the lane that stored it, which may still use it.
    __device__ void spoil_for_others(const T& stored, source_location where) const {
        if (words_.has_any() && caller().id != finder_) spoil(stored, where);
    }

private:
    platform::doubtful_words<T> words_;
    lane_id finder_ = 0;
};

template <class T> class doubts<T, false> {
public:
    doubts() = default;
    template <class Value> __device__ explicit doubts(const Value& /*value*/) {}

    template <class Value> __device__ static bool arise_from(const Value& /*value*/) { return false; }
    template <class Value> __device__ void spoil(const Value& /*copy*/, source_location /*where*/) const {}
    template <class Value>
    __device__ void spoil_for_others(const Value& /*stored*/, source_location /*where*/) const {}
};

}  // namespace hipthreads::detail
