// A record holds a misuse report, in a form that the host can read.
//
// Users get these names from <hip/misuse>.
#pragma once

#include <hip/__report/origin.h>

namespace hipthreads {

// These are the cases of to_string. The compiler warns there if the list lacks a kind.
// clang-format off
#define HIPTHREADS_MISUSE_KINDS(kind)                                                                 \
    kind(recursive_lock) kind(unlock_not_owned) kind(same_wave_wait) kind(invalid_lock_state)         \
    kind(destroyed_joinable) kind(assigned_joinable) kind(not_joinable) kind(self_join)               \
    kind(invalid_width) kind(private_address) kind(exit_holding_lock) kind(no_runtime)                \
    kind(count_out_of_range) kind(invalid_future_state) kind(broken_promise) kind(deadlock)           \
    kind(out_of_resources) kind(host_memory) kind(lock_order) kind(invalid_channel)                   \
    kind(not_a_block)
// clang-format on

/// The kinds of misuse that device code reports.
///
/// The checks are on in every build type. A report traps, unless a misuse_recorder has turned test mode on.
/// docs/misuse.md has an example of each kind.
enum class misuse : unsigned {
    recursive_lock,        ///< A lane locks a mutex that it already holds.
    unlock_not_owned,      ///< A lane unlocks a mutex that it does not hold.
    same_wave_wait,        ///< Lanes of one wave block together, or one waits for another's lock.
    invalid_lock_state,    ///< A lock object or a wait finds its lock in the wrong state.
    destroyed_joinable,    ///< A wthread is destroyed while it is joinable.
    assigned_joinable,     ///< A wthread is assigned to while it is joinable.
    not_joinable,          ///< A handle with no thread is joined or detached.
    self_join,             ///< A thread waits for its own end.
    invalid_width,         ///< A thread's width, or the number of a fiber, is out of range.
    private_address,       ///< A lane is given the address of a variable that it cannot reach.
    exit_holding_lock,     ///< A thread ends while it holds a lock.
    no_runtime,            ///< A kernel makes a call that needs a thread, or a spawner has no group.
    count_out_of_range,    ///< A latch, barrier, semaphore or `add_after` would leave its range.
    invalid_future_state,  ///< There is no shared state, or a second result or future is asked of it.
    broken_promise,        ///< A future is asked for a result that its promise never set.
    deadlock,              ///< Waits for locks and joins form a cycle.
    out_of_resources,      ///< Thread storage, a stack or a workspace is used up.
    host_memory,           ///< A lock is in pinned or managed memory on which the GPU's atomics do nothing.
    lock_order,            ///< Mutexes are locked in orders that could deadlock; see check::lock_order.
    invalid_channel,       ///< A channel's port is used in the wrong direction, or has no channel.
    not_a_block,           ///< A thread uses what only a kernel's block has, such as `blockIdx`.
};

/// Returns the name of the kind. The host, threads and kernels may call it, from any set of lanes.
__host__ __device__ constexpr const char* to_string(misuse kind) {
    switch (kind) {
#define HIPTHREADS_CASE(name) \
    case misuse::name: return #name;
        HIPTHREADS_MISUSE_KINDS(HIPTHREADS_CASE)
#undef HIPTHREADS_CASE
    }
    return "unknown";
}

#undef HIPTHREADS_MISUSE_KINDS

namespace detail {

inline constexpr u32 misuse_kinds = static_cast<u32>(misuse::not_a_block) + 1;
inline constexpr std::size_t longest_explanation = 4096;

/// A misuse that has been found. `what` says what to do instead.
struct finding {
    misuse kind;
    const char* what;
    source_location where;
};

/// A report with its strings copied, since the host cannot follow a pointer into device code.
struct report_record {
    misuse kind;
    u32 line;
    report_origin origin;
    char file[512];
    char function[128];
    char what[longest_explanation];

    __device__ HIPTHREADS_OUTLINED void fill(const finding& found) {
        kind = found.kind;
        line = found.where.line;
        copy_text(file, end_of(found.where.file, sizeof file - 1));
        copy_text(function, found.where.function);
        copy_text(what, found.what);
        origin.fill();
    }
};

/// Room for the text of a report.
inline constexpr std::size_t longest_report = sizeof(report_record) + 512;

/// Writes the words with which each report begins. `rank` may be empty.
__host__ __device__ inline void write_heading(text_writer& text, const char* heading, const char* rank) {
    text << "hipThreads " << heading << ": ";
    if (*rank != '\0') text << "rank " << rank << ": ";
}

__host__ __device__ inline void write_fatal(text_writer& text, const report_record& report,
                                            const char* rank) {
    write_heading(text, "FATAL", rank);
    text << to_string(report.kind) << ": " << report.what << "\n  at " << report.file << ":"
         << u64{report.line} << " in " << report.function << "\n  ";
    report.origin.write(text);
    text << "\n";
}

/// A log holds the reports that one misuse_recorder has seen.
struct report_log {
    static constexpr u32 capacity = 1024;

    struct tally {
        report_log* outer;  ///< The recorder that was there before this one.
        u64 total;
        u64 of_kind[misuse_kinds];
    } counts;
    report_record records[capacity];
};

}  // namespace detail
}  // namespace hipthreads
