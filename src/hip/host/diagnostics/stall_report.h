// These functions make the texts of the host's reports.
#pragma once

#include <string>

#include "../../protocol/mailbox.h"

namespace hipthreads::detail {

/// Says who waits for what and where. `on_host` threads have yet to reach the device.
std::string describe_stall(const thread_listing& listing, u32 workers, u64 on_host);
// These two texts follow that one, and are empty if they do not apply.
std::string describe_held_beside(u64 held);
std::string describe_stuck_host(bool do_any_wait_for_host);

std::string describe_no_room(const scheduler_status& status);
std::string describe_held_thread(source_location made_at, bool is_by_default);
std::string describe_late_launch();
std::string describe_blocked_call();
std::string describe_polling();
std::string describe_endless_exit();

/// Returns the advice for the error of a kernel that was stopped.
std::string describe_fault(hipError_t code);

// hip::print_threads uses these.

std::string describe_no_threads();
std::string describe_threads(const thread_listing& listing, u32 workers, u64 on_host, u64 held);

}  // namespace hipthreads::detail
