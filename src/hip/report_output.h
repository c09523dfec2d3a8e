// Where the host prints reports: stderr, and the HIPTHREADS_LOG file.
#pragma once

#include <hip/__support/report.h>

#include <string>

namespace hipthreads::detail {

/// Throws std::system_error if the log file cannot be written.
void open_report_log();

/// Prints "hipThreads `heading`: ", the rank if there is one, and `text`.
void print_report(const char* heading, const std::string& text) noexcept;

/// What follows the heading of a fatal report.
std::string describe(const report_record& report);

}  // namespace hipthreads::detail
