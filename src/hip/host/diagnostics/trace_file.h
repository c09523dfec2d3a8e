// The file of HIPTHREADS_TRACE is a JSON array of Chrome trace events.
//
// Each shared library has a scheduler of its own, and ranks may be given one path. So all that have the file
// open add to it, under a lock, and only one that finds no other there empties it first.
#pragma once

#include <hip/__platform/types.h>

#include <string>
#include <string_view>

namespace hipthreads::detail::trace_file {

/// Each new runtime calls this, one at a time. It throws std::system_error if a trace is wanted, and the file
/// cannot be written.
void open();
/// A forked child calls this, since its copy of the descriptor would keep the parent's locks alive.
void leave_to_parent() noexcept;

/// Returns a JSON string, which leaves out the bytes that are not UTF-8.
std::string quoted(std::string_view bytes);

/// A section holds the events of one writer. Unless it is finished, the file is left as it was.
class section {
public:
    section();
    section(const section&) = delete;
    section& operator=(const section&) = delete;
    ~section();

    /// The position rises with each event, over all sections.
    u64 position() const { return written_ + pending_.size(); }
    /// `members` are those of a JSON object.
    void add(const std::string& members);
    void finish();

private:
    void flush();

    u64 start_ = 0;
    u64 written_ = 0;
    std::string pending_;
};

}  // namespace hipthreads::detail::trace_file
