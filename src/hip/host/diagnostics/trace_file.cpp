#include "trace_file.h"

#include <fcntl.h>
#include <hip/__host/guards.h>
#include <hip/__host/settings.h>
#include <iconv.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <system_error>

namespace hipthreads::detail::trace_file {
namespace {

constexpr std::string_view empty_array = "[\n]\n";
constexpr std::string_view array_end = empty_array.substr(1);

// The locks are on these bytes of the file.
constexpr off_t for_users = 0;
constexpr off_t for_writer = 1;

void require(bool has_worked) {
    if (has_worked) return;
    throw std::system_error(
        errno, std::generic_category(),
        "hipThreads: cannot write to HIPTHREADS_TRACE, '" + settings::get().trace_path + "'");
}

/// Such a lock belongs to the descriptor, and not to the process. `command` says whether to wait.
bool lock(int file, off_t byte, short type, int command = F_OFD_SETLKW) {
    struct flock range = {type, SEEK_SET, byte, 1, 0};
    return TEMP_FAILURE_RETRY(fcntl(file, command, &range)) == 0;
}

bool write_at(int file, u64 offset, std::string_view text) {
    for (ssize_t count = 0; !text.empty(); offset += count, text.remove_prefix(count)) {
        count = TEMP_FAILURE_RETRY(pwrite(file, text.data(), text.size(), static_cast<off_t>(offset)));
        if (count < 0) return false;
    }
    return true;
}

/// Replaces all from `offset` on with `text`.
bool end_at(int file, u64 offset, std::string_view text) {
    return ftruncate(file, static_cast<off_t>(offset)) == 0 && write_at(file, offset, text);
}

int open_descriptor() {
    const int file = ::open(settings::get().trace_path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    require(file >= 0);
    scope_exit undo([file] { close(file); });
    require(lock(file, for_writer, F_WRLCK));
    if (lock(file, for_users, F_WRLCK, F_OFD_SETLK)) require(end_at(file, 0, empty_array));
    require(lock(file, for_users, F_RDLCK) && lock(file, for_writer, F_UNLCK));
    undo.release();
    return file;
}

/// The file stays open, for a trace that is written while the program exits.
std::atomic<int> open_file{-1};

int descriptor() { return open_file.load(std::memory_order_relaxed); }

}  // namespace

void open() {
    // This is the path that was last opened. It is never destroyed, since static destructors may spawn.
    static auto* const opened = new std::string;
    const std::string& path = settings::get().trace_path;
    if (path.empty() || path == *opened) return;
    const int last = open_file.exchange(open_descriptor(), std::memory_order_relaxed);
    if (last >= 0) close(last);
    *opened = path;
}

void leave_to_parent() noexcept {
    if (descriptor() >= 0) close(descriptor());
}

std::string quoted(std::string_view bytes) {
    static iconv_t const decoder = iconv_open("WCHAR_T//IGNORE", "UTF-8");  // NOLINT(misc-misplaced-const)
    std::u32string points(bytes.size(), 0);  // char32_t is Linux's wchar_t, but unsigned.
    char* in = const_cast<char*>(bytes.data());
    char* out = reinterpret_cast<char*>(points.data());
    std::size_t in_left = bytes.size();
    std::size_t out_left = points.size() * sizeof(char32_t);
    iconv(decoder, &in, &in_left, &out, &out_left);
    points.resize(points.size() - out_left / sizeof(char32_t));

    std::string text = "\"";
    const auto escape = [&text](u32 unit) {
        char digits[16];
        std::snprintf(digits, sizeof digits, "\\u%04x", unit);
        text += digits;
    };
    for (const char32_t point : points) {
        if (point >= ' ' && point <= '~' && point != '"' && point != '\\') {
            text += static_cast<char>(point);
        } else if (point < 0x10000) {
            escape(point);
        } else if (point < 0x110000) {
            escape(0xd7c0 + (point >> 10));
            escape(0xdc00 + (point & 0x3ff));
        }
    }
    return text + '"';
}

section::section() {
    require(lock(descriptor(), for_writer, F_WRLCK));
    const auto size = static_cast<u64>(lseek(descriptor(), 0, SEEK_END));
    written_ = start_ = std::max<u64>(size, empty_array.size()) - array_end.size();
}

section::~section() {
    // The array is closed even if the disk is full, as this takes no more room than before.
    if (written_ != start_ || !pending_.empty()) end_at(descriptor(), start_, array_end);
    lock(descriptor(), for_writer, F_UNLCK);
}

void section::add(const std::string& members) {
    pending_ += position() == 1 ? "\n{" : ",\n{";
    pending_ += members;
    pending_ += '}';
    if (pending_.size() >= 1 << 20) flush();
}

/// The array is closed each time, in case the process is killed.
void section::flush() {
    require(write_at(descriptor(), written_, pending_ + std::string(array_end)));
    written_ += pending_.size();
    pending_.clear();
}

void section::finish() {
    flush();
    start_ = written_;
}

}  // namespace hipthreads::detail::trace_file
