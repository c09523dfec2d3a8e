// The device addresses of the thread functions that the host can start.
#pragma once

#include <hip/__thread/scheduler.h>

#include <mutex>
#include <vector>

namespace hipthreads::detail {

/// For one device.
class entry_table {
public:
    /// Fetches the address of every registered entry point that is not yet known, with a kernel launch each.
    /// For one host thread at a time.
    void fetch_missing(hipStream_t stream, thread_entry* pinned, std::size_t pinned_count);

    /// Null if it is not yet known.
    thread_entry find(host::entry_point& point);

private:
    std::mutex mutex_;
    std::vector<thread_entry> entries_;
};

}  // namespace hipthreads::detail
