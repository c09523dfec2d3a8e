// A thread makes and destroys a channel here.
#include <hip/__parallel/channel.h>

#include <new>

#include "state.h"

namespace hipthreads::detail {
namespace {

/// An old port may look at its ends for ever, so those never go back to the storage, and serve later channels
/// instead. The lists are only to spread the locking, and a pair always goes back to the one it came from.
struct kept_ends {
    end_words pair[2];
    kept_ends* next;
    u32 list;
};

struct alignas(32) spare_list {
    static constexpr u32 count = 256;

    u32 is_locked;
    kept_ends* first;
};

struct spare_lists {
    spare_list all[spare_list::count];
};

__device__ spare_list& spare_list_at(u32 number) { return platform::device_state<spare_lists>().all[number]; }

__device__ kept_ends& take_ends(source_location where) {
    const u32 number = random_bits() % spare_list::count;
    spare_list& list = spare_list_at(number);
    kept_ends* found = nullptr;
    spin_locked<scope::device>(list.is_locked, [&] {
        found = list.first;
        if (found != nullptr) list.first = found->next;
    });
    return found != nullptr
               ? *found
               : *::new (device::allocate(sizeof(kept_ends), where)) kept_ends{{}, nullptr, number};
}

__device__ std::size_t size_of_ring(std::size_t capacity, std::size_t item_size) {
    return ring::header_size(capacity, flow::on_device) + capacity * item_size;
}

}  // namespace

__device__ void forget_spare_channel_ends() {
    for (u32 number = 0; number < spare_list::count; ++number) spare_list_at(number).first = nullptr;
}

__device__ HIPTHREADS_OUTLINED port device::make_channel(std::size_t capacity, std::size_t item_size,
                                                         source_location where) {
    if (!expect(is_in_thread(), misuse::no_runtime,
                "an ordinary kernel cannot make a channel; make it on the host, and pass its port", where) ||
        !expect(capacity != 0 && capacity <= ring::most_bytes / item_size, misuse::invalid_channel,
                "a channel's capacity must be at least 1, and its items may take 2 GiB at most", where)) {
        return {};
    }
    const ring items(allocate(size_of_ring(capacity, item_size), where), capacity, flow::on_device);
    for (u32 slot = 0; slot < items.capacity(); ++slot) items.stamp({slot, 0}) = 0;
    end_words* const pair = take_ends(where).pair;
    return {items, pair, static_cast<u32>(load<order::relaxed, scope::device>(pair->life))};
}

__device__ HIPTHREADS_OUTLINED void device::destroy_channel(const port& dying, std::size_t item_size) {
    dying.destroy(source_location::current());
    deallocate(dying.items().memory(), size_of_ring(dying.items().capacity(), item_size));
    auto& ends = *reinterpret_cast<kept_ends*>(&dying.end(false));
    spare_list& list = spare_list_at(ends.list);
    spin_locked<scope::device>(list.is_locked, [&] { ends.next = replace(list.first, &ends); });
}

}  // namespace hipthreads::detail
