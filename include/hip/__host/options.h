#pragma once

#include <cstddef>
#include <optional>
#include <string>

namespace hipthreads {

/// The settings that hip::configure takes. Each stands for the variable that is named beside it.
struct options {
    std::optional<unsigned> workers;            ///< HIPTHREADS_WORKERS
    std::optional<unsigned> resident_workers;   ///< HIPTHREADS_RESIDENT_WORKERS
    std::optional<std::size_t> stack_size;      ///< HIPTHREADS_STACK_SIZE
    std::optional<std::size_t> thread_storage;  ///< HIPTHREADS_THREAD_STORAGE
    std::optional<double> stall_seconds;        ///< HIPTHREADS_STALL_SECONDS
    std::optional<bool> stall_is_fatal;         ///< HIPTHREADS_STALL_FATAL
    std::optional<std::string> log;             ///< HIPTHREADS_LOG
    std::optional<std::string> trace;           ///< HIPTHREADS_TRACE
};

}  // namespace hipthreads
