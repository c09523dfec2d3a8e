// This table says whether the host can write a word that a thread waits for in atomic_wait.
//
// No instruction tells the device what memory an address is in, so it asks the host, once for each page.
// Until the answer has come the waker is unknown. The sweep then asks, and puts the answer in this table and
// in the seat.
#pragma once

#include <hip/__wait/scheduler_link.h>

namespace hipthreads::detail {

/// An entry holds the number of a launch above an address, since a free waits for the launch to end, and the
/// address may then be used for other memory. In an answer, the lowest bit is set if the memory is the
/// host's.
struct word_owner {
    static constexpr u32 table_size = 4096;
    static constexpr u64 is_host = 1;

    __device__ explicit word_owner(const void* word)
        : question(u64{this_worker().launch} << address_bits | reinterpret_cast<u64>(word)) {}

    __host__ __device__ static const void* address_in(u64 entry) {
        return reinterpret_cast<const void*>(entry & low_bits(address_bits));
    }

    __device__ u32 place() const { return ((question >> page_bits) * scatter >> 32) % table_size; }
    __device__ u64& known() const { return scheduler().word_owners[place()]; }

    __device__ waker by(u64 answer) const {
        if ((answer ^ question) >> page_bits != 0) return waker::unknown;
        return (answer & is_host) != 0 ? waker::host : waker::device;
    }

    static constexpr u32 page_bits = 12;
    static constexpr u32 address_bits = 48;

    u64 question;
};

/// The caller must be a thread.
__device__ HIPTHREADS_INNER_STEP inline waker known_waker_of(const void* word) {
    if (is_local(word) || platform::is_known_device_memory(word)) return waker::device;
    const word_owner owner(word);
    return owner.by(load<order::relaxed, scope::device>(owner.known()));
}

}  // namespace hipthreads::detail
