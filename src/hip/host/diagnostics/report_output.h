// The host prints reports to stderr, and to the HIPTHREADS_LOG file.
#pragma once

#include <hip/__report/record.h>

#include <exception>
#include <string>

namespace hipthreads::detail {

/// Each new runtime calls this, one at a time. Throws std::system_error if the log file cannot be written.
void open_report_log();

void print_report(const char* heading, const std::string& text);

/// Prints the report, and ends the program if HIPTHREADS_STALL_FATAL says so.
void report_stall(const std::string& text);
/// A destructor calls this, since it cannot throw the failure.
void print_failure(const std::exception& failure) noexcept;
void print_fatal(const report_record& report);

/// Exits without the handlers of `exit`, which would wait for the scheduler. The driver stops the scheduler's
/// kernel when the process has gone.
[[noreturn]] void exit_at_once(int status);

}  // namespace hipthreads::detail
