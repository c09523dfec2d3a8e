// One runtime's trace is recorded in this pinned memory.
#pragma once

#include <hip/__host/guards.h>

#include <memory>

#include "../../../backend/host_interface.h"
#include "../../protocol/kernels.h"
#include "../life/reset_witness.h"

namespace hipthreads::detail {

class trace_buffer {
public:
    /// Makes a buffer for the current device, or returns null unless HIPTHREADS_TRACE is set.
    static std::unique_ptr<trace_buffer> make_if_wanted();

    trace_buffer();
    trace_buffer(const trace_buffer&) = delete;
    trace_buffer& operator=(const trace_buffer&) = delete;
    /// Writes the remaining events to the file.
    ~trace_buffer();

    trace_setup for_device() const;
    /// This must be called right after the device has noted its clock.
    void begin();

    /// Adds what each buffer has gained to the file. The device may still be running, or be lost.
    static void write_all() noexcept;
    /// Does the same in every module that has made a thread.
    static void write_before_death() noexcept;
    /// Writes the trace if a lane is about to trap.
    static void answer_requests() noexcept;

private:
    bool is_readable() const noexcept { return !memory_.is_freed(); }
    void write() noexcept;

    const u64 capacity_;
    const buffer<trace_head, backend::lasting_memory> head_;
    const buffer<trace_text, backend::lasting_memory> texts_;
    const buffer<u64, backend::lasting_memory> events_;
    reset_witness memory_;
    int device_ = 0;
    u64 to_host_time_ = 0;
    u64 written_ = 0;  ///< This is the number of the first event that is not in the file.
};

}  // namespace hipthreads::detail
