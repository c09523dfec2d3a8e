// This class owns what the scheduler holds on one device.
#pragma once

#include <hip/__host/guards.h>
#include <hip/__host/stack_limit.h>

#include <mutex>
#include <vector>

#include "../../../backend/host_interface.h"
#include "../diagnostics/trace_buffer.h"
#include "../memory/storage_supply.h"
#include "../spawning/entry_points.h"

namespace hipthreads::detail {

/// The streams must be idle before this is destroyed.
class device_resources {
public:
    /// It only allocates, on the current device, so that a failure leaves nothing running.
    device_resources();

    /// Loads every kernel that the library will need, and sets up the device's state.
    void prepare();
    void launch_residents(u32 number);
    void launch_workers(u32 slot, u32 blocks);
    void launch_opening(gate_pass pass, hipStream_t stream) const;
    thread_entry entry_for(host::entry_point& point);

    /// Returns a stream for short work that must wait for none of the user's. The device must be current.
    hipStream_t side_stream();
    /// Clears the memory on that stream, and returns when it is done.
    void zero(void* memory, std::size_t size);

    /// Waits for all launches, and returns the first error.
    hipError_t synchronise() const noexcept;

    mailbox& box() const { return *mailbox_.data(); }
    const scheduler_shape& shape() const { return shape_; }
    /// Returns the stream of the scheduler's own launches.
    hipStream_t stream() const { return streams_.front().get(); }
    /// A reset is sure to free this allocation.
    const void* tables() const { return tables_.data(); }
    storage_supply& storage() { return storage_; }

private:
    void launch_blocks(u32 slot, u32 blocks, u32 argument);

    stack_limit stack_;
    scheduler_shape shape_;
    const std::vector<backend::private_stream> streams_;
    const buffer<mailbox, backend::lasting_memory> mailbox_;
    const buffer<thread_entry, pinned_memory> fetched_entries_{256};
    const buffer<unsigned char, owned_device_memory> tables_;
    storage_supply storage_;
    const std::unique_ptr<trace_buffer> trace_ = trace_buffer::make_if_wanted();
    u64* gates_ = nullptr;
    entry_table entries_;
    std::mutex fetching_;

    std::mutex making_side_stream_;
    backend::private_stream side_stream_;
};

}  // namespace hipthreads::detail
