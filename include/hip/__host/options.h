// Users get these names from <hip/thread>.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

namespace hipthreads {

/// The settings that the host gives to configure().
///
/// Each member stands for an environment variable, and accepts what that does. docs/settings.md has the
/// defaults and ranges.
struct options {
    /// This many threads run at once, as with `HIPTHREADS_WORKERS`.
    std::optional<unsigned> workers;

    /// This many workers stay on the device when they are idle, as with `HIPTHREADS_RESIDENT_WORKERS`.
    std::optional<unsigned> resident_workers;

    /// Each fiber has this many bytes of stack, as with `HIPTHREADS_STACK_SIZE`.
    std::optional<std::size_t> stack_size;

    /// Threads, futures and stop states take at most this many bytes, as with `HIPTHREADS_THREAD_STORAGE`.
    std::optional<std::size_t> thread_storage;

    /// A stall is reported after this many seconds, as with `HIPTHREADS_STALL_SECONDS`.
    std::optional<double> stall_seconds;

    /// The report of a stall ends the program, as with `HIPTHREADS_STALL_FATAL`.
    std::optional<bool> stall_is_fatal;

    /// The host appends its reports to this file too, as with `HIPTHREADS_LOG`.
    std::optional<std::string> log;

    /// A trace for Perfetto is written to this file, as with `HIPTHREADS_TRACE`.
    std::optional<std::string> trace;
};

}  // namespace hipthreads
