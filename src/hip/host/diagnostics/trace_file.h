// The file of HIPTHREADS_TRACE: a JSON array of Chrome trace events.
//
// Each shared library has a scheduler of its own, and ranks may be given one path. So all that have the file
// open add to it, under a lock, and only one that finds no other there empties it first.
#pragma once

#include <hip/__platform/types.h>

#include <string>
#include <string_view>

namespace hipthreads::detail::trace_file {

/// Each new runtime calls this, one at a time. Throws std::system_error if there is one, and it cannot be
/// written.
void open();
/// For a forked child, whose copy of the descriptor would keep the parent's locks alive.
void leave_to_parent() noexcept;

/// A JSON string. It leaves out bytes that are not UTF-8.
std::string quoted(std::string_view bytes);

/// The events of one writer. Unless it is finished, the file is left as it was.
class section {
public:
    section();
    section(const section&) = delete;
    section& operator=(const section&) = delete;
    ~section();

    /// Rises with each event, over all sections.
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
