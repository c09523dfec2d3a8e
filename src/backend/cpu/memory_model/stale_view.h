// Under a seed, a view decides which of a word's values a block may still read.
#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "orders.h"

namespace hipthreads::cpu {

/// Each word that atomics reach has a history of its last few values. A block may read any of them, but none
/// older than one that was written or read by an access that comes before its own.
///
/// What comes before is kept in clocks. A clock has a time for each of the places in which a block can be
/// resident, and stands for all that was done there until that time.
///
/// The model does not see the host, copies or plain writes. When it finds a value that it did not write, the
/// word's history starts afresh, and whoever acquires that value at system scope comes after all so far.
///
/// Only the block whose turn it is may call these, apart from the constructor.
class stale_view {
public:
    static constexpr unsigned most_places = 32;
    using clock = std::array<std::uint64_t, most_places>;
    /// Each domain has a clock. A null one knows of nothing.
    using clocks = std::array<std::shared_ptr<const clock>, domain_count>;

    /// Makes the view of a kernel that starts now, and so comes after all so far. `place` counts over all
    /// devices.
    stale_view(unsigned device, unsigned place);

    /// This may be called only while no block is resident.
    static void forget_histories();

    /// `newest` is what the memory holds. Returns the value that the load reads.
    std::uint64_t load(const void* word, unsigned size, std::uint64_t newest, ordering how);
    /// The read of a read-modify-write, which is always of the newest value.
    void read_newest(const void* word, unsigned size, std::uint64_t newest, ordering how);
    /// A write that follows `read_newest` continues the release of the value that it replaces.
    void write(const void* word, unsigned size, std::uint64_t replaced, std::uint64_t value, ordering how,
               bool has_read);
    void fence(ordering how);

private:
    struct version;
    struct history;
    struct memory;

    static memory& all();
    static history& history_of(const void* word, unsigned size, std::uint64_t newest);

    bool comes_after(const version& earlier) const;
    void note_access(version& accessed);
    void read(version& source, ordering how);
    void join_total_order(ordering how);

    const unsigned device_;
    const unsigned place_;
    clock known_;
    clocks at_fence_;
    clocks read_;  ///< The next acquire fence adds this to `known_`.
};

}  // namespace hipthreads::cpu
