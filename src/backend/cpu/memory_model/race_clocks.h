// Tells ThreadSanitizer what a block's atomics and fences order.
#pragma once

#include <array>

#include "orders.h"

namespace hipthreads::cpu {

/// The sanitizer knows neither fences nor scopes. It keeps a clock for each thread, which says what that
/// thread comes after, and one for each address that has been released.
///
/// For scopes, a word has an address for each domain. That of the system is the word's own, where the host's
/// atomics meet it. The block is a domain too, whose addresses no other block has.
///
/// For fences, a block has two kinds of stand-in, which are threads of the sanitizer that run no code. One
/// has the block's clock as it was at the last release fence, and releases in place of a relaxed write. The
/// other acquires in place of a relaxed read, and the block takes its clock at the next acquire fence. The
/// lanes share them, since a kernel often has one lane make the fence and another the atomic access.
class race_clocks {
public:
    explicit race_clocks(unsigned device) : device_(device) {}
    race_clocks(const race_clocks&) = delete;
    race_clocks& operator=(const race_clocks&) = delete;
    ~race_clocks();

    void before_write(const void* word, ordering how);
    void after_read(const void* word, ordering how);
    void fence(ordering how);

    bool has_release_fence() const {
        return at_fence_[domain_of_device(device_)] != nullptr || at_fence_[block_domain] != nullptr;
    }

private:
    static constexpr std::size_t block_domain = domain_count;
    using stand_ins = std::array<void*, domain_count + 1>;

    template <class Visit> void for_each_domain(scope reach, Visit visit) const;
    void* address_in(std::size_t domain, const void* word);

    const unsigned device_;
    stand_ins at_fence_{};
    stand_ins reading_{};
    std::array<char, lane_sets> relays_{};  ///< These addresses carry a clock between a lane and a stand-in.
    /// These are the words' addresses in the block's domain. Their number is a prime, so few words share one.
    std::array<char, 4093> block_words_{};
};

}  // namespace hipthreads::cpu
