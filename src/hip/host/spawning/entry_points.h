// The host looks up here the device addresses of the thread functions that it can start.
#pragma once

#include <hip/__thread/scheduler.h>

#include <mutex>
#include <vector>

namespace hipthreads::detail {

/// Each device has its own table.
class entry_table {
public:
    /// Fetches the address of every registered entry point that is not yet known, with a kernel launch each.
    /// Only one host thread at a time may call it.
    void fetch_missing(hipStream_t stream, thread_entry* pinned, std::size_t pinned_count);

    /// Returns null if the address is not yet known.
    thread_entry find(host::entry_point& point);

private:
    std::mutex mutex_;
    std::vector<thread_entry> entries_;
};

}  // namespace hipthreads::detail
