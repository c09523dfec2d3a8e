// A place says where an algorithm runs: on which stream, and in whose memory.
//
// Users get these names from <hip/parallel>.
#pragma once

#include <hip/__algorithm/pile.h>

namespace hipthreads {
namespace detail {

class stream_call;

/// This divides up a worklist's workspace. Each wave that it starts has a budget, so that a depth-first
/// search with all lanes busy fits, and at most 11 parts in 16 of that can be stranded in chunks that are not
/// full.
struct worklist_budget {
    static constexpr std::size_t default_workspace = 64 << 20;
    /// The pool keeps a default workspace and some more, so that the next call need not ask the driver.
    static constexpr std::size_t kept_by_pool = 96 << 20;
    static constexpr std::size_t largest_for_all_waves = 1 << 30;

    constexpr worklist_budget(std::size_t item_size, std::size_t item_alignment, bool has_priorities)
        : shape(shape_for(
              has_priorities ? (item_size + 3) / 4 * 4 + larger<std::size_t>(item_alignment, 4) : item_size,
              item_alignment)) {}

    static constexpr chunk_shape shape_for(std::size_t entry_size, std::size_t alignment) {
        return {entry_size, alignment, chunk_shape::size_for(entry_size)};
    }

    constexpr std::size_t for_each_wave() const {
        return larger(16U, 1024 / shape.capacity) * std::size_t{shape.size};
    }

    constexpr std::size_t for_items(std::size_t pending) const {
        constexpr std::size_t fewest_waves = 8;
        const std::size_t needed = (pending / shape.capacity + 1) * shape.size;
        const std::size_t to_be_quick =
            smaller((pending / 32 + fewest_waves) * for_each_wave(), default_workspace);
        return larger(to_be_quick,
                      smaller(needed / 5 * 16, needed + largest_for_all_waves) + 2 * for_each_wave());
    }

    chunk_shape shape;
};

}  // namespace detail

template <unsigned Lanes> class block_place;

/// Says on which stream an algorithm runs, and in whose memory.
///
/// It is the optional first argument of an algorithm, and comes from on(). Only the host may use it.
class stream_place {
public:
    /// Makes the place that `on(stream)` returns.
    explicit stream_place(hipStream_t stream) : stream_(stream) {}

    /// Returns this place with a workspace of yours, so that the algorithm allocates nothing.
    ///
    /// The memory is the device's, may hold anything, and serves one call at a time. workspace_size() tells
    /// how much a worklist needs. With too little, the call throws `std::length_error` if it can tell, and
    /// otherwise its kernel reports misuse::out_of_resources.
    [[nodiscard]] stream_place workspace(void* memory, std::size_t bytes) const {
        stream_place with_memory = *this;
        with_memory.has_workspace_ = true;
        with_memory.memory_ = memory;
        with_memory.bytes_ = bytes;
        return with_memory;
    }

    /// Returns a place at which each item goes to a whole block of `Lanes` lanes, with that much dynamic
    /// `__shared__` memory.
    template <unsigned Lanes>
    [[nodiscard]] block_place<Lanes> blocks(std::size_t dynamic_shared_bytes = 0) const {
        return {*this, dynamic_shared_bytes};
    }

private:
    friend class detail::stream_call;

    hipStream_t stream_;
    bool has_workspace_ = false;
    void* memory_ = nullptr;
    std::size_t bytes_ = 0;
};

/// A stream_place for work whose items are for whole blocks, of 1 to 1,024 lanes.
///
/// It is the first argument of parallel_for_each() or task_graph::run(), and comes from
/// stream_place::blocks(). Only the host may use it.
template <unsigned Lanes> class block_place {
    static_assert(Lanes >= 1 && Lanes <= 1024, "a block has 1 to 1,024 lanes");

public:
    /// Makes the place that `place.blocks<Lanes>(dynamic_shared_bytes)` returns.
    block_place(const stream_place& place, std::size_t dynamic_shared_bytes)
        : place_(place), dynamic_shared_bytes_(dynamic_shared_bytes) {}

    /// Returns this place with a workspace of yours, as stream_place::workspace() does.
    [[nodiscard]] block_place workspace(void* memory, std::size_t bytes) const {
        return {place_.workspace(memory, bytes), dynamic_shared_bytes_};
    }

private:
    friend class detail::stream_call;

    stream_place place_;
    std::size_t dynamic_shared_bytes_;
};

/// Returns the first argument with which an algorithm puts one kernel on `stream`, and returns at once.
///
/// Only the host may call it. Such a call can be captured in a graph, and each replay does all of the work
/// again.
[[nodiscard]] inline stream_place on(hipStream_t stream) { return stream_place(stream); }

/// Returns how many bytes of workspace are enough for a worklist with `pending` items added and not yet
/// begun. Only the host may call it.
template <class Item> [[nodiscard]] constexpr std::size_t workspace_size(std::size_t pending) {
    static_assert(sizeof(Item) <= 2048, "a worklist has no items that are as large as this");
    return detail::larger(detail::worklist_budget(sizeof(Item), alignof(Item), false).for_items(pending),
                          detail::worklist_budget(sizeof(Item), alignof(Item), true).for_items(pending));
}

}  // namespace hipthreads
