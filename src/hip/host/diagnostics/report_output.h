// Where the host prints reports: stderr, and the HIPTHREADS_LOG file.
#pragma once

#include <hip/__report/record.h>

#include <exception>
#include <string>

namespace hipthreads::detail {

/// Each new runtime calls this, one at a time. Throws std::system_error if the log file cannot be written.
void open_report_log();

void print_report(const char* heading, const std::string& text);

/// Ends the program if HIPTHREADS_STALL_FATAL says so.
void report_stall(const std::string& text);
/// For a destructor, which cannot throw it.
void print_failure(const std::exception& failure) noexcept;
void print_fatal(const report_record& report);

/// Without the handlers of `exit`, which would wait for the scheduler. The driver stops its kernel when the
/// process has gone.
[[noreturn]] void exit_at_once(int status);

}  // namespace hipthreads::detail
