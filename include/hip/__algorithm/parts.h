// The parts that one lane of a recursion has made and not yet folded.
//
// Users get these names from <hip/parallel>.
#pragma once

#include <hip/__algorithm/chunk_pool.h>
#include <hip/__algorithm/lanes.h>
#include <hip/__wait/private_address.h>

namespace hipthreads {
namespace detail {

/// state          | meaning
/// pending        | no lane has begun it
/// begun          | the lane that made it solves it, or it is a bookmark
/// given_in_wave  | a sibling of that lane solves it, where it lies
/// given_away     | a lane of any wave does
/// solved_in_wave | the result of such a part is there
/// solved_away    | the same
///
/// Each lane's parts lie apart from its siblings', so a recursion is as fast as the cache takes stores. The
/// alignment lets a small part be written with one.
template <class Problem> struct part {
    enum : u32 { pending, begun, given_in_wave, given_away, solved_in_wave, solved_away };

    /// This is a part of `whole`. In a bookmark, `whole` is the part that its lane was waiting for.
    alignas(16) part* whole;
    u32 state;
    item_bytes<Problem> problem;
};

/// One lane's stack of parts, in chunks. Each part is followed by room for its result.
template <class Problem> class part_stack {
    using cell = part<Problem>;

public:
    __device__ part_stack(const chunk_pool& pool, u32 chunk_size, u32 offset, u32 stride)
        : pool_(&pool), chunk_size_(chunk_size), offset_(offset), stride_(stride) {}

    __device__ const chunk_pool& pool() const { return *pool_; }

    /// Returns null if there is no part.
    __device__ cell* top() const { return top_; }

    /// The one above it, which must exist.
    __device__ cell* after(cell* one) const {
        return ends_chunk(one) ? first_in(links_of(one)->above) : at(one, stride_);
    }

    __device__ bool ends_chunk(const cell* one) const {
        return reinterpret_cast<u64>(one) % chunk_size_ + 2 * stride_ > chunk_size_;
    }

    __device__ __forceinline__ cell* push() {
        if (top_ != nullptr && !ends_chunk(top_)) return top_ = at(top_, stride_);
        links* const next = top_ != nullptr ? links_of(top_)->above : bottom_;
        if (next != nullptr) return top_ = first_in(next);
        auto* const added = ::new (allocate(pool_)) links{nullptr};
        (top_ != nullptr ? links_of(top_)->above : bottom_) = added;
        return top_ = first_in(added);
    }

    /// One chunk above the top is kept, so that a search which goes up and down stays away from the pool.
    __device__ __forceinline__ void pop_to(cell* kept) {
        links* const holder = kept != nullptr ? links_of(kept) : bottom_;
        if (holder != links_of(top_)) release_above(pool_, holder->above);
        top_ = kept;
    }

private:
    /// The start of a chunk.
    struct links {
        links* above;
    };

    __device__ static cell* at(void* start, u32 offset) {
        return reinterpret_cast<cell*>(static_cast<char*>(platform::in_global_memory(start)) + offset);
    }
    __device__ links* links_of(cell* one) const {
        return reinterpret_cast<links*>(reinterpret_cast<char*>(one) -
                                        reinterpret_cast<u64>(one) % chunk_size_);
    }
    __device__ cell* first_in(links* holder) const { return at(holder, offset_); }

    __device__ HIPTHREADS_OUTLINED static void* allocate(const chunk_pool* pool) { return pool->allocate(); }

    __device__ HIPTHREADS_OUTLINED static void release_above(const chunk_pool* pool, links* kept) {
        for (links* next = detail::take(kept->above); next != nullptr;)
            pool->release(detail::replace(next, next->above));
    }

    const chunk_pool* pool_;
    u32 chunk_size_;
    u32 offset_;  ///< The first part of a chunk begins here.
    u32 stride_;
    links* bottom_ = nullptr;
    cell* top_ = nullptr;
};

}  // namespace detail

/// The second argument of the `divide` of parallel_recurse(), to which that adds the parts of its problem.
///
/// It belongs to the lane that it is given to, and any set of lanes may call the members of their own.
template <class Problem> class parts {
    using cell = detail::part<Problem>;

public:
    /// \private Only an algorithm makes one.
    __device__ parts(detail::part_stack<Problem>& stack, cell* whole, bool is_first)
        : stack_(stack), whole_(whole), is_first_(is_first) {}
    parts(const parts&) = delete;
    parts& operator=(const parts&) = delete;

    /// Adds a copy of `problem` as a part.
    ///
    /// It reports misuse::private_address if that holds the address of a local or `__shared__` variable, and
    /// misuse::out_of_resources if the workspace is used up.
    __device__ void add(const Problem& problem,
                        detail::source_location where = detail::source_location::current()) {
        if (!detail::expect(
                detail::reach::of(problem).is_everyone(), misuse::private_address,
                "this part holds the address of a local or __shared__ variable, which the lane that "
                "gets it cannot reach; pass the value, or keep the variable in global memory",
                where)) {
            return;
        }
        detail::warn_if_doubtful(problem, where);
        if (is_first_ && count_ == 0) stack_.pool().note_place(where);
        cell* const added = stack_.push();
        detail::platform::store_wide(*added, {whole_, count_ == 0 ? cell::begun : cell::pending,
                                              detail::item_bytes<Problem>(problem)});
        ++count_;
    }

    /// Returns how many parts have been added.
    __device__ std::size_t size() const { return count_; }

private:
    detail::part_stack<Problem>& stack_;
    cell* whole_;
    bool is_first_;
    std::size_t count_ = 0;
};

}  // namespace hipthreads
